/* Decompositions of large matrices, by the stages of LAPACK's drivers. A driver cannot be
 * interrupted, so these poll between its panels. Each sets `*done` unless LAPACK failed. */
#pragma once

#include "numeric/matrix.h"

/* Below this order a driver takes under a quarter of a second. */
enum { MS_STAGED_ORDER = 700 };

/* As ms_matrix_eigen(). */
ms_status ms_staged_eigen(ms_task *task, ms_matrix a, double *values, bool *done);

/* As ms_matrix_svd(). */
ms_status ms_staged_svd(ms_task *task, ms_matrix a, ms_matrix u, double *values, ms_matrix vt,
                        bool *done);

/* As ms_matrix_cholesky(), whose result is `*done`. */
ms_status ms_staged_cholesky(ms_task *task, ms_matrix a, bool *done);

/* The upper triangle of C = A A'. */
ms_status ms_staged_row_products(ms_task *task, ms_matrix a, ms_matrix c);
