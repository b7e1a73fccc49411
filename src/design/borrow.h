/* A stored design that borrows the table's own columns where it can, and holds the others. */
#pragma once

#include "design/design.h"

/* Makes the design of the basis's columns other than its intercept, followed by a column of ones.
 * If there is an intercept, a column with a large mean is shifted to avoid cancellation, and
 * `shifts` receives what was subtracted. Stops with `*error` set at a value that is not finite. */
ms_status ms_design_borrow(ms_task *task, const ms_basis *basis, const ms_table *table,
                           ms_rows rows, ms_arena *arena, ms_design *design, double *shifts,
                           const char **error);

/* Subtracts the first value from all if it is large relative to their spread. Returns it, or 0. */
double ms_shift_if_large(size_t count, double *values);

static inline bool ms_basis_has_intercept(const ms_basis *basis)
{
    return basis->count > 0 && basis->columns[0].term == SIZE_MAX;
}
