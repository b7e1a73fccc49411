/* Tests counts for more variance than their family allows. Pearson's chi-squared is far from its
 * nominal distribution where counts are small. So each row's term loses its linear part (Farrington
 * 1996), and has the weight v/(v + 1), where v is the variance of its count: that makes it
 * Pearson's for large counts and the score test's for small ones (Dean 1992). A gamma distribution
 * is matched to the first three cumulants of the sum. */
#include "select/checks/check.h"

#include "numeric/distributions.h"

#include <math.h>

/* With a lower shape, the sum hangs on a few rare events that the gamma does not describe. */
static const double MIN_SHAPE = 0.25;

/* Responses of 0 and 1 cannot be overdispersed, whatever their weights. */
static bool has_proportions(const ms_target *target)
{
    for (size_t i = 0; target->weights && i < target->rows.count; i++)
        if (target->y[i] > 0 && target->y[i] < 1)
            return true;
    return false;
}

static ms_status run(ms_task *task, const ms_checked_fit *checked, ms_arena *arena,
                     ms_check_result *result)
{
    const ms_likelihood *likelihood = &checked->fit->likelihood;
    const ms_family *family = likelihood->family;
    const ms_target *target = &checked->target;
    if (!family->is_discrete || family->noise_count > 0 ||
        (family->is_binary && !has_proportions(target)))
        return MODSEL_OK;
    double sum = 0, mean = 0, variance = 0, third = 0;
    for (size_t i = 0; i < target->rows.count; i++) {
        double size = ms_weight(target->weights, i), residual = checked->values[i];
        double count_variance = size * ms_likelihood_variance(likelihood, checked->means[i]);
        double per_trial = family->is_binary ? 1 / size : 0;
        if (!(count_variance > 0) || per_trial >= 1)
            continue;
        double skewness =
            (family->is_binary ? 1 - 2 * checked->means[i] : 1) / sqrt(count_variance);
        double weight = count_variance / (count_variance + 1);
        double term_variance = 2 * weight * weight * (1 - per_trial);
        sum += weight * residual * (residual - skewness);
        mean += weight;
        variance += term_variance;
        third += term_variance * weight * (4 * (1 - 2 * per_trial) + 2 * skewness * skewness);
    }
    double unfitted = checked->dof / (double)target->rows.count;
    double scale = third / (2 * variance), shape = unfitted * variance / (scale * scale);
    if (!(scale > 0 && shape >= MIN_SHAPE))
        return MODSEL_OK;
    result->statistic = checked->sum_of_squares / checked->dof;
    result->p = ms_gamma_survival(fmax(shape + (sum - unfitted * mean) / scale, 0), shape);
    result->advice = family->is_binary ? NULL : "family=negbin";
    result->spares_set = !checked->ranks_rows_apart;
    result->withholds_verdict = family->is_binary && checked->ranks_rows_apart;
    if (result->withholds_verdict)
        result->other_ranking = "`--by cv`";
    result->finding = ms_arena_printf(
        arena, "the counts vary more than the %s family allows (chi-squared is %.*f per df)",
        family->name, (result->statistic < 100) + (result->statistic < 10), result->statistic);
    MS_NEED(task, result->finding);
    return MODSEL_OK;
}

const ms_check ms_check_dispersion = {.name = "dispersion", .run = run};
