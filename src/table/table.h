/* A table of named columns of doubles. A text column (a factor) holds the indices of its levels. */
#pragma once

#include "base/task.h"
#include "table/rows.h"
#include "table/sparse.h"

#define MS_NO_COLUMN SIZE_MAX

enum { MS_MAX_ROWS = 2000000000, MS_MAX_COLUMNS = 1000000 };

/* What the numbers of a column stand for. */
typedef enum ms_column_kind {
    MS_KIND_NUMBER,
    MS_KIND_BOOLEAN,   /* 1 and 0, given as true and false */
    MS_KIND_DATE,      /* days since 1970-01-01 */
    MS_KIND_DATE_TIME, /* days since 1970-01-01 00:00 UTC, with a fraction */
    MS_KIND_TIME,      /* seconds since midnight */
    MS_KIND_DURATION   /* seconds */
} ms_column_kind;

typedef struct ms_column {
    const char *name;
    const double *values;      /* NaN is missing. NULL in a sparse column */
    const ms_sparse *sparse;   /* the numbers of a column that has no `values`; otherwise NULL */
    const char *const *levels; /* sorted, or in a caller's order; NULL for numbers */
    size_t level_count;
    /* Why no model may use this column, such as text among numbers, naming the file, line and cell.
     * It is NULL for a valid column. */
    const char *error;
    /* Despite the error, factor(x) is allowed: the column's few distinct cells are its levels. */
    bool as_factor;
    bool is_row_names; /* R's row names, or a column with no name: never offered to a model */
    bool is_quoted; /* the file quotes its numbers but not all others, as R does a factor's codes */
    ms_column_kind kind;      /* MS_KIND_NUMBER in a factor */
    ms_date_order date_order; /* in which its cells such as 01/02/2024 were read, if known */
    /* The cells as they were written, as a factor, where reading merged spellings or made numbers
     * of words; or NULL. They are matched to the levels of a saved model or a training table. */
    const struct ms_column *original;
    /* Where the error is that of some cells: the column's numbers, with infinity in those cells,
     * and the text of the first. Otherwise NULL. */
    const double *readable;
    const char *first_unreadable;
    bool skips_odd_cells; /* in new rows, a few cells that are no numbers are missing */
    /* Its gaps are filled (expr/imputation.h). `gaps` marks the rows that hold `fill` in place of a
     * value, and is NULL if none does. */
    bool is_imputed;
    const bool *gaps;
    double fill;
    const struct ms_derivation *derivation; /* expr/derived.h; NULL for a column of the user's */
} ms_column;

typedef struct modsel_table {
    size_t row_count;
    size_t column_count;
    ms_column *columns;
    const char *source; /* for messages: the file's name; NULL for a table built in memory */
    /* Each row's number, from 1, in the table that it was picked from; NULL where none was. */
    const uint32_t *origin;
    const double *groups; /* in the training table of an outside learner; may be NULL */
    size_t column_capacity;
    /* The names of the first `named_count` columns, each tagged with its number. Views share it. */
    struct ms_dictionary *names;
    size_t named_count;
    size_t
        heap_column_count; /* the first columns, whose values grew on the heap as a file was read */
    ms_arena arena;        /* owns the above in a table of its own; empty in a view */
} ms_table;

/* Reads delimited text as the task's options say. Free the table even after a failure. */
ms_status ms_table_read(ms_task *task, const char *path, ms_table *table);
void ms_table_free(ms_table *table);

/* Lets the columns that the table has so far be found by name in constant time. */
ms_status ms_table_index_names(ms_task *task, ms_table *table);

/* Adds a numeric column, without copying `values`. */
ms_status ms_table_add_numbers(ms_task *task, ms_table *table, const char *name,
                               const double *values);
ms_status ms_table_add_text(ms_task *task, ms_table *table, const char *name,
                            const char *const *cells);

