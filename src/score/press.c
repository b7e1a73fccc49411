/* Allen's (1974) predicted residual sum of squares. */
#include "score/criteria.h"
#include "score/leave_one_out.h"

#include <math.h>

ms_status ms_press_of_residuals(ms_task *task, const ms_scoring *scoring, const double *residuals,
                                ms_score *score)
{
    const ms_request *request = scoring->request;
    double total = 0;
    for (size_t i = 0; i < request->rows.count; i++) {
        size_t row = ms_rows_at(request->rows, i);
        double residual = residuals[i];
        if (!isfinite(residual))
            return ms_score_refuse(task, scoring, score,
                                   "the fit without row %zu has no finite prediction for it",
                                   ms_table_row_number(request->data->table, row));
        total += ms_transform_weight(request->data, &scoring->learner->transform, row) * residual *
                 residual;
    }
    score->value = total;
    return MODSEL_OK;
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    if (scoring->mixed_transforms)
        return ms_score_refuse(task, scoring, score,
                               "the candidates' left sides differ, so their residuals are on "
                               "different scales; use loo");
    const ms_leave_one_out *left_out;
    MS_TRY(ms_leave_one_out_get(task, scoring, false, &left_out));
    score->unavailable = left_out->unavailable;
    if (score->unavailable)
        return MODSEL_OK;
    return ms_press_of_residuals(task, scoring, left_out->residuals, score);
}

const ms_criterion ms_criterion_press = {
    .name = "press",
    .title = "PRESS",
    .scale = MS_SCALE_OTHER,
    .traits = MS_LEAVES_ONE_OUT | MS_SUMS_RESIDUALS,
    .needs = MS_NEEDS_LEARNER,
    /* A search that is repeated for each row cannot afford every subset's press. */
    .search_by = &ms_criterion_loo,
    .compute = compute,
};
