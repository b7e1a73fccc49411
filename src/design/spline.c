/* Natural cubic splines by their values and second derivatives (Green & Silverman 1994, ch. 2). */
#include "design/spline.h"

static double relative_width(size_t count, const double *knots, size_t interval)
{
    return (knots[interval + 1] - knots[interval]) / (knots[count - 1] - knots[0]);
}

/* The equations are tridiagonal and diagonally dominant, so they need no pivoting. */
void ms_spline_interpolate(size_t count, const double *knots, const double *values,
                           double *curvatures)
{
    double upper[MS_MAX_SPLINE_KNOTS] = {0};
    curvatures[0] = curvatures[count - 1] = 0;
    for (size_t k = 1; k + 1 < count; k++) {
        const double left = relative_width(count, knots, k - 1);
        const double right = relative_width(count, knots, k);
        const double bend =
            (values[k + 1] - values[k]) / right - (values[k] - values[k - 1]) / left;
        const double pivot = 2 * (left + right) - left * upper[k - 1];
        upper[k] = right / pivot;
        curvatures[k] = (6 * bend - left * curvatures[k - 1]) / pivot;
    }
    for (size_t k = count - 1; k-- > 1;)
        curvatures[k] -= upper[k] * curvatures[k + 1];
}

bool ms_spline_same_knots(const ms_spline *a, const ms_spline *b)
{
    bool same = a->count == b->count;
    for (size_t k = 0; same && k < a->count; k++)
        same = a->knots[k] == b->knots[k];
    return same;
}

double ms_spline_end_slope(const ms_spline *spline, int end)
{
    const size_t k = end ? spline->count - 2 : 0;
    const double width = relative_width(spline->count, spline->knots, k);
    const double chord = (spline->values[k + 1] - spline->values[k]) / width;
    return chord + width / 6 * (end ? spline->curvatures[k] : -spline->curvatures[1]);
}

void ms_spline_locate(const ms_spline *spline, size_t count, const double *x,
                      unsigned char *intervals)
{
    for (size_t i = 0; i < count; i++) {
        size_t low = 0;
        for (size_t left = spline->count - 1; left > 1; left -= left / 2)
            low += spline->knots[low + left / 2] <= x[i] ? left / 2 : 0;
        intervals[i] = (unsigned char)low;
    }
}

void ms_spline_evaluate(const ms_spline *spline, size_t count, const double *x,
                        const unsigned char *intervals, double *out)
{
    const double *knots = spline->knots, *values = spline->values, *second = spline->curvatures;
    const size_t last = spline->count - 1;
    const double range = knots[last] - knots[0];
    for (size_t i = 0; i < count; i++) {
        if (x[i] < knots[0] || x[i] > knots[last]) {
            const size_t k = x[i] < knots[0] ? 0 : last;
            out[i] = values[k] + ms_spline_end_slope(spline, k > 0) * ((x[i] - knots[k]) / range);
            continue;
        }
        const size_t k = intervals[i];
        const double width = knots[k + 1] - knots[k], relative = width * (1 / range);
        const double b = (x[i] - knots[k]) / width, a = 1 - b;
        const double bend = (1 + a) * second[k] + (1 + b) * second[k + 1];
        out[i] = a * values[k] + b * values[k + 1] - a * b * relative * relative * (1.0 / 6) * bend;
    }
}
