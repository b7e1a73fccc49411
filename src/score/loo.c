/* The mean leave-one-out loss: squared error on the response's own scale, or deviance. */
#include "score/criteria.h"
#include "score/held_out.h"
#include "score/leave_one_out.h"

ms_status ms_loo_of_predictions(ms_task *task, const ms_request *request, const double *predictions,
                                ms_arena *arena, ms_score *score)
{
    const ms_data *data = request->data;
    ms_assessment assessment;
    MS_TRY(ms_assess_rows(task, ms_metric_default(data->loss_family), data, request->rows,
                          predictions, arena, &assessment));
    ms_score_from_assessment(&assessment, score);
    if (score->unavailable || !data->weights || !data->loss_family->is_quadratic)
        return MODSEL_OK;
    /* An assessment divides by the total weight, but loo is press/n. */
    double mean_weight = 0, *losses;
    for (size_t i = 0; i < request->rows.count; i++)
        mean_weight += ms_weight(data->weights, ms_rows_at(request->rows, i));
    mean_weight /= (double)request->rows.count;
    MS_ALLOC(task, arena, losses, score->unit_count);
    for (size_t unit = 0; unit < score->unit_count; unit++)
        losses[unit] = score->unit_losses[unit] * mean_weight;
    score->unit_losses = losses;
    score->value *= mean_weight;
    score->se *= mean_weight;
    return MODSEL_OK;
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    const ms_leave_one_out *left_out;
    MS_TRY(ms_leave_one_out_get(task, scoring, true, &left_out));
    score->unavailable = left_out->unavailable;
    if (score->unavailable)
        return MODSEL_OK;
    return ms_loo_of_predictions(task, scoring->request, left_out->predictions, scoring->arena,
                                 score);
}

const ms_criterion ms_criterion_loo = {
    .name = "loo",
    .title = "leave-one-out",
    .scale = MS_SCALE_LOSS,
    .traits = MS_LEAVES_ONE_OUT,
    .needs = MS_NEEDS_LEARNER,
    .compute = compute,
};
