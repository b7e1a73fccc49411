/* Sorts rows by the levels of a term's factors. A column with indicators is 0 outside one cell, or
 * combination of levels, so the term's columns together cost no more than a pass over the rows. */
#pragma once

#include "design/basis.h"

/* The entries of a sparse column that may be nonzero. */
typedef struct ms_entries {
    size_t count;
    const uint32_t *rows; /* ascending positions among the design's rows */
    const double *values; /* NULL if all are 1 */
} ms_entries;

/* Counts the columns from `first` on that have indicators of the same factors. Returns 0 if they
 * are too few for sparse storage to pay. */
size_t ms_cells_run(const ms_basis *basis, size_t first);

/* Finds the entries of the `count` columns of such a run. A row with an unseen level, or a value
 * that is not finite, belongs to no cell: such rows are left out, and listed in `others`. */
ms_status ms_cells_entries(ms_task *task, const ms_basis *basis, size_t first, size_t count,
                           const ms_table *table, ms_rows rows, ms_arena *arena,
                           ms_entries *columns, ms_entries *others);
