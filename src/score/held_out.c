#include "score/held_out.h"

#include "resample/cross_validate.h"

void ms_score_from_assessment(const ms_assessment *assessment, ms_score *score)
{
    score->value = assessment->value;
    score->se = assessment->se;
    score->unavailable = assessment->unavailable;
    score->unit_count = assessment->unit_count;
    score->unit_losses = assessment->unit_losses;
}

static ms_status warn_of_unseen_level(ms_task *task, ms_scoring *scoring, ms_rows rows)
{
    const ms_predictor *predictor = scoring->fit->predictor;
    const ms_data *data = scoring->request->data;
    for (size_t i = 0; predictor->absent && i < rows.count; i++)
        if (predictor->absent[(size_t)data->y[ms_rows_at(rows, i)]])
            return ms_warn_unseen_class(task, data, ms_rows_at(rows, i), scoring->arena,
                                        &scoring->warnings);
    if (predictor->basis.factor_count == 0)
        return MODSEL_OK;
    const ms_table *table = data->table;
    const ms_basis_factor *factor;
    size_t row;
    MS_TRY(ms_basis_find_unseen(task, &predictor->basis, table, rows, &factor, &row));
    if (!factor)
        return MODSEL_OK;
    return ms_warn(task, scoring->arena, &scoring->warnings, "unseen_level",
                   "the training rows lack the level of %s in held-out row %zu, which is predicted "
                   "as the mean of the levels",
                   factor->name, ms_table_row_number(table, row));
}

ms_status ms_score_held_out(ms_task *task, ms_scoring *scoring, ms_rows rows, ms_score *score)
{
    const ms_data *data = scoring->request->data;
    if (!scoring->fit->predictor)
        return ms_score_refuse(task, scoring, score, "this model cannot predict other rows");
    MS_SCRATCH(scratch);
    double *predictions;
    MS_ALLOC(task, &scratch, predictions, rows.count);
    const ms_metric *metric;
    MS_TRY(ms_metric_choose(task, data, &metric));
    ms_status status = ms_metric_predict(task, metric, scoring->fit, data, rows, predictions);
    if (status == MODSEL_ERROR_MODEL)
        return ms_score_refuse(task, scoring, score, "%s", task->message);
    MS_TRY(status);
    MS_TRY(warn_of_unseen_level(task, scoring, rows));
    ms_assessment assessment;
    MS_TRY(ms_assess_rows(task, metric, data, rows, predictions, scoring->arena, &assessment));
    ms_score_from_assessment(&assessment, score);
    return MODSEL_OK;
}
