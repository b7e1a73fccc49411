/* Mallows's (1973) Cp. It is AIC at a known variance, less a constant, so it has Akaike weights. */
#include "score/criteria.h"

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    (void)task;
    const ms_fit *fit = scoring->fit;
    /* An estimated variance is floored, so that exact fits differ only in df. */
    double rss = ms_data_estimates_variance(scoring->request->data)
                     ? (double)fit->rows * fit->dispersion
                     : fit->deviance;
    score->value = rss / scoring->reference_variance - (double)fit->rows + 2 * fit->df;
    return MODSEL_OK;
}

const ms_criterion ms_criterion_cp = {
    .name = "cp",
    .title = "Cp",
    .scale = MS_SCALE_DEVIANCE,
    .needs = MS_NEEDS_VARIANCE,
    .needs_likelihood = true,
    .needs_one_scale = true,
    .compute = compute,
};
