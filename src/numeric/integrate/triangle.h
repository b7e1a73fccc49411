/* The Cholesky factor of a cross-product matrix, updated by QR from blocks of rows, which avoids
 * squaring the condition number. */
#pragma once

#include "numeric/matrix.h"

/* Updates upper triangular R, whose diagonal is and stays non-negative, so that R'R grows by B'B.
 * Destroys B, which has at most MS_MAX_DIMENSIONS + 1 columns. */
void ms_root_absorb(ms_matrix r, ms_matrix block);

/* Absorbs R, whose last column is a response, into a diagonal factor whose squares are `pivots`, by
 * Givens rotations without square roots (Gentleman 1973). Returns the residual sum of squares.
 * `work` is as large as R. */
double ms_root_absorb_diagonal(ms_matrix r, double *pivots, ms_matrix work);

/* The sum of the logarithms of the first `count` diagonal entries. */
double ms_root_log_determinant(ms_matrix r, size_t count);

static inline double *ms_matrix_at(ms_matrix matrix, size_t row, size_t column)
{
    return ms_matrix_column(matrix, column) + row;
}
