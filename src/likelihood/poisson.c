/* The Poisson family. A weight multiplies its row's log-likelihood, as an exposure does. */
#include "expr/kernels/kernels.h"
#include "likelihood/counts.h"
#include "numeric/distributions.h"

#include <math.h>
#include <string.h>

static void unit_deviances(const ms_observations *rows, double *deviances)
{
    const double *y = rows->y, *mean = rows->mean;
    /* A count of 0 needs only some finite logarithm, and zeros are too common to branch on. */
    for (size_t i = 0; i < rows->count; i++) {
        double shift = y[i] == 0 ? 1 : 0;
        deviances[i] = (y[i] + shift) / (mean[i] + shift);
    }
    ms_kernels_map(MS_OP_LOG, rows->count, deviances, deviances);
    for (size_t i = 0; i < rows->count; i++)
        deviances[i] = 2 * (y[i] * deviances[i] - (y[i] - mean[i])) + (mean[i] >= 0 ? 0 : NAN);
}

static double saturated_nll(double y, double weight, const double *noise)
{
    (void)noise;
    return weight * ms_count_saturated_nll(y);
}

static void variance(const ms_observations *rows, double *variances)
{
    memmove(variances, rows->mean, rows->count * sizeof *variances);
}

static double draw(const ms_response_distribution *of, ms_random *random)
{
    const double mean = of->mean * of->weight, mode = floor(mean);
    if (!(mean > 0))
        return mean == 0 ? 0 : NAN;
    if (mean > MS_NORMAL_COUNT_VARIANCE)
        return round(mean + sqrt(mean) * ms_random_normal(random)) / of->weight;
    double at_mode = exp(mode * log(mean) - mean - ms_log_gamma(mode + 1));
    return ms_count_draw(random, mode, at_mode, mean, 0) / of->weight;
}

static double quantile(const ms_response_distribution *of, double mean_variance, double probability)
{
    return ms_count_quantile(probability, of->mean, mean_variance);
}

const ms_family ms_poisson = {
    .name = "poisson",
    .default_link = &ms_link_log,
    .canonical_link = &ms_link_log,
    .convex_links = (const ms_link *const[]){&ms_link_log, &ms_link_identity, NULL},
    .is_discrete = true,
    .max_mean = INFINITY,
    .check = ms_count_check,
    .starting_mean = ms_count_starting_mean,
    .unit_deviances = unit_deviances,
    .saturated_nll = saturated_nll,
    .variance = variance,
    .draw = draw,
    .quantile = quantile,
};
