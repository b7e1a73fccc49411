/* Cholesky's method for the Gram matrix of a design whose dummies are collinear, as those of nested
 * factors and of interactions with empty cells are. A Gram matrix cannot tell exact dependence from
 * near dependence, but dummies depend on each other by whole multiples, which the rows can confirm.
 */
#pragma once

#include "design/design.h"

/* Overwrites the upper triangle of X'WX with its Cholesky factor, in which each `dependent` column
 * is replaced by a unit vector and has its coordinates below the diagonal. Clears `*exact`, and
 * stops, at a column that is nearly dependent but is not confirmed to be so. */
ms_status ms_factor_independent(ms_task *task, const ms_design *design, const double *weights,
                                ms_matrix r, bool *dependent, bool *exact);

/* Turns that factor, followed by a column Q'y, into the echelon form that QR would have left. */
void ms_restore_dependent(ms_matrix a, const bool *dependent);
