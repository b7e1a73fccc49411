#include "score/bayes/axis.h"

#include "numeric/distributions.h"

#include <math.h>

/* A smaller prior mass between the bounds is lost to rounding in its distribution function. */
static const double MIN_MASS = 1e-9;
/* Distances from a bound stay within these, so that their squares and cubes are representable. */
static const double MIN_DISTANCE = 1e-100;
static const double MAX_DISTANCE = 1e100;
/* The closest approach to a bound is a relative gap that keeps six digits. In a narrow interval it
 * is cut to a fraction of the width, but stays well above the bound's rounding error. */
static const double BOUND_MARGIN = 1e-10, WIDTH_MARGIN = 1e-6, ROUNDING_MARGIN = 1e-14;
static const double MIN_LOGIT_RANGE = 4; /* Logits within this cover 96% of an interval. */

static bool is_flat(ms_prior prior)
{
    return prior.kind == MS_PRIOR_UNIFORM || prior.kind == MS_PRIOR_LOGUNIFORM;
}

/* For a flat prior, the integral of its density up to a constant. */
static double cdf(ms_prior prior, double x)
{
    switch (prior.kind) {
    case MS_PRIOR_NORMAL:
        return ms_normal_cdf((x - prior.first) / prior.second);
    case MS_PRIOR_CAUCHY:
        return atan2(prior.second, prior.first - x) / MS_PI;
    case MS_PRIOR_GAMMA:
        return ms_gamma_cdf(x * prior.second, prior.first);
    case MS_PRIOR_INVGAMMA:
        return x > 0 ? 1 - ms_gamma_cdf(prior.second / x, prior.first) : 0;
    case MS_PRIOR_BETA:
        return ms_beta_cdf(x, prior.first, prior.second);
    case MS_PRIOR_LOGUNIFORM:
        return log(x);
    default:
        return x;
    }
}

static double inverse_cdf(ms_prior prior, double p)
{
    switch (prior.kind) {
    case MS_PRIOR_NORMAL:
        return prior.first + prior.second * ms_normal_quantile(p);
    case MS_PRIOR_CAUCHY:
        return prior.first - prior.second / tan(MS_PI * p);
    case MS_PRIOR_GAMMA:
        return ms_gamma_quantile(p, prior.first) / prior.second;
    case MS_PRIOR_INVGAMMA:
        return prior.second / ms_gamma_quantile(1 - p, prior.first);
    case MS_PRIOR_BETA:
        return ms_beta_quantile(p, prior.first, prior.second);
    case MS_PRIOR_LOGUNIFORM:
        return exp(p);
    default:
        return p;
    }
}

static double log_constant(ms_prior prior)
{
    double a = prior.first;
    double b = prior.second;
    switch (prior.kind) {
    case MS_PRIOR_NORMAL:
        return -log(b) - MS_LOG_TWO_PI / 2;
    case MS_PRIOR_CAUCHY:
        return -log(MS_PI * b);
    case MS_PRIOR_GAMMA:
    case MS_PRIOR_INVGAMMA:
        return a * log(b) - ms_log_gamma(a);
    case MS_PRIOR_BETA:
        return ms_log_gamma(a + b) - ms_log_gamma(a) - ms_log_gamma(b);
    default:
        return 0;
    }
}

static double log_min_distance(double bound, double width)
{
    double distance = fmin(BOUND_MARGIN * fabs(bound), isfinite(width) ? WIDTH_MARGIN * width : 0);
    return log(fmax(fmax(distance, ROUNDING_MARGIN * fabs(bound)), MIN_DISTANCE));
}

static void set_limits(ms_axis *axis)
{
    double width = axis->upper - axis->lower;
    if (isfinite(width)) {
        axis->min_coordinate =
            fmin(log_min_distance(axis->lower, width) - log(width), -MIN_LOGIT_RANGE);
        axis->max_coordinate =
            fmax(log(width) - log_min_distance(axis->upper, width), MIN_LOGIT_RANGE);
    } else if (isfinite(axis->lower) || isfinite(axis->upper)) {
        axis->min_coordinate =
            log_min_distance(isfinite(axis->lower) ? axis->lower : axis->upper, width);
        axis->max_coordinate = log(MAX_DISTANCE);
    } else {
        axis->min_coordinate = -MAX_DISTANCE;
        axis->max_coordinate = MAX_DISTANCE;
    }
}

