/* Predictions of a categorical response. */
#include "learner/predictor.h"

#include "likelihood/classes.h"

#include <math.h>

static ms_status predict_softmax(ms_task *task, const ms_predictor *predictor,
                                 const ms_table *table, ms_rows rows, ms_matrix probabilities)
{
    for (size_t k = 0; k < predictor->class_count; k++) {
        double *eta = ms_matrix_column(probabilities, k);
        MS_TRY(ms_basis_add(task, &predictor->basis, predictor->values + k * predictor->count,
                            table, rows, eta));
        const bool absent = predictor->absent && predictor->absent[k];
        for (size_t i = 0; i < rows.count; i++)
            eta[i] = absent ? -INFINITY : isfinite(eta[i]) ? eta[i] : NAN;
    }
    ms_softmax(probabilities);
    return MODSEL_OK;
}

ms_status ms_predict_classes(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                             ms_rows rows, ms_arena *arena, ms_matrix *probabilities)
{
    MS_TRY(ms_matrix_new(task, arena, rows.count, predictor->class_count, probabilities));
    if (rows.count == 0)
        return MODSEL_OK;
    if (predictor->kind == MS_PREDICTOR_OUTSIDE)
        return predictor->outside.predict(task, predictor->outside.state, data, rows,
                                          probabilities->values);
    if (predictor->kind == MS_PREDICTOR_SOFTMAX)
        return predict_softmax(task, predictor, data->table, rows, *probabilities);
    for (size_t member = 0; member < predictor->count; member++) {
        MS_SCRATCH(scratch);
        ms_matrix own;
        MS_TRY(ms_predict_classes(task, predictor->members[member], data, rows, &scratch, &own));
        for (size_t at = 0; at < own.rows * own.columns; at++)
            probabilities->values[at] += predictor->values[member] * own.values[at];
    }
    return MODSEL_OK;
}

ms_status ms_predict_for_scoring(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                                 ms_rows rows, double *predictions)
{
    if (predictor->class_count == 0)
        return ms_predict(task, predictor, data, rows, predictions);
    MS_SCRATCH(scratch);
    ms_matrix probabilities;
    MS_TRY(ms_predict_classes(task, predictor, data, rows, &scratch, &probabilities));
    for (size_t i = 0; i < rows.count; i++)
        predictions[i] = ms_class_outcome(probabilities, i, data->y[ms_rows_at(rows, i)]);
    return MODSEL_OK;
}
