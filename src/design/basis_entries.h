/* Finds which columns of a basis are sparse, and their entries: those of a term with a large factor
 * (see cells.h), and the table's own sparse columns. */
#pragma once

#include "design/cells.h"

/* Counts the sparse columns from `first` on that are found together. Returns 0 at a dense one. */
size_t ms_basis_sparse_run(const ms_basis *basis, size_t first, const ms_table *table);

/* Counts the dense columns from `first` on. */
size_t ms_basis_dense_run(const ms_basis *basis, size_t first, const ms_table *table);

/* Finds the entries of the `count` columns of a sparse run. `others` lists the rows that are left
 * out because they may have an entry in every column, as a row with an unseen level has. */
ms_status ms_basis_entries(ms_task *task, const ms_basis *basis, size_t first, size_t count,
                           const ms_table *table, ms_rows rows, ms_arena *arena,
                           ms_entries *columns, ms_entries *others);

/* Returns the table's sparse column if `value` is just that, or else NULL. */
static inline const ms_sparse *ms_sparse_variable(ms_expr value, const ms_table *table)
{
    const bool is_variable = value.count == 1 && value.nodes->op == MS_OP_VARIABLE;
    return is_variable ? table->columns[value.nodes->index].sparse : NULL;
}
