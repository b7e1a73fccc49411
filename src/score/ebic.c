/* The extended BIC (Chen & Chen 2008) with gamma = 1, which adds a penalty for choosing columns. */
#include "score/criteria.h"

#include "numeric/distributions.h"

#include <math.h>

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    (void)task;
    const ms_fit *fit = scoring->fit;
    double used = (double)fit->columns;
    double available = fmax((double)scoring->request->data->available_columns, used);
    double penalty = fit->k * log((double)fit->rows) + 2 * ms_log_choose(available, used);
    return ms_score_penalised(fit, penalty, score);
}

const ms_criterion ms_criterion_ebic = {
    .name = "ebic",
    .title = "EBIC",
    .scale = MS_SCALE_DEVIANCE,
    .traits = MS_PENALISES_SEARCH,
    .needs_likelihood = true,
    .part_names = {"data", "model"},
    .compute = compute,
};
