/* The singular value decomposition, truncated to the numerical rank. */
#pragma once

#include "numeric/matrix.h"

typedef struct ms_svd {
    size_t rank;
    ms_matrix u;
    double *values;
    ms_matrix vt;
} ms_svd;

/* Destroys A, which is a matrix of `rows` rows or its R factor. As in a pseudo-inverse, a singular
 * value counts as 0 if it is within rounding error of 0 relative to `norm` or to the largest. */
ms_status ms_svd_truncated(ms_task *task, ms_matrix a, size_t rows, double norm, size_t max_rank,
                           ms_arena *arena, ms_svd *svd);
