/* Tests Gaussian residuals for heavy tails, by their kurtosis (Anscombe & Glynn 1983). */
#include "select/checks/check.h"

#include "numeric/distributions.h"
#include "numeric/summary.h"

#include <math.h>

/* Above this skewness, a symmetric family may be the wrong remedy. */
static const double MARKED_SKEWNESS = 1;

/* Returns the normal deviate that corresponds to the kurtosis of `n` normal values. */
static double normal_deviate(double kurtosis, double n)
{
    double variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) * (n + 1) * (n + 3) * (n + 5));
    double standardised = (kurtosis - 3 * (n - 1) / (n + 1)) / sqrt(variance);
    double skewness = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9)) *
                      sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)));
    double a = 6 + 8 / skewness * (2 / skewness + sqrt(1 + 4 / (skewness * skewness)));
    double denominator = 1 + standardised * sqrt(2 / (a - 4));
    if (denominator <= 0)
        return -INFINITY;
    return (1 - 2 / (9 * a) - cbrt((1 - 2 / a) / denominator)) / sqrt(2 / (9 * a));
}

static ms_status run(ms_task *task, const ms_checked_fit *checked, ms_arena *arena,
                     ms_check_result *result)
{
    MS_SCRATCH(scratch);
    size_t count;
    const double *residuals, *means;
    MS_TRY(ms_standardise_residuals(task, checked, &scratch, &count, &residuals, &means));
    if (count == 0)
        return MODSEL_OK;
    double n = (double)count, centre = ms_sum(count, residuals) / n;
    double scale = 1 / sqrt(checked->sum_of_squares), second = 0, third = 0, fourth = 0;
    for (size_t i = 0; i < count; i++) {
        double deviation = scale * (residuals[i] - centre), square = deviation * deviation;
        second += square;
        third += square * deviation;
        fourth += square * square;
    }
    result->statistic = n * fourth / (second * second);
    result->p = ms_normal_cdf(-normal_deviate(result->statistic, n));
    if (ms_can_change_family(checked))
        result->advice = "family=student";
    if (sqrt(n) * third / (second * sqrt(second)) > MARKED_SKEWNESS)
        result->other_model = ms_model_for_skew(checked);
    result->finding = ms_arena_printf(
        arena, "the residuals have heavy tails (their kurtosis is %.3g, not 3)", result->statistic);
    MS_NEED(task, result->finding);
    return MODSEL_OK;
}

const ms_check ms_check_tails = {.name = "tails", .is_advisory = true, .run = run};
