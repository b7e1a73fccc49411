/* The centred Gram matrix and the means: the sufficient statistics of least squares. Those of a
 * training set are the sum of its folds', so one pass over the rows serves every fold. */
#pragma once

#include "design/design.h"

/* A sum of squares found by subtraction keeps about six digits at this fraction of its terms. */
#define MS_MIN_RELATIVE_REMAINDER 1e-10

/* The moments of the design's columns, followed by the response. */
typedef struct ms_moments {
    double weight;
    double *means;
    ms_matrix products; /* the upper triangle of sum w (x - mean)(x - mean)' */
} ms_moments;

/* Allocates the moments of an empty set of rows. */
ms_status ms_moments_new(ms_task *task, size_t column_count, ms_arena *arena, ms_moments *moments);

/* Computes the moments of each of `count` sets of rows, in one pass over a stored design. `weights`
 * may be NULL. */
ms_status ms_design_gram(ms_task *task, const ms_design *design, const double *y,
                         const double *weights, size_t count, const ms_rows *sets, ms_arena *arena,
                         ms_moments *moments);

void ms_moments_add(ms_moments *sum, const ms_moments *other);

/* Returns sum w (y - intercept - x'b)^2, where b is `values` at the ascending `columns` and 0
 * elsewhere. Returns NaN after severe cancellation, as with large coefficients of collinear
 * columns. `work` holds one more value than the design has columns. */
double ms_moments_squared_error(const ms_moments *moments, double intercept, size_t count,
                                const uint32_t *columns, const double *values, double *work);
