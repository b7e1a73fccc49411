/* A natural cubic spline as plain data: cubic between its knots, and linear beyond them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MS_MAX_SPLINE_KNOTS = 201 };

typedef struct ms_spline {
    size_t count; /* at least 2 */
    /* Ascending. An inner knot may be repeated, where the spline is less smooth: its first copy
     * then has the limits from the left, and its last those from the right. */
    const double *knots;
    const double *values; /* at the knots */
    /* The second derivatives at the knots, with the range of the knots as the unit of length, so
     * that no choice of units overflows them. The first and last are 0. */
    const double *curvatures;
} ms_spline;

/* Finds the `curvatures` of the natural spline through `values`, at distinct knots. */
void ms_spline_interpolate(size_t count, const double *knots, const double *values,
                           double *curvatures);

bool ms_spline_same_knots(const ms_spline *a, const ms_spline *b);

/* Returns the slope at the first knot (`end` 0) or the last (1), in the unit of `curvatures`. */
double ms_spline_end_slope(const ms_spline *spline, int end);

/* Finds the interval of knots in which each value lies, or the nearest one. Splines with the same
 * knots share the result. */
void ms_spline_locate(const ms_spline *spline, size_t count, const double *x,
                      unsigned char *intervals);

/* A value that is not finite gives one that is not. */
void ms_spline_evaluate(const ms_spline *spline, size_t count, const double *x,
                        const unsigned char *intervals, double *out);