bool ms_axis_make(const ms_declaration *declaration, ms_prior_kind flat, ms_axis *axis)
{
    ms_prior prior = declaration->prior;
    *axis = (ms_axis){.lower = declaration->lower, .upper = declaration->upper};
    if (is_flat(prior)) {
        axis->lower = fmax(axis->lower, prior.first);
        axis->upper = fmin(axis->upper, prior.second);
    }
    if (prior.kind == MS_PRIOR_NONE)
        prior.kind = flat;
    if (prior.kind == MS_PRIOR_GAMMA || prior.kind == MS_PRIOR_INVGAMMA ||
        prior.kind == MS_PRIOR_BETA || prior.kind == MS_PRIOR_LOGUNIFORM)
        axis->lower = axis->lower > 0 ? axis->lower : 0;
    if (prior.kind == MS_PRIOR_BETA)
        axis->upper = fmin(axis->upper, 1);
    axis->prior = prior;
    if (!(axis->lower < axis->upper))
        return false;
    axis->below = cdf(prior, axis->lower);
    axis->mass = cdf(prior, axis->upper) - axis->below;
    axis->proper = isfinite(axis->mass);
    axis->log_constant = axis->proper ? log_constant(prior) - log(axis->mass) : 0;
    set_limits(axis);
    return axis->mass > (is_flat(prior) ? 0 : MIN_MASS);
}

/* A value, with the logarithms of its distances from the bounds and of the Jacobian. These stay
 * exact where the value itself is rounded or clamped. */
typedef struct transformed {
    double value;
    double log_from_lower;
    double log_to_upper;
    double log_jacobian;
} transformed;

static transformed transform(const ms_axis *axis, double u)
{
    double clamped = u < axis->min_coordinate   ? axis->min_coordinate
                     : u > axis->max_coordinate ? axis->max_coordinate
                                                : u;
    double width = axis->upper - axis->lower;
    if (isfinite(width)) {
        double odds = exp(-fabs(clamped));
        double gap = width * odds / (1 + odds);
        double log_total = log1p(odds);
        double log_far = log(width) - log_total;
        double log_near = log_far - fabs(u);
        return u < 0 ? (transformed){axis->lower + gap, log_near, log_far, log_near - log_total}
                     : (transformed){axis->upper - gap, log_far, log_near, log_near - log_total};
    }
    if (isfinite(axis->lower))
        return (transformed){axis->lower + exp(clamped), u, INFINITY, u};
    if (isfinite(axis->upper))
        return (transformed){axis->upper - exp(clamped), INFINITY, u, u};
    return (transformed){u, INFINITY, INFINITY, 0};
}

/* The log prior density of the untransformed parameter, without its normalising constant. */
static double log_kernel(const ms_axis *axis, transformed at)
{
    double a = axis->prior.first;
    double b = axis->prior.second;
    double x = at.value;
    if (axis->prior.kind == MS_PRIOR_UNIFORM)
        return 0;
    if (axis->prior.kind == MS_PRIOR_NORMAL)
        return -0.5 * ((x - a) / b) * ((x - a) / b);
    if (axis->prior.kind == MS_PRIOR_CAUCHY)
        return -log1p(((x - a) / b) * ((x - a) / b));
    double log_x = axis->lower == 0 || x > MAX_DISTANCE / 2 ? at.log_from_lower : log(x);
    switch (axis->prior.kind) {
    case MS_PRIOR_GAMMA:
        return (a - 1) * log_x - b * x;
    case MS_PRIOR_INVGAMMA:
        return -(a + 1) * log_x - b / x;
    case MS_PRIOR_BETA:
        return (a - 1) * log_x + (b - 1) * (axis->upper == 1 ? at.log_to_upper : log1p(-x));
    default:
        return -log_x;
    }
}

