/* Views of tables: subsets of rows, and two tables stacked with their factor levels merged. */
#include "base/number.h"
#include "table/dictionary.h"
#include "table/levels.h"
#include "table/matching.h"
#include "table/table.h"

#include <math.h>
#include <string.h>

ms_status ms_column_drop_unused_levels(ms_task *task, size_t count, ms_arena *arena,
                                       ms_column *column)
{
    MS_SCRATCH(scratch);
    uint32_t *new_codes;
    size_t used = 0;
    MS_ALLOC(task, &scratch, new_codes, column->level_count);
    for (size_t i = 0; i < count; i++) {
        if (!isnan(column->values[i]) && !new_codes[(size_t)column->values[i]]) {
            new_codes[(size_t)column->values[i]] = 1;
            used++;
        }
    }
    if (used == column->level_count)
        return MODSEL_OK;

    const char **levels;
    double *values;
    MS_ALLOC(task, arena, levels, used);
    MS_ALLOC(task, arena, values, count);
    for (uint32_t level = 0, kept = 0; level < column->level_count; level++) {
        if (new_codes[level]) {
            levels[kept] = column->levels[level];
            new_codes[level] = kept++;
        }
    }
    for (size_t i = 0; i < count; i++)
        values[i] = isnan(column->values[i]) ? NAN : (double)new_codes[(size_t)column->values[i]];
    column->values = values;
    column->levels = levels;
    column->level_count = used;
    return MODSEL_OK;
}

static ms_status start_view(ms_task *task, const ms_table *table, size_t row_count, ms_arena *arena,
                            ms_table *view)
{
    *view = (ms_table){.row_count = row_count,
                       .column_count = table->column_count,
                       .source = table->source,
                       .names = table->names,
                       .named_count = table->named_count};
    view->columns = ms_arena_copy(arena, table->columns, table->column_count, sizeof(ms_column));
    MS_NEED(task, view->columns);
    return MODSEL_OK;
}

static ms_status pick_column(ms_task *task, ms_rows rows, ms_arena *arena, ms_column *column)
{
    double *copy = NULL;
    if (!column->values)
        return MODSEL_OK;
    if (rows.index)
        MS_ALLOC(task, arena, copy, rows.count);
    column->values = ms_rows_gather(rows, column->values, copy);
    return column->levels ? ms_column_drop_unused_levels(task, rows.count, arena, column)
                          : MODSEL_OK;
}

static ms_status pick_sparse_columns(ms_task *task, size_t row_count, ms_rows rows, ms_arena *arena,
                                     ms_table *view)
{
    MS_SCRATCH(scratch);
    ms_row_positions positions;
    bool has_positions = false;
    for (size_t j = 0; j < view->column_count; j++) {
        ms_sparse *picked;
        if (!view->columns[j].sparse)
            continue;
        if (!has_positions)
            MS_TRY(ms_row_positions_find(task, rows, row_count, &scratch, &positions));
        has_positions = true;
        MS_ALLOC(task, arena, picked, 1);
        MS_TRY(ms_sparse_pick(task, view->columns[j].sparse, &positions, arena, picked));
        view->columns[j].sparse = picked;
    }
    return MODSEL_OK;
}

ms_status ms_table_pick(ms_task *task, const ms_table *table, ms_rows rows, const bool *wanted,
                        ms_arena *arena, ms_table *view)
{
    ms_table picked;
    MS_TRY(start_view(task, table, rows.count, arena, &picked));
    if (rows.index || rows.first || table->origin) {
        uint32_t *origin;
        MS_ALLOC(task, arena, origin, rows.count);
        for (size_t i = 0; i < rows.count; i++)
            origin[i] = (uint32_t)ms_table_row_number(table, ms_rows_at(rows, i));
        picked.origin = origin;
    }
    for (size_t j = 0; j < picked.column_count; j++) {
        ms_column *column = &picked.columns[j];
        column->readable = NULL;
        column->gaps = NULL;
        if (wanted && !wanted[j]) {
            column->values = NULL;
            column->sparse = NULL;
        }
        MS_TRY(pick_column(task, rows, arena, column));
        /* Only a whole table is ever matched to another's levels. */
        ms_column *original = NULL;
        if (column->original && !wanted) {
            MS_NEED(task, original = ms_arena_copy(arena, column->original, 1, sizeof *original));
            MS_TRY(pick_column(task, rows, arena, original));
        }
        column->original = original;
    }
    MS_TRY(pick_sparse_columns(task, table->row_count, rows, arena, &picked));
    *view = picked;
    return MODSEL_OK;
}

