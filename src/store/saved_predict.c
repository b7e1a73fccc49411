/* Predicts with a saved model on a new table, matching inputs by name and levels by their text. */
#include "base/number.h"
#include "expr/derived.h"
#include "expr/filter.h"
#include "expr/imputation.h"
#include "likelihood/classes.h"
#include "likelihood/errors.h"
#include "resample/splits.h"
#include "store/saved_model.h"
#include "table/dates.h"
#include "table/dictionary.h"
#include "table/matching.h"
#include "table/missing.h"
#include "table/odd_cells.h"

#include <math.h>
#include <string.h>

typedef struct binding {
    ms_task *task;
    ms_arena *arena;
    const ms_saved_model *model;
    const ms_table *source;
    ms_table table; /* the model's inputs, with the source's values */
} binding;

static ms_status fail_unseen_level(const binding *work, const char *name, size_t row,
                                   const char *text, double value)
{
    char digits[MS_NUMBER_SIZE];
    if (!text)
        ms_number_format(value, digits);
    return ms_fail(work->task, MODSEL_ERROR_DATA,
                   "row %zu has the level '%s' of %s, which the model never saw; correct it, "
                   "write NA to skip the row, or give --unseen mean",
                   ms_table_row_number(work->source, row), text ? text : digits, name);
}

static ms_status recode_levels(const binding *work, const ms_column *found, ms_column *input)
{
    MS_SCRATCH(scratch);
    ms_dictionary known = {0};
    for (size_t level = 0, word; level < input->level_count; level++)
        MS_TRY(ms_dictionary_add(work->task, &scratch, &known, input->levels[level],
                                 strlen(input->levels[level]), 0, &word));
    double *codes;
    MS_ALLOC(work->task, work->arena, codes, work->source->row_count);
    input->values = codes;
    for (size_t row = 0; row < work->source->row_count; row++) {
        double value = codes[row] = found->values[row];
        if (isnan(value))
            continue;
        const char *text = found->levels ? found->levels[(size_t)value] : NULL;
        size_t match = text ? ms_dictionary_find(&known, text, strlen(text)) : SIZE_MAX;
        if (match == SIZE_MAX && work->task->options->unseen != MS_UNSEEN_MEAN)
            return fail_unseen_level(work, input->name, row, text, value);
        codes[row] = (double)(match == SIZE_MAX ? input->level_count : match);
    }
    return MODSEL_OK;
}

/* Whether the new table has the input, or all that it is derived from, which are bound already. */
static bool is_available(const binding *work, const ms_column *input)
{
    if (!input->derivation)
        return ms_table_find(work->source, input->name) != MS_NO_COLUMN;
    const ms_expr expr = input->derivation->expr;
    for (const ms_node *node = expr.nodes; node < expr.nodes + expr.count; node++)
        if (node->op == MS_OP_VARIABLE && !ms_column_has_values(&work->table.columns[node->index]))
            return false;
    return true;
}

static ms_status bind_input(const binding *work, ms_column *input)
{
    if (input->derivation && is_available(work, input))
        return ms_derived_compute(work->task, &work->table, work->arena, input);
    size_t position;
    MS_TRY(ms_table_require(work->task, work->source, input->name, "the saved model", &position));
    ms_column found = work->source->columns[position];
    MS_TRY(ms_column_match(work->task, input, work->source->row_count, work->arena, &found));
    if (found.error)
        return ms_fail(work->task, MODSEL_ERROR_DATA, "%s", found.error);
    if (input->levels)
        return recode_levels(work, &found, input);
    MS_TRY(
        ms_table_refuse_missing_codes(work->task, work->source, position, work->source->row_count));
    const size_t own = (size_t)(input - work->table.columns);
    const ms_saved_model *model = work->model;
    if (own == model->offset_input || own == model->weights_input || own == model->sigma_input)
        MS_TRY(ms_column_make_dense(work->task, work->source->row_count, work->arena, &found));
    input->values = found.values;
    input->sparse = found.sparse;
    return MODSEL_OK;
}

static ms_status filter_source(binding *work, bool *is_incomplete)
{
    const char *condition = work->task->options->filter;
    ms_table *view;
    const bool *removed;
    size_t kept;
    MS_ALLOC(work->task, work->arena, view, 1);
    MS_TRY(
        ms_filter_apply(work->task, condition, work->source, work->arena, view, &removed, &kept));
    work->source = view;
    for (size_t row = 0; row < view->row_count; row++)
        is_incomplete[row] = removed[row];
    ms_task_note(work->task, "--filter '%s' keeps %zu of %zu rows; the others count as empty",
                 condition, kept, view->row_count);
    return MODSEL_OK;
}

