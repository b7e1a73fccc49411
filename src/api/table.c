/* The public functions that read and build tables. */
#include "api/context.h"
#include "table/matching.h"
#include "table/missing.h"
#include "table/typed_columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Indexed by modsel_kind. */
static const ms_column_kind KINDS[] = {MS_KIND_NUMBER, MS_KIND_BOOLEAN,  MS_KIND_DATE,
                                       MS_KIND_TIME,   MS_KIND_DURATION, MS_KIND_NUMBER};

typedef struct table_call {
    modsel_table *table;
    const char *text; /* a path, or a column's name */
    size_t rows;
    const double *values;
    const char *const *cells; /* or levels */
    size_t level_count;
    const int32_t *codes;
    const int64_t *ticks;
    int64_t ticks_per_second;
    modsel_kind kind;
    size_t column;
} table_call;

static ms_status make_table(ms_task *task, void *state)
{
    table_call *call = state;
    if (call->rows > MS_MAX_ROWS)
        return ms_fail(task, MODSEL_ERROR_LIMIT, "a table may have %d rows", MS_MAX_ROWS);
    MS_NEED(task, call->table = calloc(1, sizeof *call->table));
    call->table->row_count = call->rows;
    if (!call->text)
        return MODSEL_OK;
    MS_TRY(ms_table_read(task, call->text, call->table));
    return ms_table_index_names(task, call->table);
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

static ms_status require(ms_task *task, const void *values, size_t count)
{
    if (!values && count > 0)
        return ms_fail(task, MODSEL_ERROR_USAGE, "a column's values must not be NULL");
    return MODSEL_OK;
}

static ms_status add_column(ms_task *task, void *state)
{
    const table_call *call = state;
    if (call->values)
        return ms_table_add_numbers(task, call->table, call->text, call->values);
    MS_TRY(require(task, call->cells, call->table->row_count));
    return ms_table_add_text(task, call->table, call->text, call->cells);
}

modsel_status modsel_table_add_numbers(modsel_context *context, modsel_table *table,
                                       const char *name, const double *values)
{
    table_call call = {.table = table, .text = name, .values = values};
    return ms_context_call(context, add_column, &call);
}

typedef struct sparse_call {
    modsel_table *table;
    ms_compressed_columns columns;
} sparse_call;

static ms_status add_sparse(ms_task *task, void *state)
{
    const sparse_call *call = state;
    const ms_compressed_columns *columns = &call->columns;
    if (columns->count > 0 && (!columns->names || !columns->starts))
        return ms_fail(task, MODSEL_ERROR_USAGE, "sparse columns need their names and starts");
    MS_TRY(require(task, columns->rows, columns->entry_count));
    MS_TRY(require(task, columns->values, columns->entry_count));
    return ms_table_add_sparse(task, call->table, columns);
}

modsel_status modsel_table_add_sparse(modsel_context *context, modsel_table *table, size_t count,
                                      const char *const *names, const int64_t *starts,
                                      size_t entry_count, const int32_t *rows, const double *values)
{
    sparse_call call = {table, {count, names, starts, entry_count, rows, values}};
    return ms_context_call(context, add_sparse, &call);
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

static ms_status add_cells(ms_task *task, void *state)
{
    const table_call *call = state;
    MS_TRY(require(task, call->cells, call->table->row_count));
    return ms_table_add_cells(task, call->table, call->text, call->cells);
}

modsel_status modsel_table_add_cells(modsel_context *context, modsel_table *table, const char *name,
                                     const char *const *cells)
{
    table_call call = {.table = table, .text = name, .cells = cells};
    return ms_context_call(context, add_cells, &call);
}

static ms_status add_factor(ms_task *task, void *state)
{
    const table_call *call = state;
    MS_TRY(require(task, call->codes, call->table->row_count));
    MS_TRY(require(task, call->cells, call->level_count));
    return ms_table_add_codes(task, call->table, call->text, call->codes, call->cells,
                              call->level_count);
}

modsel_status modsel_table_add_factor(modsel_context *context, modsel_table *table,
                                      const char *name, const int32_t *codes,
                                      const char *const *levels, size_t level_count)
{
    table_call call = {
        .table = table, .text = name, .codes = codes, .cells = levels, .level_count = level_count};
    return ms_context_call(context, add_factor, &call);
}

static ms_status add_times(ms_task *task, void *state)
{
    const table_call *call = state;
    if (call->kind < MODSEL_KIND_DATE || call->kind > MODSEL_KIND_DURATION)
        return ms_fail(task, MODSEL_ERROR_USAGE, "the kind must be a date, a time or a duration");
    MS_TRY(require(task, call->ticks, call->table->row_count));
    return ms_table_add_ticks(task, call->table, call->text, KINDS[call->kind], call->ticks,
                              call->ticks_per_second);
}

modsel_status modsel_table_add_times(modsel_context *context, modsel_table *table, const char *name,
                                     modsel_kind kind, const int64_t *ticks,
                                     int64_t ticks_per_second)
{
    table_call call = {.table = table,
                       .text = name,
                       .kind = kind,
                       .ticks = ticks,
                       .ticks_per_second = ticks_per_second};
    return ms_context_call(context, add_times, &call);
}

static ms_status match_column(ms_task *task, void *state)
{
    static const char *const NO_LEVELS[] = {NULL};
    const table_call *call = state;
    ms_table *table = call->table;
    if (call->column >= table->column_count || (size_t)call->kind >= MS_COUNT_OF(KINDS))
        return ms_fail(task, MODSEL_ERROR_USAGE, "there is no such column, or no such kind");
    ms_column known = {.kind = KINDS[call->kind]}, column = table->columns[call->column];
    if (call->kind == MODSEL_KIND_FACTOR) {
        for (size_t level = 0; level < call->level_count; level++)
            MS_TRY(require(task, call->cells ? call->cells[level] : NULL, 1));
        known.levels = call->cells ? call->cells : NO_LEVELS;
        known.level_count = call->level_count;
    }
    const ms_table alone = {.row_count = table->row_count, .column_count = 1, .columns = &column};
    MS_TRY(ms_column_apply_na_values(task, table->row_count, &table->arena, &column));
    MS_TRY(ms_column_match(task, &known, table->row_count, &table->arena, &column));
    if (column.error)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s", column.error);
    MS_TRY(ms_table_refuse_missing_codes(task, &alone, 0, table->row_count));
    /* The table frees the values that it read from a file, so those stay where they are. */
    double *own = (double *)table->columns[call->column].values;
    if (call->column < table->heap_column_count && column.values != own) {
        if (table->row_count > 0)
            memcpy(own, column.values, table->row_count * sizeof *own);
        column.values = own;
    }
    table->columns[call->column] = column;
    return MODSEL_OK;
}

modsel_status modsel_table_match(modsel_context *context, modsel_table *table, size_t column,
                                 modsel_kind kind, const char *const *levels, size_t level_count)
{
    table_call call = {.table = table,
                       .column = column,
                       .kind = kind,
                       .cells = levels,
                       .level_count = level_count};
    return ms_context_call(context, match_column, &call);
}

modsel_kind modsel_table_kind(const modsel_table *table, size_t column)
{
    if (column >= table->column_count)
        return MODSEL_KIND_NUMBER;
    const ms_column *own = &table->columns[column];
    ms_column_kind kind = own->kind == MS_KIND_DATE_TIME ? MS_KIND_DATE : own->kind;
    size_t place = 0;
    while (KINDS[place] != kind)
        place++;
    return own->levels ? MODSEL_KIND_FACTOR : (modsel_kind)place;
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

size_t modsel_table_entries(const modsel_table *table, size_t column, const int32_t **rows,
                            const double **values)
{
    const ms_sparse *sparse = column < table->column_count ? table->columns[column].sparse : NULL;
    *rows = sparse ? (const int32_t *)sparse->rows : NULL;
    *values = sparse ? sparse->values : NULL;
    return sparse ? sparse->count : SIZE_MAX;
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

const unsigned char *modsel_table_gaps(const modsel_table *table, size_t column)
{
    return column < table->column_count ? (const unsigned char *)table->columns[column].gaps : NULL;
}
