/* Arithmetic on WIDTH doubles at once, in the compiler's vector extension. */
#include "numeric/distributions.h"
#include "numeric/voigt.h"

#include <math.h>
#include <string.h>

typedef double vector __attribute__((vector_size(WIDTH * sizeof(double))));
typedef double pair __attribute__((vector_size(2 * sizeof(double))));
typedef __typeof__((vector){0} < (vector){0}) lane_mask;

static inline vector load(const double *from)
{
    vector x;
    memcpy(&x, from, sizeof x);
    return x;
}

static inline void store(double *to, vector x)
{
    memcpy(to, &x, sizeof x);
}

static inline vector splat(double x)
{
    return x - (vector){0};
}

static inline vector blend(lane_mask mask, vector yes, vector no)
{
    return (vector)((mask & (lane_mask)yes) | (~mask & (lane_mask)no));
}

static inline vector keep_if(lane_mask mask, vector x)
{
    return (vector)(mask & (lane_mask)x);
}

static inline vector magnitude(vector x)
{
    return (vector)((lane_mask)x & ~(lane_mask)splat(-0.0));
}

/* Returns 0, or NaN where x is NaN. Adding it to a comparison propagates missing values. */
static inline vector nan_or_zero(vector x)
{
    return keep_if(~(magnitude(x) >= 0), x);
}

static inline vector indicator(lane_mask mask, vector a, vector b)
{
    return keep_if(mask, splat(1)) + nan_or_zero(a) + nan_or_zero(b);
}

static inline vector signum(vector x)
{
    return keep_if(x > 0, splat(1)) - keep_if(x < 0, splat(1)) + nan_or_zero(x);
}

/* In the chain rule, zero times infinity is taken as zero: sqrt(a*x) does not depend on a at x = 0,
 * nor does 1/(1 + exp(a*x)) once exp() has overflowed. */
static inline vector chain_product(vector x, vector y)
{
    return keep_if((x != 0) & (y != 0), x * y);
}

static inline vector each_lane(double (*function)(double), vector x)
{
    for (int lane = 0; lane < WIDTH; lane++)
        x[lane] = function(x[lane]);
    return x;
}

static inline vector each_lane_of_two(double (*function)(double, double), vector x, vector y)
{
    for (int lane = 0; lane < WIDTH; lane++)
        x[lane] = function(x[lane], y[lane]);
    return x;
}

static inline double sum_lanes(vector x)
{
    pair halves = NARROW(x);
    return halves[0] + halves[1];
}
