/* One smooth term: a natural cubic spline whose penalty is its integrated squared second
 * derivative. Its columns are those of Demmler & Reinsch (1975): centred and orthonormal on the
 * training rows, with a diagonal penalty. The first is the straight line. */
#pragma once

#include "design/spline.h"
#include "fit/smooth/bands.h"

typedef struct ms_smooth {
    size_t term;
    size_t knot_count; /* one more than its columns */
    const double *knots;
    size_t first_spline;     /* among the columns of the bands */
    size_t first_column;     /* among those of the model */
    ms_matrix transform;     /* the coefficients of the B-splines, for each column */
    const double *roughness; /* of each column after the first, ascending from 1 */
} ms_smooth;

/* Puts up to `wanted` knots at quantiles of the distinct values of `x`, which must be finite.
 * `*distinct` gets the number of those, or some lower bound on it that is over `wanted`. */
ms_status ms_smooth_place_knots(ms_task *task, size_t rows, const double *x, size_t wanted,
                                ms_arena *arena, ms_smooth *smooth, size_t *distinct);

/* Appends the B-splines to `bands`, and finds the columns. There must be three knots or more. */
ms_status ms_smooth_build(ms_task *task, const double *x, ms_arena *arena, ms_bands *bands,
                          ms_smooth *smooth);

/* Makes the spline that one column is. It points to `knots`, a lasting copy of the smooth's. */
ms_status ms_smooth_column(ms_task *task, const ms_smooth *smooth, size_t column,
                           const double *knots, ms_arena *arena, ms_spline *spline);
