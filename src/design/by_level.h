/* QR reduction of a design that consists mostly of one factor's dummies. Centring each row within
 * its level eliminates the dummies, so that a row costs only as much as its other columns. */
#pragma once

#include "design/basis.h"

typedef struct ms_by_level ms_by_level;

/* Sets `*reducer` to NULL for any other kind of basis. */
ms_status ms_by_level_new(ms_task *task, const ms_basis *basis, ms_arena *arena,
                          ms_by_level **reducer);

/* Computes the R factor of the weighted design and response. `weights` may be NULL. */
ms_status ms_by_level_reduce(const ms_by_level *by, ms_task *task, const ms_table *table,
                             ms_rows rows, const double *weights, const double *response,
                             ms_matrix triangle);