/* `is_incomplete` marks the rows that --filter removed, which are not counted. */
static ms_status fill_gaps(binding *work, const bool *is_incomplete)
{
    ms_table *table = &work->table;
    bool has_gaps;
    MS_TRY(ms_imputation_find_gaps(work->task, table, false, work->arena, &has_gaps));
    if (!has_gaps)
        return MODSEL_OK;
    size_t filled = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        size_t j = 0;
        while (j < table->column_count && !(table->columns[j].gaps && table->columns[j].gaps[row]))
            j++;
        filled += j < table->column_count && !is_incomplete[row];
    }
    if (filled > 0)
        ms_task_note(work->task, "%zu of %zu rows have gaps, which are filled as in training",
                     filled, table->row_count);
    return ms_imputation_apply(work->task, table, work->arena);
}

/* `*rows` are those that have every input that the predictions need. */
static ms_status bind_inputs(binding *work, ms_rows *rows)
{
    MS_TRY(ms_table_blank_odd_cells(work->task, &work->model->inputs, work->arena, &work->source));
    MS_TRY(ms_table_apply_na_values(work->task, work->arena, &work->source));
    const ms_saved_model *model = work->model;
    size_t columns = model->inputs.column_count, count = work->source->row_count;
    work->table = (ms_table){.row_count = count, .column_count = columns};
    work->table.columns =
        ms_arena_copy(work->arena, model->inputs.columns, columns, sizeof(ms_column));
    MS_NEED(work->task, work->table.columns);
    bool *needed, *is_incomplete;
    uint32_t *index;
    MS_ALLOC(work->task, work->arena, needed, columns);
    MS_ALLOC(work->task, work->arena, is_incomplete, count);
    MS_ALLOC(work->task, work->arena, index, count);
    if (work->task->options->filter)
        MS_TRY(filter_source(work, is_incomplete));
    ms_errors_mark_columns(model->predictor.likelihood.errors, needed);
    for (size_t j = 0; j < columns; j++)
        if (model->inputs.columns[j].derivation)
            ms_expr_mark_columns(model->inputs.columns[j].derivation->expr, needed);
    for (size_t j = 0; j < columns; j++)
        needed[j] = j == model->offset_input ||
                    (!needed[j] && j != model->weights_input && j != model->sigma_input);
    ms_predictor_mark_columns(&model->predictor, needed);
    ms_derived_mark_sources(&model->inputs, needed);
    for (size_t j = 0; j < columns; j++)
        if (needed[j] || is_available(work, &work->table.columns[j]))
            MS_TRY(bind_input(work, &work->table.columns[j]));
    MS_TRY(fill_gaps(work, is_incomplete));
    for (size_t j = 0; j < columns; j++) {
        const ms_stored_values stored =
            ms_column_stored(&work->table.columns[j], needed[j] ? count : 0);
        for (size_t k = 0; k < stored.count; k++)
            is_incomplete[ms_stored_row(stored, k)] |= isnan(stored.values[k]) != 0;
    }
    size_t complete = 0;
    for (size_t row = 0; row < count; row++)
        if (!is_incomplete[row])
            index[complete++] = (uint32_t)row;
    *rows = ms_rows_from_index(index, complete);
    return MODSEL_OK;
}

typedef MS_LIST(ms_basis_factor) factor_list;

static ms_status merge_factor(const binding *work, const ms_basis_factor *factor, factor_list *all)
{
    for (const ms_node *node = factor->value.nodes;
         node < factor->value.nodes + factor->value.count; node++)
        if (node->op == MS_OP_VARIABLE && !ms_column_has_values(&work->table.columns[node->index]))
            MS_TRY(bind_input(work, &work->table.columns[node->index]));
    ms_basis_factor *known = all->items;
    size_t position = 0;
    while (position < all->count && !ms_expr_equal(known[position].value, factor->value))
        position++;
    if (position == all->count) {
        MS_PUSH(work->task, work->arena, all, *factor);
        return MODSEL_OK;
    }
    known += position;
    double *levels;
    MS_ALLOC(work->task, work->arena, levels, known->level_count + factor->level_count);
    size_t count = 0;
    for (size_t i = 0, j = 0; i < known->level_count || j < factor->level_count; count++) {
        double a = i < known->level_count ? known->levels[i] : INFINITY;
        double b = j < factor->level_count ? factor->levels[j] : INFINITY;
        levels[count] = fmin(a, b);
        i += a <= b;
        j += b <= a;
    }
    known->levels = levels;
    known->level_count = count;
    return MODSEL_OK;
}

