/* The learner whose predictions were made elsewhere, and are given as a column of the data. */
#include "fit/learners.h"

#include "fit/outside.h"

#include <math.h>

typedef struct given_learner {
    ms_learner base;
    size_t column;
    double df; /* NaN where the column holds held-out predictions */
    double vc;
} given_learner;

typedef struct given_fit {
    size_t column;
    /* Marks the rows of `table` that were fitted, since fitted values must not be taken for
     * predictions of other rows. It is NULL for held-out predictions. */
    const bool *is_training_row;
    const ms_table *table;
} given_fit;

static ms_status read_column(ms_task *task, const void *state, const ms_data *data, ms_rows rows,
                             double *means)
{
    const given_fit *given = state;
    const ms_column *column = &data->table->columns[given->column];
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = ms_rows_at(rows, i);
        if (given->is_training_row && (data->table != given->table || !given->is_training_row[row]))
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "with df=, '%s' holds fitted values, which cannot stand for held-out "
                           "predictions; use an information criterion",
                           column->name);
        means[i] = ms_column_at(column, row);
    }
    return MODSEL_OK;
}

static ms_status fit_given(const ms_learner *base, ms_task *task, const ms_request *request,
                           ms_arena *arena, ms_fit *fit)
{
    const given_learner *learner = (const given_learner *)base;
    given_fit *given;
    MS_ALLOC(task, arena, given, 1);
    *given = (given_fit){learner->column, NULL, request->data->table};
    if (!isnan(learner->df)) {
        bool *is_training_row;
        MS_ALLOC(task, arena, is_training_row, request->data->count);
        for (size_t i = 0; i < request->rows.count; i++)
            is_training_row[ms_rows_at(request->rows, i)] = true;
        given->is_training_row = is_training_row;
    }
    *fit = ms_fit_blank(request->rows.count);
    fit->vc = learner->vc;
    MS_TRY(ms_outside_predictor(task, request->data, read_column, given, arena, fit));
    if (isnan(learner->df) && isnan(learner->vc))
        return MODSEL_OK;
    fit->columns = learner->df > 1 ? (size_t)round(learner->df - 1) : 0;
    return ms_outside_measure(task, request, learner->df, arena, fit);
}

ms_status ms_given_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                         ms_arena *arena, const ms_learner **learner)
{
    static const ms_learner_ops OPS = {.fit = fit_given};
    const ms_column *column = &data->table->columns[statement->given];
    if (column->levels)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "given: column '%s' holds text; it must hold numbers (for a classifier, the "
                       "probability of a success)",
                       column->name);
    given_learner *given;
    MS_ALLOC(task, arena, given, 1);
    *given = (given_learner){
        {.ops = &OPS, .opaque = true, .is_given = true}, statement->given, NAN, NAN};
    MS_TRY(ms_arguments_allow(task, statement, "df vc"));
    MS_TRY(ms_argument_number(task, statement, "df", 0, MS_MAX_COMPLEXITY, &given->df));
    MS_TRY(ms_outside_read_vc(task, statement, &given->vc));
    given->base.for_prediction = given->base.needs_no_folds = isnan(given->df);
    *learner = &given->base;
    return MODSEL_OK;
}
