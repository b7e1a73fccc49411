/* The Hannan-Quinn (1979) information criterion. */
#include "score/criteria.h"

#include <math.h>

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    (void)task;
    const ms_fit *fit = scoring->fit;
    if (fit->rows < 3) {
        score->unavailable = "it needs 3 rows or more";
        return MODSEL_OK;
    }
    return ms_score_penalised(fit, 2 * fit->k * log(log((double)fit->rows)), score);
}

const ms_criterion ms_criterion_hqic = {
    .name = "hqic",
    .title = "HQIC",
    .scale = MS_SCALE_DEVIANCE,
    .needs_likelihood = true,
    .part_names = {"data", "model"},
    .compute = compute,
};
