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

/* These overwrite the upper triangle of a nonsingular R with that of R^-1, and of A^-1. */
void ms_triangle_invert(ms_matrix r);
void ms_cholesky_invert(ms_matrix r);

/* Factors a positive semidefinite A, given by its upper triangle, without pivoting. A column whose
 * squared pivot is at most `tolerance` times its diagonal entry is marked as `dependent`. It keeps
 * its coordinates above the diagonal, and its row of R is that of the identity. */
ms_status ms_cholesky_semidefinite(ms_task *task, ms_matrix a, double tolerance, bool *dependent);