/* Lists in `unseen` those of `rows` with a level that `known` lacks. */
static ms_status list_unseen(const binding *work, const ms_basis *known, ms_rows rows,
                             ms_rows *unseen)
{
    uint32_t *index;
    size_t count = 0;
    MS_ALLOC(work->task, work->arena, index, rows.count);
    for (size_t i = 0; i < rows.count; i++) {
        const ms_basis_factor *factor;
        size_t row;
        MS_TRY(ms_basis_find_unseen(work->task, known, &work->table, ms_rows_slice(rows, i, 1),
                                    &factor, &row));
        if (!factor)
            continue;
        if (!factor->proportions)
            return ms_fail(
                work->task, MODSEL_ERROR_DATA,
                "row %zu has a level of %s that the model never saw, and the file lacks "
                "the levels' proportions that --unseen mean needs; fit and save the model again",
                ms_table_row_number(work->source, row), factor->name);
        index[count++] = (uint32_t)row;
    }
    *unseen = ms_rows_from_index(index, count);
    ms_task_note(work->task,
                 "%zu of %zu rows have a level that the model never saw, and are predicted "
                 "as the mean of the levels, with no interval",
                 count, work->source->row_count);
    return MODSEL_OK;
}

/* Refuses a level that the model never saw or, with --unseen mean, lists the rows that have one. A
 * level that some member of a mixture saw is known. */
static ms_status check_levels(const binding *work, ms_rows rows, ms_rows *unseen)
{
    const ms_predictor *whole = &work->model->predictor;
    bool is_mixture = whole->kind == MS_PREDICTOR_MIXTURE;
    factor_list all = {0};
    for (size_t member = 0; member < (is_mixture ? whole->count : 1); member++) {
        const ms_basis *basis = is_mixture ? &whole->members[member]->basis : &whole->basis;
        for (size_t f = 0; f < basis->factor_count; f++)
            MS_TRY(merge_factor(work, &basis->factors[f], &all));
    }
    const ms_basis merged = {.factor_count = all.count, .factors = all.items};
    const ms_basis_factor *factor;
    size_t row;
    MS_TRY(ms_basis_find_unseen(work->task, &merged, &work->table, rows, &factor, &row));
    if (!factor)
        return MODSEL_OK;
    if (work->task->options->unseen == MS_UNSEEN_MEAN)
        return list_unseen(work, &merged, rows, unseen);
    double buffer;
    const double *value;
    MS_TRY(ms_basis_values(work->task, factor->value, &work->table, (ms_rows){NULL, row, 1},
                           &buffer, &value));
    ms_node root = ms_expr_root(factor->value);
    const char *const *levels =
        root.op == MS_OP_VARIABLE ? work->table.columns[root.index].levels : NULL;
    const char *text = levels ? levels[(size_t)*value] : NULL;
    char date[MS_DATE_SIZE];
    if (root.op == MS_OP_VARIABLE && ms_kind_is_temporal(work->table.columns[root.index].kind)) {
        ms_date_format(work->table.columns[root.index].kind, *value, date);
        text = date;
    }
    return fail_unseen_level(work, factor->name, row, text, *value);
}

/* The precision of each new row; NaN, and so no interval, where it is not a positive number. */
static ms_status find_weights(const binding *work, ms_data *data, bool *has_intervals)
{
    const ms_saved_model *model = work->model;
    const ms_column *columns = work->table.columns;
    const ms_column *weights =
        model->weights_input == MS_NO_COLUMN ? NULL : &columns[model->weights_input];
    const ms_column *sigmas =
        model->sigma_input == MS_NO_COLUMN ? NULL : &columns[model->sigma_input];
    *has_intervals = ms_predictor_has_interval(&model->predictor, data, MS_INTERVAL_NEW_ROW) &&
                     (model->predictor.likelihood.family->is_quadratic || !weights);
    if (!*has_intervals || (!weights && !sigmas))
        return MODSEL_OK;
    if (sigmas && !sigmas->values) {
        ms_task_note(work->task, "there are no intervals without the new rows' sigma, column '%s'",
                     sigmas->name);
        *has_intervals = false;
        return MODSEL_OK;
    }
    if (weights && !weights->values)
        ms_task_note(work->task, "there is no column '%s', so the intervals are for a weight of 1",
                     weights->name);
    double *precisions;
    MS_ALLOC(work->task, work->arena, precisions, data->count);
    for (size_t row = 0; row < data->count; row++) {
        double weight = weights && weights->values ? weights->values[row] : 1;
        double sigma = sigmas ? sigmas->values[row] : 1;
        precisions[row] = weight > 0 && sigma > 0 ? weight / (sigma * sigma) : NAN;
    }
    data->weights = precisions;
    return MODSEL_OK;
}

