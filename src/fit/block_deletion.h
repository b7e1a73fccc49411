/* Computes the residuals of a group of rows under a linear smoother fitted without them. For the
 * group's block H of the hat matrix and its ordinary residuals r, they are (I - H)^-1 r. */
#pragma once

#include "numeric/matrix.h"

/* The block of I - H is `identity` I - Z diag(filter_factors) Z'. */
typedef struct ms_hat_form {
    /* NULL means all 1. None may be negative if Z has more rows than columns. */
    const double *filter_factors;
    double identity;  /* 1; or 0, where Z has no more rows than columns */
    double min_pivot; /* a smaller one means that the block is singular but for rounding */
} ms_hat_form;

/* Overwrites each column of `residuals`, using the matching entry of `forms`, or with NaN if that
 * block is not positive definite. Rows of `z` and `residuals` are scaled by the roots of
 * weights. */
ms_status ms_delete_block(ms_task *task, ms_matrix z, const ms_hat_form *forms,
                          ms_matrix residuals);
