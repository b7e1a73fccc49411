/* The cubic B-splines but the first, rotated by the Householder reflections that remove their
 * second derivatives at the two boundary knots. */
#include "design/natural_basis.h"

#include "numeric/sort.h"

#include <math.h>

enum { ORDER = 4, MAX_B_SPLINES = MS_MAX_SPLINE_KNOTS + ORDER - 2 };

/* A knot on the boundary would undo the boundary conditions, so it moves this share of the way to
 * the next one. */
static const double INWARD_STEP = 1.0 / 8;

/* The quantiles are of type 7 in Hyndman & Fan (1996). */
static void place_knots(size_t count, double *x, size_t df, double *knots)
{
    ms_sort_doubles(count, x);
    for (size_t k = 0; k <= df && count > 0; k++) {
        const size_t below = k * (count - 1) / df, rest = k * (count - 1) % df;
        knots[k] = x[below] + (rest ? (double)rest / (double)df * (x[below + 1] - x[below]) : 0);
    }
    const double low = knots[0];
    if (knots[df] == low) /* every column is then 0, and is dropped as collinear */
        knots[df] = low + fmax(fabs(low), 1);
    const double high = knots[df];
    size_t first = 1, last = df - 1;
    while (knots[first] == low)
        first++;
    for (size_t k = 1; k < first; k++)
        knots[k] += INWARD_STEP * (knots[first] - low);
    while (knots[last] == high)
        last--;
    for (size_t k = last + 1; k < df; k++)
        knots[k] -= INWARD_STEP * (high - knots[last]);
}

/* Evaluates, at `u`, a derivative of the cubic that a sum of B-splines is on one interval (de Boor
 * 2001, chapter X). `t` and `coefficients` start at the first B-spline that reaches it. */
static double de_boor(const double *t, const double *coefficients, int derivative, double u)
{
    double c[ORDER] = {coefficients[0], coefficients[1], coefficients[2], coefficients[3]};
    for (int level = 1; level < ORDER; level++)
        for (int i = ORDER - 1; i >= level; i--) {
            const double step = (c[i] - c[i - 1]) / (t[i + ORDER - level] - t[i]);
            c[i] = level <= derivative ? (ORDER - level) * step : c[i - 1] + (u - t[i]) * step;
        }
    return c[ORDER - 1];
}

/* A repeated knot has its limit from the left first, and that from the right last. */
static double at_knot(size_t df, const double *t, const double *coefficients, int derivative,
                      size_t k)
{
    const double *knots = t + ORDER - 1;
    size_t interval = k < df ? k : df - 1;
    while (interval > 0 && knots[interval] == knots[interval + 1])
        interval--;
    return de_boor(t + interval, coefficients + interval, derivative, knots[k]);
}

/* Applies the reflection whose vector is `v` from `first` on. */
static void reflect(size_t count, size_t first, const double *v, double *y)
{
    double product = 0;
    for (size_t i = first; i < count; i++)
        product += v[i] * y[i];
    for (size_t i = first; i < count; i++)
        y[i] -= product / v[first] * v[i];
}

/* Turns `v` into the vector that zeroes it below `first`, with LINPACK's choice of sign. */
static void make_reflection(size_t count, size_t first, double *v)
{
    double norm = 0;
    for (size_t i = first; i < count; i++)
        norm = hypot(norm, v[i]);
    norm = v[first] < 0 ? -norm : norm;
    for (size_t i = first; i < count; i++)
        v[i] /= norm;
    v[first] += 1;
}

ms_status ms_natural_basis(ms_task *task, size_t count, double *x, size_t df, ms_arena *arena,
                           ms_spline **splines)
{
    const size_t width = df + ORDER - 1;
    double *knots, t[MAX_B_SPLINES + ORDER] = {0};
    double left[MAX_B_SPLINES] = {0}, right[MAX_B_SPLINES] = {0};
    MS_ALLOC(task, arena, knots, df + 1);
    MS_ALLOC(task, arena, *splines, df);
    place_knots(count, x, df, knots);
    for (size_t i = ORDER; i < width + ORDER; i++)
        t[i] = i < width ? (knots[i - ORDER + 1] - knots[0]) / (knots[df] - knots[0]) : 1;
    for (size_t j = 1; j < width; j++) {
        double unit[MAX_B_SPLINES] = {0};
        unit[j] = 1;
        left[j] = at_knot(df, t, unit, 2, 0);
        right[j] = at_knot(df, t, unit, 2, df);
    }
    make_reflection(width, 1, left);
    reflect(width, 1, left, right);
    make_reflection(width, 2, right);
    for (size_t j = 0; j < df; j++) {
        double coefficients[MAX_B_SPLINES] = {0}, *values, *curvatures;
        MS_ALLOC(task, arena, values, df + 1);
        MS_ALLOC(task, arena, curvatures, df + 1);
        coefficients[j + ORDER - 1] = 1;
        reflect(width, 2, right, coefficients);
        reflect(width, 1, left, coefficients);
        for (size_t k = 0; k <= df; k++) {
            values[k] = at_knot(df, t, coefficients, 0, k);
            curvatures[k] = k > 0 && k < df ? at_knot(df, t, coefficients, 2, k) : 0;
        }
        (*splines)[j] = (ms_spline){df + 1, knots, values, curvatures};
    }
    return MODSEL_OK;
}
