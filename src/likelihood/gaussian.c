/* The Gaussian family, whose weights are precisions. */
#include "likelihood/family.h"
#include "numeric/distributions.h"

#include <math.h>

static const char *check(double y, double weight)
{
    (void)weight;
    return isfinite(y) ? NULL : "a finite number";
}

static double starting_mean(double y, double weight)
{
    (void)weight;
    return y;
}

static void unit_deviances(const ms_observations *rows, double *deviances)
{
    for (size_t i = 0; i < rows->count; i++)
        deviances[i] = (rows->y[i] - rows->mean[i]) * (rows->y[i] - rows->mean[i]);
}

static double saturated_nll(double y, double weight, const double *noise)
{
    (void)y, (void)noise;
    return 0.5 * (MS_LOG_TWO_PI - (weight == 1 ? 0 : log(weight)));
}

static void variance(const ms_observations *rows, double *variances)
{
    for (size_t i = 0; i < rows->count; i++)
        variances[i] = 1;
}

static double draw(const ms_response_distribution *of, ms_random *random)
{
    return of->mean + sqrt(of->dispersion / of->weight) * ms_random_normal(random);
}

const ms_family ms_gaussian = {
    .name = "gaussian",
    .default_link = &ms_link_identity,
    .canonical_link = &ms_link_identity,
    .convex_links = (const ms_link *const[]){&ms_link_identity, NULL},
    .is_quadratic = true,
    .min_mean = -INFINITY,
    .max_mean = INFINITY,
    .check = check,
    .starting_mean = starting_mean,
    .unit_deviances = unit_deviances,
    .saturated_nll = saturated_nll,
    .variance = variance,
    .draw = draw,
};