/* Columns in compressed sparse column form: column j has the entries from `starts[j]` to just
 * before `starts[j + 1]`. */
typedef struct ms_compressed_columns {
    size_t count;
    const char *const *names;
    const int64_t *starts;
    size_t entry_count;
    const int32_t *rows;
    const double *values;
} ms_compressed_columns;

/* Checks and copies sparse columns. After a failure the table has none of them. */
ms_status ms_table_add_sparse(ms_task *task, ms_table *table, const ms_compressed_columns *columns);

/* Whether the column has numbers, in either form. One that a view leaves out has none. */
static inline bool ms_column_has_values(const ms_column *column)
{
    return column->values || column->sparse;
}

static inline double ms_column_at(const ms_column *column, size_t row)
{
    return column->values ? column->values[row] : ms_sparse_at(column->sparse, row);
}

/* As ms_rows_gather(), but a sparse column needs the buffer for a run of rows too. */
static inline const double *ms_column_gather(const ms_column *column, ms_rows rows, double *buffer)
{
    if (column->values)
        return ms_rows_gather(rows, column->values, buffer);
    ms_sparse_gather(column->sparse, rows, buffer);
    return buffer;
}

/* The values that a column of `count` rows stores: all of them, or a sparse column's entries. */
typedef struct ms_stored_values {
    size_t count;
    const double *values;
    const uint32_t *rows; /* NULL where every row is stored */
} ms_stored_values;

static inline ms_stored_values ms_column_stored(const ms_column *column, size_t count)
{
    const ms_sparse *sparse = column->values ? NULL : column->sparse;
    return sparse ? (ms_stored_values){ms_sparse_find(sparse, count), sparse->values, sparse->rows}
                  : (ms_stored_values){count, column->values, NULL};
}

static inline size_t ms_stored_row(ms_stored_values stored, size_t place)
{
    return stored.rows ? stored.rows[place] : place;
}

/* Gives a sparse column of `count` rows its `values` instead. Any other is left as it is. */
ms_status ms_column_make_dense(ms_task *task, size_t count, ms_arena *arena, ms_column *column);

/* Returns the column with this name, in any Unicode normalisation, or MS_NO_COLUMN. */
size_t ms_table_find_exact(const ms_table *table, const char *name);

/* Returns the exact match, else the only match in another letter case, else MS_NO_COLUMN. */
size_t ms_table_find(const ms_table *table, const char *name);

/* As ms_table_find(), but a miss is an error that starts with `context`, such as "--weights". */
ms_status ms_table_require(ms_task *task, const ms_table *table, const char *name,
                           const char *context, size_t *column);

/* A view of some rows. Columns keep their numbers; those not `wanted` (NULL wants all) have no
 * values. Levels that no picked row has are removed. A run of rows is not copied. */
ms_status ms_table_pick(ms_task *task, const ms_table *table, ms_rows rows, const bool *wanted,
                        ms_arena *arena, ms_table *view);

/* Removes the levels that no row has, renumbering a copy of the values if there are any. */
ms_status ms_column_drop_unused_levels(ms_task *task, size_t count, ms_arena *arena,
                                       ms_column *column);

/* A view of `top` with `bottom`'s rows appended, matching columns by name and merging levels. A
 * column that `bottom` lacks, or has as another type, gets an error. */
ms_status ms_table_stack(ms_task *task, const ms_table *top, const ms_table *bottom,
                         ms_arena *arena, ms_table *view);

/* New rows of the factor `known` may have been read as numbers, if few of them are text. This
 * matches them to its levels, so that 7 is "007". Text takes the spellings of `known`. */
ms_status ms_column_match_levels(ms_task *task, const ms_column *known, size_t count,
                                 ms_arena *arena, ms_column *column);

/* Returns the number by which messages name a row: its position in the user's table, from 1. */
static inline size_t ms_table_row_number(const ms_table *table, size_t row)
{
    return table->origin ? table->origin[row] : row + 1;
}
