/* The reduction of a design that is mostly one factor's dummies. Rotating each row into its level's
 * mean leaves it with no dummy, so the rows cost only what the other columns do. */
#pragma once

#include "design/basis.h"

typedef struct ms_by_level ms_by_level;

/* NULL where the basis is not of that kind. */
ms_status ms_by_level_new(ms_task *task, const ms_basis *basis, ms_arena *arena,
                          ms_by_level **made);

/* Makes `triangle` that of the weighted design and response. `weights` may be NULL. */
ms_status ms_by_level_reduce(const ms_by_level *by, ms_task *task, const ms_table *table,
                             ms_rows rows, const double *weights, const double *response,
                             ms_matrix triangle);
