#include "table/missing.h"

#include "base/number.h"
#include "numeric/columns.h"
#include "table/dictionary.h"
#include "table/levels.h"

#include <math.h>
#include <string.h>

static const double CODES[] = {-99, -999, -9999};

/* A code is an outlier when its gap from the other values exceeds their range times
 * max(MIN_GAP_RATIO, GAP_RATIO_ROWS / n). That is Dixon's ratio, at about 1% or less. */
static const double MIN_GAP_RATIO = 0.5, GAP_RATIO_ROWS = 10;

/* The range of a skewed column hides a gap. If no other value is negative, it is enough that this
 * many lie within one gap of the least, which has a chance of 2^-10 under an even density. */
enum { MIN_VALUES_NEAR_LEAST = 10 };

static bool is_keyword(const char *item)
{
    return strcmp(item, "none") == 0;
}

ms_status ms_na_values_list(ms_task *task, const char *text, bool *is_listed)
{
    const ms_names *listed = &task->options->na_values;
    *is_listed = false;
    if (listed->count == 0)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    MS_TRY(ms_normalise_text(task, text, &scratch, &text));
    for (size_t k = 0; k < listed->count && !*is_listed; k++) {
        const char *item;
        MS_TRY(ms_normalise_text(task, listed->items[k], &scratch, &item));
        *is_listed = !is_keyword(item) && strcmp(item, text) == 0;
    }
    return MODSEL_OK;
}

/* `*copy` is made at the first change, since the column's values may be the caller's. */
static ms_status blank(ms_task *task, const ms_column *column, size_t count, double value,
                       ms_arena *arena, double **copy)
{
    const ms_stored_values stored = ms_column_stored(column, count);
    for (size_t i = 0; !isnan(value) && i < stored.count; i++) {
        if (stored.values[i] != value)
            continue;
        if (!*copy)
            MS_NEED(task, *copy = ms_arena_copy(arena, stored.values, stored.count, sizeof **copy));
        (*copy)[i] = NAN;
    }
    return MODSEL_OK;
}

static ms_status blank_listed(ms_task *task, size_t count, ms_arena *arena, ms_column *column)
{
    const ms_names *listed = &task->options->na_values;
    double *values = NULL, value;
    for (size_t k = 0; column->sparse && k < listed->count; k++)
        if (ms_number_parse(listed->items[k], &value) && value == 0)
            MS_TRY(ms_column_make_dense(task, count, arena, column));
    for (size_t k = 0; !column->levels && column->kind == MS_KIND_NUMBER && k < listed->count; k++)
        if (ms_number_parse(listed->items[k], &value))
            MS_TRY(blank(task, column, count, value, arena, &values));
    for (size_t level = 0; level < column->level_count; level++) {
        bool is_listed;
        MS_TRY(ms_na_values_list(task, column->levels[level], &is_listed));
        MS_TRY(blank(task, column, count, is_listed ? (double)level : NAN, arena, &values));
    }
    if (!values)
        return MODSEL_OK;
    if (column->sparse) {
        const ms_sparse blanked = {column->sparse->count, column->sparse->rows, values};
        MS_NEED(task, column->sparse = ms_arena_copy(arena, &blanked, 1, sizeof blanked));
        return MODSEL_OK;
    }
    column->values = values;
    if (!column->levels)
        return MODSEL_OK;
    return ms_column_drop_unused_levels(task, count, arena, column);
}

ms_status ms_column_apply_na_values(ms_task *task, size_t count, ms_arena *arena, ms_column *column)
{
    if (task->options->na_values.count == 0)
        return MODSEL_OK;
    size_t level_count = column->level_count;
    MS_TRY(blank_listed(task, count, arena, column));
    if (column->original) {
        ms_column *original = ms_arena_copy(arena, column->original, 1, sizeof *original);
        MS_NEED(task, column->original = original);
        return blank_listed(task, count, arena, original);
    }
    if (column->level_count == level_count || column->error)
        return MODSEL_OK;
    /* Only true and false may be left. The values are by now a copy. */
    return ms_column_merge_spellings(task, count, (double *)column->values, arena, column);
}