ms_axis_point ms_axis_at(const ms_axis *axis, double coordinate)
{
    transformed at = transform(axis, coordinate);
    double log_density = axis->log_constant + log_kernel(axis, at) + at.log_jacobian;
    /* Past the limit the value is clamped, so the kernel would not offset the Jacobian. */
    bool too_large = !isfinite(axis->upper - axis->lower) && coordinate > axis->max_coordinate &&
                     axis->prior.kind != MS_PRIOR_INVGAMMA;
    bool too_small = axis->prior.kind == MS_PRIOR_INVGAMMA && axis->lower == 0 &&
                     coordinate < axis->min_coordinate;
    return (ms_axis_point){at.value, too_large || too_small ? -INFINITY : log_density};
}

double ms_axes_values(const ms_axis *axes, size_t count, const double *point, double *values)
{
    double log_prior = 0;
    for (size_t j = 0; j < count; j++) {
        ms_axis_point at = ms_axis_at(&axes[j], point[j]);
        values[j] = at.value;
        log_prior += at.log_density;
    }
    return log_prior;
}

double ms_axis_coordinate(const ms_axis *axis, double value)
{
    double log_from_lower = log(fmax(value - axis->lower, 0));
    double log_to_upper = log(fmax(axis->upper - value, 0));
    double u = isfinite(axis->upper - axis->lower) ? log_from_lower - log_to_upper
               : isfinite(axis->lower)             ? log_from_lower
               : isfinite(axis->upper)             ? log_to_upper
                                                   : value;
    return fmin(fmax(u, axis->min_coordinate), axis->max_coordinate);
}

double ms_axis_quantile(const ms_axis *axis, double probability)
{
    if (!isfinite(axis->lower) && isfinite(axis->upper))
        probability = 1 - probability;
    return ms_axis_coordinate(axis,
                              inverse_cdf(axis->prior, axis->below + probability * axis->mass));
}

/* The derivatives of the log kernel with respect to the untransformed parameter. */
static ms_prior_derivatives kernel_derivatives(ms_prior prior, double x)
{
    double a = prior.first;
    double b = prior.second;
    switch (prior.kind) {
    case MS_PRIOR_NORMAL:
        return (ms_prior_derivatives){1, (a - x) / (b * b), 1 / (b * b)};
    case MS_PRIOR_CAUCHY: {
        double weight = 2 / (b * b + (x - a) * (x - a));
        return (ms_prior_derivatives){1, weight * (a - x), weight};
    }
    case MS_PRIOR_GAMMA:
        return (ms_prior_derivatives){1, (a - 1) / x - b, fmax(a - 1, 0) / (x * x)};
    case MS_PRIOR_INVGAMMA:
        return (ms_prior_derivatives){1, (b / x - a - 1) / x, fmax(b / x - 1, 0) / (x * x)};
    case MS_PRIOR_BETA:
        return (ms_prior_derivatives){1, (a - 1) / x - (b - 1) / (1 - x),
                                      fmax(a - 1, 0) / (x * x) +
                                          fmax(b - 1, 0) / ((1 - x) * (1 - x))};
    case MS_PRIOR_LOGUNIFORM:
        return (ms_prior_derivatives){1, -1 / x, 0};
    default:
        return (ms_prior_derivatives){1, 0, 0};
    }
}

ms_prior_derivatives ms_axis_derivatives(const ms_axis *axis, double coordinate)
{
    transformed at = transform(axis, coordinate);
    ms_prior_derivatives prior = kernel_derivatives(axis->prior, at.value);
    if (!isfinite(axis->lower) && !isfinite(axis->upper))
        return prior;
    double jacobian = isfinite(axis->lower) ? exp(at.log_jacobian) : -exp(at.log_jacobian);
    double log_jacobian_gradient = isfinite(axis->upper - axis->lower) ? -tanh(coordinate / 2) : 1;
    /* At a mode next to a bound, the log Jacobian contributes a curvature of 1. */
    return (ms_prior_derivatives){jacobian, prior.gradient * jacobian + log_jacobian_gradient,
                                  prior.curvature * jacobian * jacobian +
                                      (1 + log_jacobian_gradient * log_jacobian_gradient) / 2};
}
