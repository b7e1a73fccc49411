/* Akaike's (1974) information criterion. */
#include "score/criteria.h"

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    (void)task;
    return ms_score_penalised(scoring->fit, 2 * scoring->fit->k, score);
}

const ms_criterion ms_criterion_aic = {
    .name = "aic",
    .title = "AIC",
    .scale = MS_SCALE_DEVIANCE,
    .needs_likelihood = true,
    .part_names = {"data", "model"},
    .parts_shown = 2,
    .compute = compute,
};