/* Clears `*has_intervals` if the new rows lack a column on which their variance depends. */
static ms_status check_variance_inputs(const binding *work, bool *has_intervals)
{
    bool *used;
    MS_ALLOC(work->task, work->arena, used, work->table.column_count);
    ms_errors_mark_columns(work->model->predictor.likelihood.errors, used);
    for (size_t j = 0; j < work->table.column_count && *has_intervals; j++) {
        *has_intervals = !used[j] || ms_column_has_values(&work->table.columns[j]);
        if (!*has_intervals)
            ms_task_note(
                work->task,
                "there are no intervals without column '%s', on which the variance depends",
                work->table.columns[j].name);
    }
    return MODSEL_OK;
}

/* Scatters the first values to the positions `rows`, which ascend, and fills the rest with NaN.
 * Returns how many of the scattered values are not finite. */
static size_t scatter(ms_rows rows, size_t count, double *values)
{
    size_t left = rows.count, undefined = 0;
    for (size_t row = count; row-- > 0;) {
        bool is_present = left > 0 && ms_rows_at(rows, left - 1) == row;
        double value = is_present ? values[--left] : NAN;
        undefined += is_present && !isfinite(value);
        values[row] = isfinite(value) ? value : NAN;
    }
    return undefined;
}

static void scatter_predictions(ms_task *task, ms_rows rows, size_t count, double *values)
{
    size_t undefined = scatter(rows, count, values);
    if (rows.count < count)
        ms_task_note(task, "no prediction for %zu of %zu rows, which lack an input",
                     count - rows.count, count);
    if (undefined > 0)
        ms_task_note(task, "no prediction for %zu of %zu rows, where the model is not finite",
                     undefined, count);
}

ms_status ms_saved_predict_classes(ms_task *task, const ms_saved_model *model,
                                   const ms_table *table, ms_arena *arena, const double **places,
                                   const double **probabilities)
{
    MS_SCRATCH(scratch);
    binding work = {.task = task, .arena = &scratch, .model = model, .source = table};
    ms_rows rows, unseen;
    MS_TRY(bind_inputs(&work, &rows));
    MS_TRY(check_levels(&work, rows, &unseen));
    const ms_data data = {.table = &work.table, .count = table->row_count};
    ms_matrix found;
    double *likeliest, *by_row;
    MS_TRY(ms_predict_classes(task, &model->predictor, &data, rows, &scratch, &found));
    MS_ALLOC(task, arena, likeliest, data.count);
    MS_ALLOC(task, arena, by_row, data.count * found.columns);
    for (size_t at = 0; at < data.count * found.columns; at++)
        by_row[at] = NAN;
    for (size_t i = 0; i < rows.count; i++) {
        likeliest[i] = ms_likeliest_class(found, i);
        for (size_t k = 0; k < found.columns; k++)
            by_row[ms_rows_at(rows, i) * found.columns + k] = ms_matrix_column(found, k)[i];
    }
    scatter_predictions(task, rows, data.count, likeliest);
    *places = likeliest;
    *probabilities = by_row;
    return MODSEL_OK;
}

ms_status ms_saved_predict(ms_task *task, const ms_saved_model *model, const ms_table *table,
                           ms_arena *arena, const double **values, const double **lower,
                           const double **upper)
{
    MS_SCRATCH(scratch);
    binding work = {.task = task, .arena = &scratch, .model = model, .source = table};
    ms_rows rows, unseen = {0};
    MS_TRY(bind_inputs(&work, &rows));
    MS_TRY(check_levels(&work, rows, &unseen));
    ms_data data = {.table = &work.table, .count = table->row_count, .sigma_column = MS_NO_COLUMN};
    if (model->offset_input != MS_NO_COLUMN)
        data.offset = work.table.columns[model->offset_input].values;

    double *means, *lows, *highs;
    MS_ALLOC(task, arena, means, data.count);
    MS_TRY(ms_predict(task, &model->predictor, &data, rows, means));
    scatter_predictions(task, rows, data.count, means);
    if (model->predictor.transform.kind == MS_TRANSFORM_OTHER)
        ms_task_note(task, "the left side is transformed, so the predictions are medians");
    *values = means;
    *lower = *upper = NULL;

    bool has_intervals;
    MS_TRY(find_weights(&work, &data, &has_intervals));
    MS_TRY(check_variance_inputs(&work, &has_intervals));
    if (!has_intervals)
        return MODSEL_OK;
    MS_ALLOC(task, arena, lows, data.count);
    MS_ALLOC(task, arena, highs, data.count);
    MS_TRY(ms_predict_interval(task, &model->predictor, &data, rows, MS_INTERVAL_NEW_ROW,
                               task->options->level, lows, highs));
    scatter(rows, data.count, lows);
    scatter(rows, data.count, highs);
    /* The model says nothing of how far a new level lies from the mean of the others. */
    for (size_t i = 0; i < unseen.count; i++)
        lows[ms_rows_at(unseen, i)] = highs[ms_rows_at(unseen, i)] = NAN;
    *lower = lows;
    *upper = highs;
    return MODSEL_OK;
}
