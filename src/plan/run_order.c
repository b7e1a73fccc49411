/* Decides whether the data state an order of their rows, in which the errors may be correlated. */
#include "plan/run.h"
#include "table/dates.h"

#include <math.h>

/* Whether the column holds dates or times of day that rise, and never fall. */
static bool is_rising_date(const ms_column *column, size_t rows)
{
    if (!(ms_kind_is_date(column->kind) || column->kind == MS_KIND_TIME) || column->error ||
        !column->values)
        return false;
    double earliest = INFINITY, latest = -INFINITY;
    for (size_t i = 0; i < rows; i++) {
        if (column->values[i] < latest)
            return false;
        earliest = fmin(earliest, column->values[i]);
        latest = fmax(latest, column->values[i]);
    }
    return earliest < latest;
}

static bool rises_strictly(const ms_column *column, ms_rows rows)
{
    for (size_t i = 1; i < rows.count; i++)
        if (!(ms_column_at(column, ms_rows_at(rows, i)) >
              ms_column_at(column, ms_rows_at(rows, i - 1))))
            return false;
    return true;
}

static bool is_monotonic(const double *values, ms_rows rows)
{
    bool rises = false, falls = false;
    for (size_t i = 1; i < rows.count && !(rises && falls); i++) {
        rises |= values[ms_rows_at(rows, i)] > values[ms_rows_at(rows, i - 1)];
        falls |= values[ms_rows_at(rows, i)] < values[ms_rows_at(rows, i - 1)];
    }
    return !(rises && falls);
}

/* Whether a rising column counts the file's rows, from 0 or 1. */
static bool is_row_number(const ms_table *table, size_t column, ms_rows rows)
{
    const ms_column *own = &table->columns[column];
    size_t first = ms_rows_at(rows, 0), last = ms_rows_at(rows, rows.count - 1);
    double shift = (double)ms_table_row_number(table, first) - ms_column_at(own, first);
    return (shift == 0 || shift == 1) &&
           (double)ms_table_row_number(table, last) - ms_column_at(own, last) == shift;
}

ms_status ms_run_is_ordered(const ms_run *run, ms_task *task, ms_rows rows, bool *is_ordered)
{
    const ms_table *used = run->data.table;
    MS_SCRATCH(scratch);
    bool *has_role;
    MS_ALLOC(task, &scratch, has_role, used->column_count);
    ms_run_mark_roles(run, has_role);
    /* A file that was sorted by its response and then numbered is no time series. */
    bool is_sorted = is_monotonic(run->data.y, rows);
    *is_ordered = run->roles.time != MS_NO_COLUMN;
    for (size_t j = 0; j < used->column_count && !*is_ordered; j++) {
        const ms_column *column = &used->columns[j];
        bool is_predictor = ms_column_has_values(column) && !column->levels && !has_role[j];
        *is_ordered =
            (is_predictor && rises_strictly(column, rows) &&
             !(is_sorted && is_row_number(used, j, rows))) ||
            (j != run->data.response && is_rising_date(&run->table->columns[j], run->own_rows));
    }
    return MODSEL_OK;
}
