/* The callback learns and predicts in one call, so a fit only remembers its rows, and the work is
 * done when it is asked to predict. */
#include "fit/learners.h"

#include "expr/derived.h"
#include "fit/outside.h"
#include "numeric/summary.h"

#include <math.h>
#include <utf8proc.h>

/* A command may print its probabilities to a few decimal places. */
static const double PROBABILITY_SUM_TOLERANCE = 0.02;

typedef struct callback_learner {
    ms_learner base;
    ms_callback callback;
    double vc;
} callback_learner;

typedef struct callback_fit {
    const ms_callback *callback;
    const ms_data *data;
    ms_rows rows;
} callback_fit;

static ms_status copy_entries(ms_task *task, const ms_row_positions *positions, ms_arena *arena,
                              ms_column *column)
{
    ms_sparse *picked;
    MS_ALLOC(task, arena, picked, 1);
    MS_TRY(ms_sparse_pick(task, column->sparse, positions, arena, picked));
    column->sparse = picked;
    if (!positions->rows.index) /* a run of rows shares the values of the whole column */
        MS_NEED(task, picked->values =
                          ms_arena_copy(arena, picked->values, picked->count, sizeof(double)));
    return MODSEL_OK;
}

/* Copies the predictors, and the columns that the likelihood needs, since a pointer into a whole
 * column would expose held-out rows. Every level is kept, so that codes agree between tables. */
static ms_status copy_rows(ms_task *task, const ms_data *data, ms_rows rows, bool with_response,
                           ms_arena *arena, ms_table *table)
{
    const ms_table *whole = data->table;
    bool *included;
    MS_ALLOC(task, arena, included, whole->column_count);
    for (size_t i = 0; i < data->dot_count; i++)
        included[data->dot[i]] = true;
    const size_t named[] = {data->weights_column, data->sigma_column, data->offset_column};
    for (size_t i = 0; i < MS_COUNT_OF(named); i++)
        if (named[i] != MS_NO_COLUMN)
            included[named[i]] = with_response || !whole->columns[named[i]].derivation ||
                                 !ms_derived_depends_on(whole, named[i], data->response);
    included[data->response] = with_response;
    *table = (ms_table){.row_count = rows.count};
    MS_ALLOC(task, arena, table->columns, whole->column_count);
    ms_row_positions positions;
    MS_TRY(ms_row_positions_find(task, rows, whole->row_count, arena, &positions));
    for (size_t j = 0; j < whole->column_count; j++) {
        const double *source = j == data->response ? data->y : whole->columns[j].values;
        if (included[j] && !source && whole->columns[j].sparse) {
            table->columns[table->column_count] = whole->columns[j];
            MS_TRY(copy_entries(task, &positions, arena, &table->columns[table->column_count++]));
        }
        if (!included[j] || !source)
            continue;
        double *values;
        MS_ALLOC(task, arena, values, rows.count);
        for (size_t i = 0; i < rows.count; i++)
            values[i] = source[ms_rows_at(rows, i)];
        table->columns[table->column_count] = whole->columns[j];
        bool *gaps = NULL;
        if (whole->columns[j].gaps)
            MS_ALLOC(task, arena, gaps, rows.count);
        for (size_t i = 0; gaps && i < rows.count; i++)
            gaps[i] = whole->columns[j].gaps[ms_rows_at(rows, i)];
        table->columns[table->column_count].gaps = gaps;
        table->columns[table->column_count++].values = values;
    }
    if (with_response && data->groups) {
        double *groups;
        MS_ALLOC(task, arena, groups, rows.count);
        table->groups = ms_rows_gather(rows, data->groups, groups);
    }
    return MODSEL_OK;
}

/* The lock must be held. The Ctrl-C that cancels the run may have ended a long call, so the
 * progress callback is polled before the next call starts. */
static void poll_cancellation(ms_runtime *runtime)
{
    const ms_callbacks *callbacks = &runtime->callbacks;
    if (callbacks->progress && !runtime->cancelled &&
        callbacks->progress(callbacks->progress_user, runtime->stage, runtime->done))
        runtime->cancelled = true;
}

/* A command's error output may be any bytes, and results are UTF-8. */
static void sanitise_utf8(char *text)
{
    while (*text) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
        if (size < 1)
            *text = '?';
        text += size < 1 ? 1 : size;
    }
}

