/* The public functions that read and build tables. */
#include "api/context.h"

#include <math.h>
#include <stdlib.h>

typedef struct table_call {
    modsel_table *table;
    const char *text; /* a path, or a column's name */
    size_t rows;
    const double *values;
    const char *const *cells;
} table_call;

static ms_status make_table(ms_task *task, void *state)
{
    table_call *call = state;
    if (call->rows > MS_MAX_ROWS)
        return ms_fail(task, MODSEL_ERROR_LIMIT, "a table may have %d rows", MS_MAX_ROWS);
    MS_NEED(task, call->table = calloc(1, sizeof *call->table));
    call->table->row_count = call->rows;
    return call->text ? ms_table_read(task, call->text, call->table) : MODSEL_OK;
}

static modsel_status return_handle(modsel_context *context, table_call call, modsel_table **table)
{
    modsel_status status = ms_context_call(context, make_table, &call);
    if (status != MODSEL_OK)
        modsel_table_free(call.table);
    *table = status == MODSEL_OK ? call.table : NULL;
    return status;
}

modsel_status modsel_table_read(modsel_context *context, const char *path, modsel_table **table)
{
    return return_handle(context, (table_call){.text = path ? path : ""}, table);
}

modsel_status modsel_table_new(modsel_context *context, size_t rows, modsel_table **table)
{
    return return_handle(context, (table_call){.rows = rows}, table);
}

void modsel_table_free(modsel_table *table)
{
    if (table)
        ms_table_free(table);
    free(table);
}

static ms_status add_column(ms_task *task, void *state)
{
    const table_call *call = state;
    if (call->values)
        return ms_table_add_numbers(task, call->table, call->text, call->values);
    if (call->cells || call->table->row_count == 0)
        return ms_table_add_text(task, call->table, call->text, call->cells);
    return ms_fail(task, MODSEL_ERROR_USAGE, "a column's values must not be NULL");
}

modsel_status modsel_table_add_numbers(modsel_context *context, modsel_table *table,
                                       const char *name, const double *values)
{
    table_call call = {.table = table, .text = name, .values = values};
    return ms_context_call(context, add_column, &call);
}

static ms_status add_booleans(ms_task *task, void *state)
{
    const table_call *call = state;
    for (size_t i = 0; call->values && i < call->table->row_count; i++)
        if (call->values[i] != 0 && call->values[i] != 1 && !isnan(call->values[i]))
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "column '%s' is %g in row %zu, but must be 0, 1 or NaN",
                           call->text ? call->text : "", call->values[i], i + 1);
    MS_TRY(add_column(task, state));
    call->table->columns[call->table->column_count - 1].kind = MS_KIND_BOOLEAN;
    return MODSEL_OK;
}

modsel_status modsel_table_add_booleans(modsel_context *context, modsel_table *table,
                                        const char *name, const double *values)
{
    table_call call = {.table = table, .text = name, .values = values};
    return ms_context_call(context, add_booleans, &call);
}

modsel_status modsel_table_add_text(modsel_context *context, modsel_table *table, const char *name,
                                    const char *const *cells)
{
    table_call call = {.table = table, .text = name, .cells = cells};
    return ms_context_call(context, add_column, &call);
}

size_t modsel_table_rows(const modsel_table *table)
{
    return table->row_count;
}

const char *modsel_table_column_name(const modsel_table *table, size_t column)
{
    return column < table->column_count ? table->columns[column].name : NULL;
}

size_t modsel_table_find(const modsel_table *table, const char *name)
{
    return ms_table_find(table, name);
}

const double *modsel_table_values(const modsel_table *table, size_t column)
{
    return column < table->column_count ? table->columns[column].values : NULL;
}

const char *modsel_table_level(const modsel_table *table, size_t column, size_t level)
{
    if (column >= table->column_count || level >= table->columns[column].level_count)
        return NULL;
    return table->columns[column].levels[level];
}

const double *modsel_table_groups(const modsel_table *table)
{
    return table->groups;
}
