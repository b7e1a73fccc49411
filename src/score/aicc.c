/* Hurvich & Tsai (1989): AIC for small samples, exact only for linear Gaussian models. */
#include "score/criteria.h"

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    (void)task;
    const ms_fit *fit = scoring->fit;
    double residual_dof = (double)fit->rows - fit->k - 1;
    if (residual_dof <= 0) {
        score->unavailable = "it needs more than k + 1 rows; use a smaller model, or cv";
        return MODSEL_OK;
    }
    return ms_score_penalised(fit, 2 * fit->k + 2 * fit->k * (fit->k + 1) / residual_dof, score);
}

const ms_criterion ms_criterion_aicc = {
    .name = "aicc",
    .title = "AICc",
    .scale = MS_SCALE_DEVIANCE,
    .needs_likelihood = true,
    .part_names = {"data", "model"},
    .compute = compute,
};
