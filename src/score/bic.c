/* The Bayesian information criterion (Schwarz 1978). */
#include "score/criteria.h"

#include <math.h>

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    (void)task;
    const ms_fit *fit = scoring->fit;
    return ms_score_penalised(fit, fit->k * log((double)fit->rows), score);
}

const ms_criterion ms_criterion_bic = {
    .name = "bic",
    .title = "BIC",
    .scale = MS_SCALE_DEVIANCE,
    .traits = MS_APPROXIMATES_EVIDENCE,
    .needs_likelihood = true,
    .part_names = {"data", "model"},
    .parts_shown = 2,
    .compute = compute,
};
