/* The binomial family. The response is a proportion, and its weight is the number of trials. */
#include "expr/kernels/kernels.h"
#include "likelihood/counts.h"
#include "numeric/distributions.h"

#include <float.h>
#include <math.h>

static const char *check(double y, double weight)
{
    bool possible = y == 0 || y == 1 || (y > 0 && y < 1 && weight > 1);
    return possible ? NULL : "0 or 1, or a proportion with its trials given by --weights";
}

/* Half a success and half a failure are added, as in R. */
static double starting_mean(double y, double weight)
{
    return (weight * y + 0.5) / (weight + 1);
}

static double negative_entropy(double y)
{
    return y * (1 - y) == 0 ? 0 : y * log(y) + (1 - y) * log(1 - y);
}

static void unit_deviances(const ms_observations *rows, double *deviances)
{
    const double *y = rows->y, *mean = rows->mean;
    /* For a response of 0 or 1, this is the probability of the outcome. */
    for (size_t i = 0; i < rows->count; i++)
        deviances[i] = y[i] * mean[i] + (1 - y[i]) * (1 - mean[i]);
    ms_kernels_map(MS_OP_LOG, rows->count, deviances, deviances);
    for (size_t i = 0; i < rows->count; i++)
        deviances[i] = -2 * deviances[i] + (mean[i] * (1 - mean[i]) >= 0 ? 0 : NAN);
    for (size_t i = 0; i < rows->count; i++)
        if (y[i] * (1 - y[i]) > 0 && !isnan(deviances[i]))
            deviances[i] =
                2 * (y[i] * log(y[i] / mean[i]) + (1 - y[i]) * log((1 - y[i]) / (1 - mean[i])));
}

static double saturated_nll(double y, double weight, const double *noise)
{
    (void)noise;
    return y == 0 || y == 1 ? 0 : -ms_log_choose(weight, weight * y) - weight * negative_entropy(y);
}

static void variance(const ms_observations *rows, double *variances)
{
    for (size_t i = 0; i < rows->count; i++)
        variances[i] = rows->mean[i] * (1 - rows->mean[i]);
}

/* The terms are computed from the log-odds. A badly misclassified row's probability rounds to 1,
 * which would make its deviance constant but not its gradient, so that every step failed. */
static double logit_terms(size_t count, const double *y, const double *weights, const double *eta,
                          const ms_working_terms *terms)
{
    double odds[MS_LIKELIHOOD_BLOCK] = {0}; /* of the less likely outcome */
    double losses[MS_LIKELIHOOD_BLOCK], deviance = 0;
    double *restrict information = terms->weights, *restrict residuals = terms->residuals;
    for (size_t i = 0; i < count; i++)
        odds[i] = -fabs(eta[i]);
    ms_kernels_map(MS_OP_EXP, count, odds, odds);
    for (size_t i = 0; i < count; i++) {
        odds[i] = odds[i] < DBL_EPSILON ? DBL_EPSILON : odds[i];
        losses[i] = 1 + odds[i];
    }
    ms_kernels_map(MS_OP_LOG, count, losses, losses);
    for (size_t i = 0; i < count; i++) {
        double sign = copysign(1, eta[i]), likelier = 1 / (1 + odds[i]);
        double deviation = y[i] - (1 + sign) / 2; /* from the likelier outcome */
        double row_variance = odds[i] * likelier * likelier;
        residuals[i] = (deviation + sign * odds[i] * likelier) / row_variance;
        information[i] = weights[i] * row_variance;
        losses[i] -= deviation * eta[i];
    }
    for (size_t i = 0; i < count; i++)
        deviance += 2 * weights[i] * (losses[i] + negative_entropy(y[i]));
    return deviance;
}

static void logit_derivatives(size_t count, const double *y, const double *eta,
                              double derivatives[MS_TAYLOR_ORDER + 1][MS_LIKELIHOOD_BLOCK])
{
    double odds[MS_LIKELIHOOD_BLOCK] = {0}; /* of the less likely outcome */
    for (size_t i = 0; i < count; i++)
        odds[i] = -fabs(eta[i]);
    ms_kernels_map(MS_OP_EXP, count, odds, odds);
    for (size_t i = 0; i < count; i++)
        derivatives[0][i] = 1 + odds[i];
    ms_kernels_map(MS_OP_LOG, count, derivatives[0], derivatives[0]);
    for (size_t i = 0; i < count; i++) {
        const double sign = copysign(1, eta[i]), likelier = 1 / (1 + odds[i]);
        const double deviation = y[i] - (1 + sign) / 2, rarer = odds[i] * likelier;
        const double row_variance = rarer * likelier;
        derivatives[0][i] -= deviation * eta[i];
        derivatives[1][i] = -(deviation + sign * rarer);
        derivatives[2][i] = row_variance;
        derivatives[3][i] = row_variance * sign * (rarer - likelier);
        derivatives[4][i] = row_variance * (1 - 6 * row_variance);
    }
    for (size_t i = 0; i < count; i++)
        derivatives[0][i] += negative_entropy(y[i]);
}

static double draw(const ms_response_distribution *of, ms_random *random)
{
    const double trials = fmax(round(of->weight), 1), p = of->mean;
    if (trials == 1 || p <= 0 || p >= 1)
        return ms_random_uniform(random) < p;
    double spread = trials * p * (1 - p);
    if (!(spread <= MS_NORMAL_COUNT_VARIANCE))
        return round(trials * p + sqrt(spread) * ms_random_normal(random)) / trials;
    double mode = floor((trials + 1) * p), odds = p / (1 - p);
    double at_mode = exp(ms_log_choose(trials, mode) + mode * log(odds) + trials * log1p(-p));
    return ms_count_draw(random, mode, at_mode, trials * odds, odds) / trials;
}

const ms_family ms_binomial = {
    .name = "binomial",
    .default_link = &ms_link_logit,
    .canonical_link = &ms_link_logit,
    .convex_links =
        (const ms_link *const[]){&ms_link_logit, &ms_link_probit, &ms_link_identity, NULL},
    .is_discrete = true,
    .is_binary = true,
    .max_mean = 1,
    .check = check,
    .starting_mean = starting_mean,
    .unit_deviances = unit_deviances,
    .saturated_nll = saturated_nll,
    .variance = variance,
    .canonical_terms = logit_terms,
    .canonical_derivatives = logit_derivatives,
    /* With v = mu (1 - mu), its size is v |1 - 12 v| sqrt(1 - 4 v), which peaks at v = 0.2086. */
    .max_next_derivative = 0.1277,
    .draw = draw,
};
