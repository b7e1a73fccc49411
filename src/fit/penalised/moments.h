/* All that least squares needs to know of some rows. The moments of a training set are the sum of
 * its folds', so one pass over the rows serves every fold, at every level of nesting. */
#pragma once

#include "fit/penalised/design.h"

/* A sum of squares that is found as a difference has about six digits left where it is this share
 * of its terms. */
#define MS_LEAST_REMAINDER 1e-10

/* Of the design's columns, and then its response. */
typedef struct ms_moments {
    double weight;
    double *means;
    ms_matrix products; /* the upper triangle of sum w (x - mean)(x - mean)' */
} ms_moments;

/* Of no rows. */
ms_status ms_moments_new(ms_task *task, const ms_regression *design, ms_arena *arena,
                         ms_moments *moments);

/* The moments of each of `count` sets of rows, in one pass over the design. */
ms_status ms_moments_measure(ms_task *task, const ms_regression *design, size_t count,
                             const ms_rows *sets, ms_arena *arena, ms_moments *moments);

void ms_moments_add(ms_moments *sum, const ms_moments *other);

/* sum w (y - intercept - x'b)^2, where b is `values` at the ascending `columns` and 0 elsewhere;
 * NaN where too much cancels, as it does for large coefficients of collinear columns.
 * `work` has room for one more value than the design has columns. */
double ms_moments_squared_error(const ms_moments *moments, double intercept, size_t count,
                                const uint32_t *columns, const double *values, double *work);