static ms_status call_learner(ms_task *task, const callback_fit *fit, const ms_data *data,
                              ms_rows rows, size_t values_per_row, double *means)
{
    MS_SCRATCH(scratch);
    ms_table train, test;
    MS_TRY(copy_rows(task, fit->data, fit->rows, true, &scratch, &train));
    MS_TRY(copy_rows(task, data, rows, false, &scratch, &test));
    for (size_t i = 0; i < rows.count * values_per_row; i++)
        means[i] = NAN;

    char message[MS_MESSAGE_SIZE] = "";
    const char *response = fit->data->table->columns[fit->data->response].name;
    ms_runtime *runtime = task->runtime;
    pthread_mutex_lock(&runtime->callback_lock);
    bool failed = runtime->cancelled || fit->callback->learn(fit->callback->user, &train, response,
                                                             &test, means, message, sizeof message);
    poll_cancellation(runtime);
    pthread_mutex_unlock(&runtime->callback_lock);
    MS_TRY(ms_task_poll(task));
    if (!failed)
        return MODSEL_OK;
    message[sizeof message - 1] = '\0';
    sanitise_utf8(message);
    return ms_fail(task, MODSEL_ERROR_MODEL, "%s", message[0] ? message : "the learner failed");
}

/* Divides a row's probabilities by their sum, and stores them `stride` apart. */
static ms_status store_probabilities(ms_task *task, size_t count, const double *given,
                                     size_t row_number, size_t stride, double *stored)
{
    double sum = ms_sum(count, given);
    if (!(fabs(sum - 1) <= PROBABILITY_SUM_TOLERANCE) || ms_range_of(count, given).low < 0)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "the predictions for row %zu must be %zu probabilities, one for each class, "
                       "that sum to 1; their sum is %g and the least is %g",
                       row_number, count, sum, ms_range_of(count, given).low);
    for (size_t k = 0; k < count; k++)
        stored[k * stride] = given[k] / sum;
    return MODSEL_OK;
}

/* With two classes a learner gives only the second's probability, whatever the family. */
static ms_status learn_and_predict(ms_task *task, const void *state, const ms_data *data,
                                   ms_rows rows, double *means)
{
    const callback_fit *fit = state;
    size_t classes = ms_data_class_count(fit->data);
    if (classes == 0)
        return call_learner(task, fit, data, rows, 1, means);
    MS_SCRATCH(scratch);
    double *given;
    MS_ALLOC(task, &scratch, given, rows.count * classes);
    MS_TRY(call_learner(task, fit, data, rows, classes > 2 ? classes : 1, given));
    for (size_t i = 0; i < rows.count; i++) {
        const double pair[] = {1 - given[i], given[i]};
        MS_TRY(store_probabilities(task, classes, classes > 2 ? given + i * classes : pair,
                                   ms_table_row_number(data->table, ms_rows_at(rows, i)),
                                   rows.count, means + i));
    }
    return MODSEL_OK;
}

static ms_status fit_callback(const ms_learner *base, ms_task *task, const ms_request *request,
                              ms_arena *arena, ms_fit *fit)
{
    const callback_learner *learner = (const callback_learner *)base;
    callback_fit *state;
    MS_ALLOC(task, arena, state, 1);
    *state = (callback_fit){&learner->callback, request->data, request->rows};
    if (request->rows.index)
        MS_NEED(task, state->rows.index = ms_arena_copy(arena, request->rows.index,
                                                        request->rows.count, sizeof(uint32_t)));
    *fit = ms_fit_blank(request->rows.count);
    fit->vc = learner->vc;
    MS_TRY(ms_outside_predictor(task, request->data, learn_and_predict, state, arena, fit));
    /* A VC bound needs the training error, which costs another call. */
    if (isnan(learner->vc) || !request->detail)
        return MODSEL_OK;
    return ms_outside_measure(task, request, NAN, arena, fit);
}

ms_status ms_callback_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                            ms_arena *arena, const ms_learner **learner)
{
    static const ms_learner_ops OPS = {.fit = fit_callback};
    (void)data;
    callback_learner *made;
    MS_ALLOC(task, arena, made, 1);
    made->callback = *statement->callback;
    MS_TRY(ms_arguments_allow(task, statement, "vc"));
    MS_TRY(ms_outside_read_vc(task, statement, &made->vc));
    if (made->callback.vc > 0)
        made->vc = made->callback.vc;
    made->base =
        (ms_learner){.ops = &OPS, .for_prediction = true, .opaque = true, .held_out_only = true};
    *learner = &made->base;
    return MODSEL_OK;
}
