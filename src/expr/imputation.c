#include "expr/imputation.h"

#include "expr/derived.h"
#include "numeric/sort.h"
#include "numeric/summary.h"

#include <math.h>
#include <string.h>

/* Returns `level_count` if the factor has no such level. */
static size_t find_missing_level(const ms_column *column)
{
    size_t level = 0;
    while (level < column->level_count && strcmp(column->levels[level], MS_MISSING_LEVEL) != 0)
        level++;
    return level;
}

static ms_status add_missing_level(ms_task *task, ms_arena *arena, ms_column *column)
{
    if (find_missing_level(column) < column->level_count)
        return MODSEL_OK;
    const char **levels;
    MS_ALLOC(task, arena, levels, column->level_count + 1);
    for (size_t level = 0; level < column->level_count; level++)
        levels[level] = column->levels[level];
    levels[column->level_count++] = MS_MISSING_LEVEL;
    column->levels = levels;
    return MODSEL_OK;
}

ms_status ms_imputation_find_gaps(ms_task *task, ms_table *view, bool adds_level, ms_arena *arena,
                                  bool *has_gaps)
{
    *has_gaps = false;
    for (ms_column *column = view->columns; column < view->columns + view->column_count; column++) {
        if (!column->is_imputed || column->derivation || !ms_column_has_values(column))
            continue;
        const ms_stored_values stored = ms_column_stored(column, view->row_count);
        bool *gaps = NULL;
        for (size_t k = 0; k < stored.count; k++) {
            if (!isnan(stored.values[k]))
                continue;
            if (!gaps)
                MS_ALLOC(task, arena, gaps, view->row_count);
            gaps[ms_stored_row(stored, k)] = true;
        }
        column->gaps = gaps;
        if (!gaps)
            continue;
        *has_gaps = true;
        MS_TRY(ms_column_make_dense(task, view->row_count, arena, column));
        if (column->levels && adds_level)
            MS_TRY(add_missing_level(task, arena, column));
    }
    return MODSEL_OK;
}

static ms_status learn_level(ms_task *task, const ms_column *column, ms_rows rows, double *fill)
{
    MS_SCRATCH(scratch);
    size_t *counts, commonest = 0;
    MS_ALLOC(task, &scratch, counts, column->level_count);
    for (size_t i = 0; i < rows.count; i++) {
        const size_t row = ms_rows_at(rows, i);
        if (column->gaps && column->gaps[row]) {
            *fill = (double)find_missing_level(column);
            return MODSEL_OK;
        }
        counts[(size_t)column->values[row]]++;
    }
    for (size_t level = 1; level < column->level_count; level++)
        commonest = counts[level] > counts[commonest] ? level : commonest;
    *fill = (double)commonest;
    return MODSEL_OK;
}

ms_status ms_imputation_learn(ms_task *task, const ms_column *column, ms_rows rows, double *fill)
{
    if (column->levels)
        return learn_level(task, column, rows, fill);
    MS_SCRATCH(scratch);
    double *present;
    size_t count = 0;
    MS_ALLOC(task, &scratch, present, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        if (!column->gaps || !column->gaps[ms_rows_at(rows, i)])
            present[count++] = ms_column_at(column, ms_rows_at(rows, i));
    /* With no value the column is constant in these rows, whatever fills it; 1 has a logarithm. */
    *fill = count > 0 ? ms_order_statistic(count, present, count / 2) : 1;
    /* Quoted numbers may be codes, and the mean of two codes is none. */
    if (count > 0 && count % 2 == 0 && !column->is_quoted)
        *fill = *fill / 2 + ms_range_of(count / 2, present).high / 2;
    return MODSEL_OK;
}

ms_status ms_imputation_apply(ms_task *task, ms_table *view, ms_arena *arena)
{
    for (ms_column *column = view->columns; column < view->columns + view->column_count; column++) {
        const ms_derivation *derivation = column->derivation;
        if (derivation && !derivation->marks_gaps && column->values && !column->error) {
            bool is_stale = false;
            for (size_t i = 0; i < derivation->expr.count; i++)
                is_stale |= derivation->expr.nodes[i].op == MS_OP_VARIABLE &&
                            view->columns[derivation->expr.nodes[i].index].gaps;
            if (is_stale)
                MS_TRY(ms_derived_compute(task, view, arena, column));
        }
        if (!column->gaps)
            continue;
        double *values;
        MS_ALLOC(task, arena, values, view->row_count);
        for (size_t row = 0; row < view->row_count; row++)
            values[row] = column->gaps[row] ? column->fill : column->values[row];
        column->values = values;
    }
    return MODSEL_OK;
}
