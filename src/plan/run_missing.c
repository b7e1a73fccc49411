#include "plan/run_missing.h"

#include "expr/derived.h"
#include "expr/imputation.h"
#include "likelihood/errors.h"
#include "table/odd_cells.h"

#include <math.h>
#include <string.h>

/* Gaps in over this share of the rows are common: too many rows to lose, and enough to estimate the
 * coefficient of an indicator. */
static const double COMMON_SHARE = 0.05;

enum { COLUMNS_NAMED = 5 };

/* Gives the run a table whose columns it may change. */
static ms_status make_view(ms_run *run, ms_task *task, ms_arena *arena, ms_table **view)
{
    MS_ALLOC(task, arena, *view, 1);
    MS_TRY(ms_derived_view(task, run->table, arena, *view));
    run->table = run->scope.table = *view;
    return MODSEL_OK;
}

ms_status ms_run_blank_odd_cells(ms_run *run, ms_task *task, ms_arena *arena)
{
    const ms_options *options = task->options;
    const char *const roles[] = {options->response,    options->weights,     options->sigma,
                                 options->offset,      options->time,        options->group,
                                 options->fold_column, options->train_column};
    MS_SCRATCH(scratch);
    ms_table *view;
    bool *is_named;
    MS_TRY(make_view(run, task, arena, &view));
    MS_ALLOC(task, &scratch, is_named, view->column_count);
    for (size_t i = 0; i < MS_COUNT_OF(roles) + options->drop.count; i++) {
        const char *name =
            i < MS_COUNT_OF(roles) ? roles[i] : options->drop.items[i - MS_COUNT_OF(roles)];
        const size_t column = name ? ms_table_find(view, name) : MS_NO_COLUMN;
        if (column != MS_NO_COLUMN)
            is_named[column] = true;
    }
    for (size_t j = 0; j < view->column_count; j++) {
        ms_column *column = &view->columns[j];
        const char *note = NULL;
        if (is_named[j] || column->is_row_names)
            continue;
        if (column->error)
            MS_TRY(ms_column_blank_odd_cells(task, view, arena, column, &note));
        if (note)
            MS_TRY(ms_run_note(run, task, arena, "odd_cells", "%s", note));
        column->skips_odd_cells =
            !column->error && !column->levels && column->kind == MS_KIND_NUMBER;
    }
    return MODSEL_OK;
}

/* Marks the columns that are never imputed: the response, those with a role, and their sources. */
static void mark_roles(const ms_run *run, bool *marked)
{
    ms_run_mark_roles(run, marked);
    if (run->roles.time != MS_NO_COLUMN)
        marked[run->roles.time] = true;
    ms_derived_mark_sources(run->table, marked);
}

/* Sets `lacks[row]` where the column has a gap. */
static void mark_gaps(const ms_run *run, size_t column, bool *lacks)
{
    const ms_stored_values stored =
        ms_column_stored(&run->table->columns[column], run->table->row_count);
    for (size_t k = 0; k < stored.count; k++)
        if (isnan(stored.values[k]))
            lacks[ms_stored_row(stored, k)] = true;
}

/* The share of some rows that have a gap, among those that are not `lost` anyway. Those that are
 * lost have their marks cleared. */
static double share_with_gaps(ms_rows rows, const bool *lost, bool *lacks)
{
    size_t count = 0, offered = 0;
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        lacks[row] &= !lost[row];
        offered += !lost[row];
        count += lacks[row];
    }
    return count > 0 ? (double)count / (double)offered : 0;
}

/* Test rows count only if the training rows are complete, so that they never change a fit. */
static ms_status decide_for_line_up(ms_run *run, ms_task *task, const bool *used, const bool *lost,
                                    ms_arena *arena)
{
    MS_SCRATCH(scratch);
    const size_t rows = run->table->row_count;
    bool *lacks;
    MS_ALLOC(task, &scratch, lacks, rows);
    for (size_t j = 0; j < run->table->column_count; j++)
        if (used[j])
            mark_gaps(run, j, lacks);
    const double own = share_with_gaps(ms_rows_all(run->own_rows), lost, lacks);
    const double share =
        own > 0
            ? own
            : share_with_gaps((ms_rows){NULL, run->own_rows, rows - run->own_rows}, lost, lacks);
    run->imputes = share > COMMON_SHARE;
    if (!run->imputes)
        return MODSEL_OK;
    return ms_run_note(run, task, arena, "imputing",
                       "dropping the %srows with gaps would lose %.3g%% of them, so the line-up "
                       "uses --missing impute",
                       own > 0 ? "" : "test ", 100 * share);
}