/* Turns a factor's level numbers into the numbers of `words`. */
static ms_status renumber(ms_task *task, ms_arena *scratch, ms_dictionary *words,
                          const ms_column *column, size_t count, double *values)
{
    size_t *numbers;
    MS_ALLOC(task, scratch, numbers, column->level_count);
    for (size_t level = 0; level < column->level_count; level++) {
        const char *text = column->levels[level];
        MS_TRY(ms_dictionary_add(task, scratch, words, text, strlen(text), 0, &numbers[level]));
    }
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[i] = (double)numbers[(size_t)values[i]];
    return MODSEL_OK;
}

static bool all_missing(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            return false;
    return true;
}

/* Indexes the levels of a factor that are numbers. */
static ms_status index_by_value(ms_task *task, const ms_column *factor, ms_arena *arena,
                                ms_dictionary *values)
{
    for (size_t level = 0; level < factor->level_count; level++) {
        double value;
        if (ms_number_parse(factor->levels[level], &value))
            MS_TRY(ms_index_level_by_value(task, value, level, arena, values));
    }
    return MODSEL_OK;
}

ms_status ms_column_match_levels(ms_task *task, const ms_column *known, size_t count,
                                 ms_arena *arena, ms_column *column)
{
    MS_SCRATCH(scratch);
    ms_dictionary by_value = {0}, words = {0};
    if (!known->levels || (column->error && !column->as_factor))
        return MODSEL_OK;
    bool is_text = column->levels && !column->error;
    MS_TRY(ms_column_respell(task, known, count, arena, column));
    if (is_text)
        return MODSEL_OK;
    column->error = NULL;
    column->as_factor = false;
    MS_TRY(index_by_value(task, known, &scratch, &by_value));
    if (by_value.count == 0)
        return MODSEL_OK;
    double *codes;
    MS_ALLOC(task, arena, codes, count);
    for (size_t i = 0; i < count; i++) {
        double value = codes[i] = column->values[i];
        if (isnan(value))
            continue;
        char digits[MS_NUMBER_SIZE];
        ms_number_format(value, digits);
        const char *text = column->levels ? column->levels[(size_t)value] : digits;
        size_t index = ms_number_parse(text, &value)
                           ? ms_dictionary_find(&by_value, (const char *)&value, sizeof value)
                           : SIZE_MAX;
        if (index != SIZE_MAX && by_value.items[index].line == SIZE_MAX) {
            MS_NEED(
                task,
                column->error = ms_arena_printf(
                    arena,
                    "column '%s': %s could be either of two levels that differ only in spelling; "
                    "start every label with a letter",
                    column->name, text));
            return MODSEL_OK;
        }
        text = index == SIZE_MAX ? text : known->levels[by_value.items[index].line];
        MS_TRY(ms_dictionary_add(task, &scratch, &words, text, strlen(text), 0, &index));
        codes[i] = (double)index;
    }
    return ms_dictionary_to_factor(task, &words, count, codes, arena, column);
}

static bool has_sorted_levels(const ms_column *factor)
{
    for (size_t level = 1; level < factor->level_count; level++)
        if (strcmp(factor->levels[level - 1], factor->levels[level]) > 0)
            return false;
    return true;
}

