/* The gamma family, with variance mu^2/shape (McCullagh & Nelder 1989, chapter 8). A weight is a
 * precision: it multiplies its row's shape. */
#include "expr/kernels/kernels.h"
#include "likelihood/family.h"
#include "numeric/distributions.h"
#include "numeric/stirling.h"
#include "table/rows.h"

#include <float.h>
#include <math.h>

/* At the largest shape, the noise is 1e-10 of the mean. */
#define MIN_SHAPE 1e-8
#define MAX_SHAPE 1e20

/* Above this shape, a gamma variable is normal for the purposes of an interval. */
static const double NORMAL_SHAPE = 1e8;

static const char *check(double y, double weight)
{
    (void)weight;
    return y > 0 && isfinite(y) ? NULL : "positive";
}

static double starting_mean(double y, double weight)
{
    (void)weight;
    return y;
}

static double saturated_nll(double y, double weight, const double *noise)
{
    const double shape = weight * noise[0];
    return log(y) + 0.5 * (MS_LOG_TWO_PI - log(shape)) + ms_stirling_error(shape);
}

static void unit_deviances(const ms_observations *rows, double *deviances)
{
    for (size_t i = 0; i < rows->count; i++)
        deviances[i] = rows->y[i] / rows->mean[i];
    ms_kernels_map(MS_OP_LOG, rows->count, deviances, deviances);
    for (size_t i = 0; i < rows->count; i++)
        deviances[i] = 2 * rows->noise[0] * ((rows->y[i] / rows->mean[i] - 1) - deviances[i]);
}

static void variance(const ms_observations *rows, double *variances)
{
    for (size_t i = 0; i < rows->count; i++)
        variances[i] = rows->mean[i] * (rows->mean[i] / rows->noise[0]);
}

static double dispersion(const double *noise)
{
    return 1 / noise[0];
}

static double half_deviance(const ms_observations *rows, const double *weights)
{
    double sum = 0;
    for (size_t i = 0; i < rows->count; i++) {
        double ratio = rows->y[i] / rows->mean[i];
        sum += ms_weight(weights, i) * ((ratio - 1) - log(ratio));
    }
    return sum;
}

/* The inverse of the mean deviance is the estimate's limit as the shape grows. */
static void starting_noise(const ms_observations *rows, const double *weights, double *noise)
{
    noise[0] = (double)rows->count / fmax(2 * half_deviance(rows, weights), DBL_MIN);
}

static ms_noise_slopes noise_derivatives(const ms_observations *rows, const double *weights)
{
    double first = rows->noise[0] * half_deviance(rows, weights), second = 0;
    ms_stirling_slopes stirling = {0};
    for (size_t i = 0; i < rows->count; i++) {
        const double shape = ms_weight(weights, i) * rows->noise[0];
        if (i == 0 || weights)
            stirling = ms_stirling_derivatives(shape);
        first += shape * stirling.first;
        second += shape * shape * stirling.second;
    }
    return (ms_noise_slopes){{first - 0.5 * (double)rows->count}, {{first + second}}};
}

/* A small shape can underflow, and 0 is not a possible response. */
static double draw(const ms_response_distribution *of, ms_random *random)
{
    const double shape = of->weight * of->noise[0];
    return of->mean > 0 ? fmax(of->mean * ms_random_gamma(random, shape) / shape, DBL_MIN) : NAN;
}

/* The estimated mean is taken as a gamma variable too, so that the ratio of a new response to it
 * has an F distribution. The tail is thinned as t thins the normal's, for the shape's own error. */
static double quantile(const ms_response_distribution *of, double mean_variance, double probability)
{
    const double shape = of->weight * of->noise[0] / of->dispersion;
    const double mean_shape = of->mean * of->mean / mean_variance;
    const double deviate = ms_student_quantile(probability, 1 / of->inverse_dof);
    const double tail = ms_normal_cdf(-fabs(deviate));
    if (!(of->mean > 0))
        return NAN;
    if (shape > NORMAL_SHAPE)
        return of->mean * exp(deviate * sqrt(1 / shape + 1 / mean_shape));
    if (mean_shape > NORMAL_SHAPE)
        return of->mean * ms_gamma_quantile(deviate < 0 ? tail : 1 - tail, shape) / shape;
    const double beta = deviate < 0 ? ms_beta_quantile(tail, shape, mean_shape)
                                    : ms_beta_quantile(tail, mean_shape, shape);
    return of->mean * mean_shape / shape * (deviate < 0 ? beta / (1 - beta) : (1 - beta) / beta);
}

const ms_family ms_gamma = {
    .name = "gamma",
    .default_link = &ms_link_log,
    .convex_links = (const ms_link *const[]){&ms_link_log, &ms_link_inverse, NULL},
    .max_mean = INFINITY,
    .noise_count = 1,
    .noise = {{"shape", MIN_SHAPE, MAX_SHAPE, .neutral = 1, .limit = "an exact fit"}},
    .check = check,
    .starting_mean = starting_mean,
    .starting_noise = starting_noise,
    .noise_derivatives = noise_derivatives,
    .dispersion = dispersion,
    .unit_deviances = unit_deviances,
    .saturated_nll = saturated_nll,
    .variance = variance,
    .draw = draw,
    .quantile = quantile,
};