/* A column whose gaps are those of an earlier one shares its indicator. */
static ms_status add_indicators(ms_run *run, ms_task *task, const bool *has_role, const bool *lost,
                                bool *used, ms_table *view, ms_arena *arena)
{
    MS_SCRATCH(scratch);
    MS_LIST(const bool *) patterns = {0};
    ms_scope *scope = &run->scope;
    size_t *dot, count = scope->dot_count;
    bool *lacks;
    MS_ALLOC(task, arena, dot, 2 * count);
    MS_ALLOC(task, &scratch, lacks, view->row_count);
    for (size_t i = 0; i < scope->dot_count; i++) {
        const size_t j = dot[i] = scope->dot[i];
        const ms_column *column = &view->columns[j];
        if (has_role[j] || column->levels || column->error || (used && !used[j]) ||
            ms_run_count_present(run, column, false) == run->own_rows)
            continue;
        memset(lacks, 0, view->row_count * sizeof *lacks);
        mark_gaps(run, j, lacks);
        bool is_wanted = share_with_gaps(ms_rows_all(run->own_rows), lost, lacks) > COMMON_SHARE;
        for (size_t k = 0; is_wanted && k < patterns.count; k++)
            is_wanted = memcmp(patterns.items[k], lacks, run->own_rows * sizeof *lacks) != 0;
        if (!is_wanted)
            continue;
        const char *name = ms_arena_printf(arena, "%s_missing", column->name);
        const bool *pattern = ms_arena_copy(&scratch, lacks, run->own_rows, sizeof *lacks);
        const ms_node source = {.op = MS_OP_VARIABLE, .index = (uint32_t)j};
        const ms_derivation derivation = {{ms_arena_copy(arena, &source, 1, sizeof source), 1},
                                          .marks_gaps = true};
        MS_NEED(task, name && pattern && derivation.expr.nodes);
        if (ms_table_find_exact(view, name) != MS_NO_COLUMN)
            continue;
        MS_PUSH(task, &scratch, &patterns, pattern);
        MS_TRY(ms_derived_add(task, name, derivation, arena, view, &dot[count]));
        if (used)
            used[dot[count]] = true;
        count++;
    }
    scope->dot = dot;
    scope->dot_count = count;
    return MODSEL_OK;
}

ms_status ms_run_choose_missing(ms_run *run, ms_task *task, bool *used, ms_arena *arena)
{
    const ms_missing asked = task->options->missing;
    run->imputes = asked == MS_MISSING_IMPUTE;
    if (asked == MS_MISSING_DROP || (!asked && !used))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    bool *has_role, *lost;
    MS_ALLOC(task, &scratch, has_role, run->table->column_count);
    MS_ALLOC(task, &scratch, lost, run->table->row_count);
    if (run->filtered_out)
        memcpy(lost, run->filtered_out, run->table->row_count * sizeof *lost);
    mark_roles(run, has_role);
    size_t tried = 0;
    for (size_t j = 0; j < run->table->column_count; j++) {
        tried += used && used[j];
        if (has_role[j])
            mark_gaps(run, j, lost);
    }
    if (!asked)
        MS_TRY(decide_for_line_up(run, task, used, lost, arena));
    if (!run->imputes)
        return MODSEL_OK;
    ms_table *view;
    MS_TRY(make_view(run, task, arena, &view));
    /* The line-up tries its named curves on a sole predictor, and they have no place for another.
     */
    return tried == 1 ? MODSEL_OK : add_indicators(run, task, has_role, lost, used, view, arena);
}

/* Marks what a model reads as a group, an offset, a variance or a given prediction. */
static void mark_model_roles(const ms_statement *statement, bool *marked)
{
    if (statement->with.random)
        marked[statement->with.random->group] = true;
    ms_errors_mark_columns(statement->with.errors, marked);
    if (statement->terms && statement->terms->offset)
        marked[statement->terms->offset] = true;
    if (statement->given != MS_NO_COLUMN)
        marked[statement->given] = true;
}

ms_status ms_run_mark_imputed(ms_run *run, ms_task *task, const bool *used)
{
    if (!run->imputes)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    const ms_table *table = run->table;
    bool *has_role;
    MS_ALLOC(task, &scratch, has_role, table->column_count);
    for (size_t i = 0; i < run->candidates.count; i++)
        if (run->candidates.kept[i] && !run->candidates.kept[i]->error)
            mark_model_roles(&run->candidates.kept[i]->statement, has_role);
    mark_roles(run, has_role);
    for (size_t j = 0; j < table->column_count; j++) {
        ms_column *column = &table->columns[j];
        column->is_imputed =
            used[j] && !has_role[j] && ms_run_count_present(run, column, false) > 0;
    }
    return MODSEL_OK;
}

/* The line-up's saved model fills the gaps of new rows, even if the run had none to fill. */
static ms_status mark_for_new_rows(const ms_run *run, ms_task *task, ms_table *view)
{
    MS_SCRATCH(scratch);
    bool *has_role;
    MS_ALLOC(task, &scratch, has_role, run->table->column_count);
    mark_roles(run, has_role);
    for (size_t j = 0; j < view->column_count; j++)
        view->columns[j].is_imputed = !has_role[j] && ms_column_has_values(&view->columns[j]);
    return MODSEL_OK;
}

ms_status ms_run_fill_gaps(ms_run *run, ms_task *task, ms_table *view, ms_arena *arena)
{
    if (!run->imputes && !task->options->missing && run->sources.count == 0)
        return mark_for_new_rows(run, task, view);
    if (run->imputes)
        MS_TRY(ms_imputation_find_gaps(task, view, true, arena, &run->data.has_gaps));
    if (!run->data.has_gaps)
        return MODSEL_OK;
    MS_TEXT(filled);
    for (ms_column *column = view->columns; column < view->columns + view->column_count; column++) {
        if (!column->gaps)
            continue;
        MS_TRY(ms_imputation_learn(task, column, ms_rows_all(view->row_count), &column->fill));
        size_t count = 0;
        for (size_t row = 0; row < view->row_count; row++)
            count += column->gaps[row];
        if (ms_text_next_item(&filled, COLUMNS_NAMED))
            ms_text_printf(&filled, "%zu in %s", count, column->name);
    }
    MS_TRY(ms_text_end_list(&filled, task, COLUMNS_NAMED));
    MS_TRY(ms_imputation_apply(task, view, arena));
    return ms_run_note(run, task, arena, "imputed",
                       "filled gaps with the training median, or a level of their own (%s); "
                       "standard errors take the filled values as known",
                       ms_text_string(&filled));
}
