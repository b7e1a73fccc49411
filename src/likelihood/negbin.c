/* The negative binomial family, with variance mu + mu^2/theta (Venables & Ripley 2002, section
 * 7.4). A weight multiplies its row's log-likelihood, as an exposure does. */
#include "expr/kernels/kernels.h"
#include "likelihood/counts.h"
#include "numeric/stirling.h"
#include "table/rows.h"

#include <math.h>

/* At the largest theta, the family is the Poisson to rounding for counts of up to millions. */
#define MIN_THETA 1e-8
#define MAX_THETA 1e15

enum { CACHED_COUNTS = 256 }; /* Most counts repeat, and so do their gamma functions. */

/* This form does not cancel as theta grows, as the difference of ln Gamma does (Loader 2000). */
static double saturated_nll(double y, double weight, const double *noise)
{
    const double theta = noise[0];
    if (y == 0)
        return 0;
    return weight * (ms_count_saturated_nll(y) + 0.5 * log1p(y / theta) + ms_stirling_error(theta) -
                     ms_stirling_error(theta + y));
}

static void unit_deviances(const ms_observations *rows, double *deviances)
{
    const double *y = rows->y, *mean = rows->mean, theta = rows->noise[0];
    double logs[MS_LIKELIHOOD_BLOCK] = {0};
    for (size_t i = 0; i < rows->count; i++) {
        deviances[i] = y[i] == 0 ? 1 : y[i] / mean[i];
        logs[i] = (y[i] - mean[i]) / (mean[i] + theta);
    }
    ms_kernels_map(MS_OP_LOG, rows->count, deviances, deviances);
    ms_kernels_map(MS_OP_LOG1P, rows->count, logs, logs);
    for (size_t i = 0; i < rows->count; i++)
        deviances[i] =
            2 * (y[i] * deviances[i] - (y[i] + theta) * logs[i]) + (mean[i] >= 0 ? 0 : NAN);
}

static void variance(const ms_observations *rows, double *variances)
{
    for (size_t i = 0; i < rows->count; i++)
        variances[i] = rows->mean[i] * (1 + rows->mean[i] / rows->noise[0]);
}

/* The excess is the score for 1/theta at the Poisson, so without one that limit is the optimum. */
static void starting_noise(const ms_observations *rows, const double *weights, double *noise)
{
    double squares = 0, excess = 0;
    for (size_t i = 0; i < rows->count; i++) {
        double error = rows->y[i] - rows->mean[i];
        squares += ms_weight(weights, i) * rows->mean[i] * rows->mean[i];
        excess += ms_weight(weights, i) * (error * error - rows->y[i]);
    }
    noise[0] = excess > 0 ? squares / excess : MAX_THETA;
}

/* The digamma functions are written by way of Stirling's error, so that nothing cancels but
 * ln(1 + u) - u. */
static ms_noise_slopes noise_derivatives(const ms_observations *rows, const double *weights)
{
    const double theta = rows->noise[0];
    const ms_stirling_slopes at_zero = ms_stirling_derivatives(theta);
    ms_stirling_slopes cache[CACHED_COUNTS] = {0};
    double first = 0, second = 0, ratios[MS_LIKELIHOOD_BLOCK], logs[MS_LIKELIHOOD_BLOCK];
    for (size_t start = 0; start < rows->count; start += MS_LIKELIHOOD_BLOCK) {
        const size_t count = ms_min_size(rows->count - start, MS_LIKELIHOOD_BLOCK);
        const double *y = rows->y + start, *mean = rows->mean + start;
        for (size_t i = 0; i < count; i++)
            ratios[i] = (y[i] - mean[i]) / (theta + mean[i]);
        ms_kernels_map(MS_OP_LOG1P, count, ratios, logs);
        for (size_t i = 0; i < count; i++) {
            ms_stirling_slopes own = {0}, *at = &own;
            if (y[i] < CACHED_COUNTS && y[i] == (int)y[i])
                at = &cache[(int)y[i]];
            if (at->second == 0)
                *at = ms_stirling_derivatives(theta + y[i]);
            const double weight = ms_weight(weights, start + i), inverse = 1 / (theta + y[i]);
            const double half = y[i] * inverse * (0.5 / theta);
            first += weight * (logs[i] - ratios[i] + half + (at->first - at_zero.first));
            second += weight * (ratios[i] * ratios[i] * inverse - half * (1 / theta + inverse) +
                                (at->second - at_zero.second));
        }
    }
    return (ms_noise_slopes){{-theta * first}, {{-theta * (first + theta * second)}}};
}

static double draw(const ms_response_distribution *of, ms_random *random)
{
    const double mean = of->mean * of->weight, theta = of->noise[0] * of->weight;
    if (!(mean > 0))
        return mean == 0 ? 0 : NAN;
    if (mean * (1 + mean / theta) > MS_NORMAL_COUNT_VARIANCE)
        return ms_count_quantile(ms_random_uniform(random), mean, mean * mean / theta) / of->weight;
    const double ratio = mean / (mean + theta), mode = floor(fmax(mean - mean / theta, 0));
    double deviance;
    unit_deviances(&(ms_observations){1, &mode, &mean, &theta}, &deviance);
    double at_mode = exp(-deviance / 2 - saturated_nll(mode, 1, &theta));
    return ms_count_draw(random, mode, at_mode, theta * ratio, -ratio) / of->weight;
}

/* The variances of the gamma mixing distribution and of the estimated mean are pooled. */
static double quantile(const ms_response_distribution *of, double mean_variance, double probability)
{
    double mixing = (of->mean * of->mean + mean_variance) / of->noise[0];
    return ms_count_quantile(probability, of->mean, mean_variance + mixing);
}

const ms_family ms_negbin = {
    .name = "negbin",
    .default_link = &ms_link_log,
    .convex_links = (const ms_link *const[]){&ms_link_log, NULL},
    .is_discrete = true,
    .max_mean = INFINITY,
    .noise_count = 1,
    .noise = {{"theta", MIN_THETA, MAX_THETA, .neutral = MAX_THETA, .limit = "the Poisson"}},
    .check = ms_count_check,
    .starting_mean = ms_count_starting_mean,
    .starting_noise = starting_noise,
    .noise_derivatives = noise_derivatives,
    .unit_deviances = unit_deviances,
    .saturated_nll = saturated_nll,
    .variance = variance,
    .draw = draw,
    .quantile = quantile,
};
