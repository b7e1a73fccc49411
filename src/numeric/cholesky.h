/* Solves with, and updates, the upper triangular Cholesky factor R of a matrix A = R'R. */
#pragma once

#include "numeric/matrix.h"

/* Overwrites x with the solution of A x = b. */
void ms_cholesky_solve(ms_matrix r, double *x);

/* Extends A by a row and column. `column` holds the new entries above `diagonal`, and receives R's.
 * Returns the square of R's new diagonal entry. */
double ms_cholesky_append(ms_matrix r, double *column, double diagonal);

/* Deletes row and column `position` of A, and makes R triangular again by Givens rotations. These
 * are also applied to x, so that a solution of R'x = b stays one. `cosines` and `sines` are
 * workspace of one value a column. */
void ms_cholesky_delete(ms_matrix r, size_t position, double *x, double *cosines, double *sines);
