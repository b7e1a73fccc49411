/* QR with column pivoting by modified Gram-Schmidt, whose R is as accurate as Householder's
 * (Björck 1967). */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Each column has `rows` values and then `rows` zeros, which receive its entries of R. Permutes
 * `columns` and `order` alike, and returns the number of pivots above `tolerance`. */
size_t ms_pivoted_qr(size_t rows, size_t count, double **columns, uint32_t *order, double tolerance,
                     double (*dot)(size_t, const double *, const double *));
