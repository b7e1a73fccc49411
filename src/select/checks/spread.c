/* Tests whether the size of Gaussian residuals changes with the fitted value, by the correlation of
 * the two (Glejser 1969). */
#include "select/checks/check.h"

#include "numeric/distributions.h"

#include <math.h>

/* Fitted values are clipped at this many standard deviations, since the t distribution does not
 * hold where one far row decides the correlation. */
static const double CLIP = 2;
/* Fitted values that vary by less, relative to their size, are one value and rounding error. */
static const double MIN_RELATIVE_SPREAD = 1e-12;

static ms_status run(ms_task *task, const ms_checked_fit *checked, ms_arena *arena,
                     ms_check_result *result)
{
    MS_SCRATCH(scratch);
    size_t count;
    const double *residuals, *means;
    MS_TRY(ms_standardise_residuals(task, checked, &scratch, &count, &residuals, &means));
    if (count == 0)
        return MODSEL_OK;
    double n = (double)count, lowest = means[0], sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        lowest = means[i] < lowest ? means[i] : lowest;
        sum += means[i] - means[0];
        squares += (means[i] - means[0]) * (means[i] - means[0]);
    }
    double centre = means[0] + sum / n, deviation = sqrt((squares - sum * sum / n) / n);
    if (!(deviation > MIN_RELATIVE_SPREAD * fabs(centre)))
        return MODSEL_OK;
    double scale = sqrt(n / checked->sum_of_squares), x = 0, y = 0, xx = 0, xy = 0, yy = 0;
    for (size_t i = 0; i < count; i++) {
        double level = (means[i] - centre) * (1 / deviation), size = scale * fabs(residuals[i]);
        level = level > CLIP ? CLIP : level < -CLIP ? -CLIP : level;
        x += level;
        y += size;
        xx += level * level;
        xy += level * size;
        yy += size * size;
    }
    double correlation = (xy - x * y / n) / sqrt((xx - x * x / n) * (yy - y * y / n));
    result->statistic = correlation;
    /* The residuals are worth only their degrees of freedom. */
    result->p = ms_beta_cdf(1 - correlation * correlation, (checked->dof - 1) / 2, 0.5);
    if (ms_can_take_errors(checked))
        result->advice = lowest > 0 ? "sigma=s*fitted^p" : "sigma=s*exp(p*fitted)";
    if (result->p < MS_CHECK_LEVEL && correlation > 0)
        result->other_model = ms_model_for_skew(checked);
    result->finding = ms_arena_printf(arena, "the residuals %s with the fitted value",
                                      correlation > 0 ? "grow" : "shrink");
    MS_NEED(task, result->finding);
    return MODSEL_OK;
}

const ms_check ms_check_spread = {
    .name = "spread", .is_advisory = true, .narrows_set = true, .run = run};
