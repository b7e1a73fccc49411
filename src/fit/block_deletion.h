/* The residuals of a group of rows under a linear smoother that is fitted without them: for the
 * group's block H of the hat matrix and its residuals r, they are (I - H)^-1 r. */
#pragma once

#include "numeric/matrix.h"

/* The block of I - H is `identity` I - Z diag(filter_factors) Z'. */
typedef struct ms_hat_form {
    const double
        *filter_factors; /* NULL for all 1; none is negative where Z has more rows than columns */
    double identity;     /* 1; or 0, where Z has no more rows than columns */
    double min_pivot;    /* a smaller one means that the block is singular but for rounding */
} ms_hat_form;

/* Overwrites each column of `residuals`, by that column's form; with NaN where the block is not
 * positive definite. The rows of `z` and `residuals` are scaled by the roots of their weights. */
ms_status ms_delete_block(ms_task *task, ms_matrix z, const ms_hat_form *forms,
                          ms_matrix residuals);