/* Appends the first `count` rows of `lower`, in either form, to a sparse column. */
static ms_status stack_entries(ms_task *task, size_t top_count, const ms_column *lower,
                               size_t count, ms_arena *arena, ms_column *column)
{
    const ms_sparse *top = column->sparse;
    const ms_stored_values stored = ms_column_stored(lower, count);
    size_t total = top->count;
    for (size_t k = 0; k < stored.count; k++)
        total += stored.values[k] != 0;
    uint32_t *rows;
    double *values;
    MS_ALLOC(task, arena, rows, total);
    MS_ALLOC(task, arena, values, total);
    memcpy(rows, top->rows, top->count * sizeof *rows);
    memcpy(values, top->values, top->count * sizeof *values);
    for (size_t k = 0, next = top->count; k < stored.count; k++) {
        if (stored.values[k] == 0)
            continue;
        rows[next] = (uint32_t)(top_count + ms_stored_row(stored, k));
        values[next++] = stored.values[k];
    }
    const ms_sparse both = {total, rows, values};
    MS_NEED(task, column->sparse = ms_arena_copy(arena, &both, 1, sizeof both));
    return MODSEL_OK;
}

/* Appends the rows of the column of the same name in `bottom`, or else an error and NaNs. */
static ms_status stack_column(ms_task *task, size_t top_count, const ms_table *bottom,
                              ms_arena *arena, ms_column *column)
{
    const char *source = bottom->source ? bottom->source : "the test table";
    size_t index = ms_table_find(bottom, column->name);
    ms_column lower = {0};
    if (index != MS_NO_COLUMN && ms_column_has_values(&bottom->columns[index])) {
        lower = bottom->columns[index];
        MS_TRY(ms_column_match(task, column, bottom->row_count, arena, &lower));
    }
    const char *error = NULL;
    if (!ms_column_has_values(&lower))
        MS_NEED(task,
                error = ms_arena_printf(arena, "%s has no column '%s'", source, column->name));
    else if (lower.error && bottom->columns[index].error)
        error = lower.error;
    else if (lower.error) /* one from matching does not name its table */
        MS_NEED(task, error = ms_arena_printf(arena, "%s: %s", source, lower.error));
    else if (!lower.levels && column->levels && !all_missing(lower.values, bottom->row_count))
        MS_NEED(task, error = ms_arena_printf(
                          arena, "column '%s' holds numbers in %s, but text in the training rows",
                          column->name, source));
    if (error && (!column->error || column->as_factor)) {
        column->error = error;
        column->as_factor = false;
    }
    if (column->sparse)
        return error ? MODSEL_OK
                     : stack_entries(task, top_count, &lower, bottom->row_count, arena, column);

    double *values;
    MS_ALLOC(task, arena, values, top_count + bottom->row_count);
    memcpy(values, column->values, top_count * sizeof *values);
    for (size_t i = 0; i < bottom->row_count; i++)
        values[top_count + i] = error ? NAN : ms_column_at(&lower, i);
    column->values = values;
    column->original = NULL;
    column->readable = NULL;
    if (error || !column->levels)
        return MODSEL_OK;

    MS_SCRATCH(scratch);
    ms_dictionary words = {0};
    MS_TRY(renumber(task, &scratch, &words, column, top_count, values));
    MS_TRY(renumber(task, &scratch, &words, &lower, bottom->row_count, values + top_count));
    if (has_sorted_levels(column))
        return ms_dictionary_to_factor(task, &words, top_count + bottom->row_count, values, arena,
                                       column);
    /* The caller chose the order of the levels, so any new ones follow them. */
    const char **levels;
    MS_ALLOC(task, arena, levels, words.count);
    for (size_t level = 0; level < words.count; level++)
        MS_NEED(task, levels[level] = ms_arena_string(arena, words.items[level].text,
                                                      words.items[level].length));
    column->levels = levels;
    column->level_count = words.count;
    return MODSEL_OK;
}

ms_status ms_table_stack(ms_task *task, const ms_table *top, const ms_table *bottom,
                         ms_arena *arena, ms_table *view)
{
    ms_table both;
    if (top->row_count + bottom->row_count > MS_MAX_ROWS)
        return ms_fail(task, MODSEL_ERROR_LIMIT, "a run may have %d rows", MS_MAX_ROWS);
    MS_TRY(start_view(task, top, top->row_count + bottom->row_count, arena, &both));
    for (size_t j = 0; j < both.column_count; j++)
        if (ms_column_has_values(&both.columns[j]))
            MS_TRY(stack_column(task, top->row_count, bottom, arena, &both.columns[j]));
    *view = both;
    return MODSEL_OK;
}