ms_status ms_table_apply_na_values(ms_task *task, ms_arena *arena, const ms_table **table)
{
    if (task->options->na_values.count == 0)
        return MODSEL_OK;
    ms_table *view;
    MS_ALLOC(task, arena, view, 1);
    MS_TRY(ms_table_pick(task, *table, ms_rows_all((*table)->row_count), NULL, arena, view));
    for (size_t j = 0; j < view->column_count; j++)
        if (ms_column_has_values(&view->columns[j]))
            MS_TRY(ms_column_apply_na_values(task, view->row_count, arena, &view->columns[j]));
    *table = view;
    return MODSEL_OK;
}

static bool is_code(double value)
{
    return value <= CODES[0] && (value == CODES[0] || value == CODES[1] || value == CODES[2]);
}

static bool has_code(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_code(values[i]))
            return true;
    return false;
}

bool ms_is_complete(const double *values, size_t count)
{
    return ms_column_is_between(count, values, CODES[0], INFINITY) ||
           (ms_column_is_between(count, values, -INFINITY, INFINITY) && !has_code(values, count));
}

/* Of the values that are neither missing nor codes. */
typedef struct extent {
    size_t count;
    double least, greatest;
} extent;

static bool is_far_outside(double code, extent others, const double *values, size_t count)
{
    /* A value within a factor of two of the code makes it plausible. */
    if (others.count == 0 || (others.least <= code / 2 && others.greatest >= 2 * code))
        return false;
    double gap = fmax(others.least - code, code - others.greatest), second = INFINITY;
    size_t near_least = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]) || is_code(values[i]))
            continue;
        near_least += values[i] <= others.least + gap;
        second = values[i] > others.least ? fmin(second, values[i]) : second;
    }
    /* One step of a design such as -99, 0, 99. */
    if (isfinite(second) && gap <= 2 * (second - others.least))
        return false;
    double range = isfinite(second) ? others.greatest - others.least : fabs(others.least);
    return gap > range * fmax(MIN_GAP_RATIO, GAP_RATIO_ROWS / (double)others.count) ||
           (others.least >= 0 && near_least >= MIN_VALUES_NEAR_LEAST);
}

ms_status ms_table_refuse_missing_codes(ms_task *task, const ms_table *table, size_t column,
                                        size_t own_rows)
{
    ms_column checked = table->columns[column];
    const size_t count = table->row_count;
    const ms_stored_values stored = ms_column_stored(&checked, count);
    for (size_t k = 0; k < task->options->na_values.count; k++)
        if (is_keyword(task->options->na_values.items[k]))
            return MODSEL_OK;
    if (checked.levels || checked.kind != MS_KIND_NUMBER || !has_code(stored.values, stored.count))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    MS_TRY(ms_column_make_dense(task, count, &scratch, &checked));
    const double *values = checked.values;
    extent others = {0, INFINITY, -INFINITY};
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]) && !is_code(values[i]))
            others = (extent){others.count + 1, fmin(others.least, values[i]),
                              fmax(others.greatest, values[i])};
    for (const double *code = CODES; code < CODES + MS_COUNT_OF(CODES); code++) {
        size_t row = 0;
        while (row < count && values[row] != *code)
            row++;
        if (row == count || !is_far_outside(*code, others, values, count))
            continue;
        return ms_fail(
            task, MODSEL_ERROR_DATA,
            "column '%s' is %g in row %zu%s, far outside its other values, %g to %g; "
            "give --na-values=%g if that means missing, or --na-values none if it is "
            "a real value",
            checked.name, *code,
            row < own_rows || table->origin ? ms_table_row_number(table, row) : row - own_rows + 1,
            row < own_rows ? "" : " of the test table", others.least, others.greatest, *code);
    }
    return MODSEL_OK;
}
