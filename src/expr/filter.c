#include "expr/filter.h"

#include "expr/derived.h"

#include <math.h>

static ms_status evaluate(ms_task *task, const char *condition, const ms_table *table,
                          bool *removed, size_t *kept)
{
    MS_SCRATCH(scratch);
    ms_table view;
    ms_derivation derivation = {0};
    ms_column holds = {.derivation = &derivation};
    MS_TRY(ms_derived_view(task, table, &scratch, &view));
    MS_TRY(ms_derived_parse_option(task, "--filter", condition, &scratch, &view, &derivation.expr));
    MS_TRY(ms_derived_compute(task, &view, &scratch, &holds));
    *kept = 0;
    for (size_t row = 0; row < table->row_count; row++) {
        const double value = holds.values[row];
        if (value != 0 && value != 1 && !isnan(value))
            return ms_fail(task, MODSEL_ERROR_USAGE,
                           "--filter takes a condition, such as 'x > 0', but '%s' is %g in row %zu",
                           condition, value, ms_table_row_number(table, row));
        removed[row] = value != 1;
        *kept += value == 1;
    }
    if (*kept == 0)
        return ms_fail(task, MODSEL_ERROR_DATA, "--filter '%s' keeps none of the %zu rows",
                       condition, table->row_count);
    return MODSEL_OK;
}

/* A column is valid again once all its bad cells are removed. */
static void forgive_removed_cells(const bool *removed, size_t count, ms_column *column)
{
    if (!column->error || !column->readable)
        return;
    for (size_t row = 0; row < count; row++)
        if (!removed[row] && isinf(column->readable[row]))
            return;
    *column = (ms_column){
        .name = column->name, .values = column->readable, .is_row_names = column->is_row_names};
}

static ms_status remove_entries(ms_task *task, const bool *removed, ms_arena *arena,
                                ms_column *column)
{
    const ms_sparse *all = column->sparse;
    uint32_t *rows;
    double *values;
    MS_ALLOC(task, arena, rows, all->count);
    MS_ALLOC(task, arena, values, all->count);
    ms_sparse kept = {0, rows, values};
    for (size_t k = 0; k < all->count; k++) {
        rows[kept.count] = all->rows[k];
        values[kept.count] = all->values[k];
        kept.count += !removed[all->rows[k]];
    }
    MS_NEED(task, column->sparse = ms_arena_copy(arena, &kept, 1, sizeof kept));
    return MODSEL_OK;
}

ms_status ms_filter_apply(ms_task *task, const char *condition, const ms_table *table,
                          ms_arena *arena, ms_table *view, const bool **removed, size_t *kept)
{
    const size_t count = table->row_count;
    bool *fails;
    ms_table masked;
    MS_ALLOC(task, arena, fails, count);
    *removed = fails;
    MS_TRY(evaluate(task, condition, table, fails, kept));
    MS_TRY(ms_derived_view(task, table, arena, &masked));
    for (size_t j = 0; j < masked.column_count; j++) {
        ms_column *column = &masked.columns[j];
        if (column->sparse)
            MS_TRY(remove_entries(task, fails, arena, column));
        if (!column->values)
            continue;
        forgive_removed_cells(fails, count, column);
        double *values;
        MS_ALLOC(task, arena, values, count);
        for (size_t row = 0; row < count; row++)
            values[row] = fails[row] ? NAN : column->values[row];
        column->values = values;
    }
    return ms_table_pick(task, &masked, ms_rows_all(count), NULL, arena, view);
}
