/* Products with a matrix whose columns are separate arrays, as a table's are. BLAS would need a
 * contiguous copy, and would pack that again to multiply by a few vectors. The order of each sum
 * does not depend on what else is computed in the same call. */
#pragma once

#include "numeric/matrix.h"

/* products(j, k) = columns[j] . column k of `vectors`, for each of `products`' rows. */
void ms_columns_cross(const double *const *columns, ms_matrix vectors, ms_matrix products);

/* sum[i] += sum_j multipliers[j] columns[j][first + i], for i below `rows`. */
void ms_columns_combine(size_t count, const double *const *columns, const double *multipliers,
                        size_t first, size_t rows, double *sum);

/* y -= A x, reading only the columns where x is not 0. */
void ms_columns_subtract(ms_matrix a, const double *x, double *y);

/* sums[0] = sum w (x - pivot) and sums[1] = sum w (x - pivot)^2. */
void ms_column_shifted_moments(size_t rows, const double *column, const double *weights,
                               double pivot, double sums[2]);

/* Whether every value lies strictly between the bounds, which NaN does not. */
bool ms_column_is_between(size_t rows, const double *column, double lower, double upper);
