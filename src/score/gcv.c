/* Generalised cross-validation (Craven & Wahba 1979): leave-one-out at the mean leverage. */
#include "score/criteria.h"

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    (void)task;
    const ms_fit *fit = scoring->fit;
    double rows = (double)fit->rows;
    score->value = rows * fit->deviance / ((rows - fit->df) * (rows - fit->df));
    return MODSEL_OK;
}

const ms_criterion ms_criterion_gcv = {
    .name = "gcv",
    .title = "GCV",
    .scale = MS_SCALE_OTHER,
    .traits = MS_AVERAGES_LEVERAGES,
    .needs_likelihood = true,
    .needs_one_scale = true,
    .compute = compute,
};
