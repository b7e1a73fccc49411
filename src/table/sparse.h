/* A column of numbers of which only those other than zero are stored. */
#pragma once

#include "base/task.h"
#include "table/rows.h"

typedef struct ms_sparse {
    size_t count;
    const uint32_t *rows; /* strictly increasing */
    const double *values; /* never zero; NaN is missing */
} ms_sparse;

/* Copies entries in any order. Those of one row are added, in the order given. */
ms_status ms_sparse_from_entries(ms_task *task, size_t count, const int32_t *rows,
                                 const double *values, ms_arena *arena, ms_sparse *sparse);

/* Returns the place of the first entry in `row` or after it, or else the count. */
size_t ms_sparse_find(const ms_sparse *sparse, size_t row);

double ms_sparse_at(const ms_sparse *sparse, size_t row);

/* Writes the value of each of `rows`, zeros included. */
void ms_sparse_gather(const ms_sparse *sparse, ms_rows rows, double *values);

/* The positions that each row of a table has among some rows, which may repeat and be in any order.
 * With it, picking a column's rows takes time in proportion to its entries. */
typedef struct ms_row_positions {
    ms_rows rows;
    const uint32_t *starts; /* of each row's part of `positions`; NULL for a run of rows */
    const uint32_t *positions;
    bool is_ordered; /* no row comes after a later one */
} ms_row_positions;

/* `row_count` is that of the whole table. */
ms_status ms_row_positions_find(ms_task *task, ms_rows rows, size_t row_count, ms_arena *arena,
                                ms_row_positions *positions);

/* The entries in some rows, numbered by their positions. `picked` may share memory with `sparse`.
 */
ms_status ms_sparse_pick(ms_task *task, const ms_sparse *sparse, const ms_row_positions *positions,
                         ms_arena *arena, ms_sparse *picked);
