#include "likelihood/family.h"

#include "expr/kernels/kernels.h"
#include "numeric/distributions.h"

#include <math.h>
#include <string.h>

static double x_log(double x, double ratio)
{
    return x == 0 ? 0 : x * log(ratio);
}

/* `unit_deviances` writes the unweighted deviance of each row of a block. This function is inlined
 * into each family so that the call is inlined too. Partial sums allow vectorisation. */
static inline __attribute__((always_inline)) double sum_deviance(
    void (*unit_deviances)(size_t count, const double *y, const double *mean, double *deviances),
    size_t count, const double *y, const double *mean, const double *weights, double *each)
{
    enum { BLOCK = 256, SUMS = 8 };
    double block[BLOCK];
    double sums[SUMS] = {0};
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t rows = count - first < BLOCK ? count - first : BLOCK;
        unit_deviances(rows, y + first, mean + first, block);
        for (size_t i = 0; weights && i < rows; i++)
            block[i] *= weights[first + i];
        size_t whole = rows / SUMS * SUMS;
        for (size_t i = 0; i < whole; i += SUMS)
            for (size_t k = 0; k < SUMS; k++)
                sums[k] += block[i + k];
        for (size_t i = whole; i < rows; i++)
            sums[0] += block[i];
        if (each)
            memcpy(each + first, block, rows * sizeof *block);
    }
    return ((sums[0] + sums[4]) + (sums[1] + sums[5])) +
           ((sums[2] + sums[6]) + (sums[3] + sums[7]));
}

static const char *gaussian_check(double y, double weight)
{
    (void)weight;
    return isfinite(y) ? NULL : "a finite number";
}

static void gaussian_variance(size_t count, const double *mean, double *variance)
{
    (void)mean;
    for (size_t i = 0; i < count; i++)
        variance[i] = 1;
}

static void gaussian_units(size_t count, const double *y, const double *mean, double *deviances)
{
    for (size_t i = 0; i < count; i++)
        deviances[i] = (y[i] - mean[i]) * (y[i] - mean[i]);
}

static double gaussian_deviance(size_t count, const double *y, const double *mean,
                                const double *weights, double *each)
{
    return sum_deviance(gaussian_units, count, y, mean, weights, each);
}

static double gaussian_constant(double y, double weight)
{
    (void)y;
    return 0.5 * (MS_LOG_TWO_PI - (weight == 1 ? 0 : log(weight)));
}

static const char *binomial_check(double y, double weight)
{
    bool possible = y == 0 || y == 1 || (y > 0 && y < 1 && weight > 1);
    return possible ? NULL : "0 or 1, or a proportion with its trials given by --weights";
}

static void binomial_variance(size_t count, const double *mean, double *variance)
{
    for (size_t i = 0; i < count; i++)
        variance[i] = mean[i] * (1 - mean[i]);
}

static void binomial_units(size_t count, const double *y, const double *mean, double *deviances)
{
    /* This is the probability of the observed outcome, where y is 0 or 1. */
    for (size_t i = 0; i < count; i++)
        deviances[i] = y[i] * mean[i] + (1 - y[i]) * (1 - mean[i]);
    ms_kernels_map(MS_OP_LOG, count, deviances, deviances);
    for (size_t i = 0; i < count; i++) {
        deviances[i] *= -2;
        if (y[i] * (1 - y[i]) != 0)
            deviances[i] =
                2 * (y[i] * log(y[i] / mean[i]) + (1 - y[i]) * log((1 - y[i]) / (1 - mean[i])));
        if (!(mean[i] >= 0 && mean[i] <= 1))
            deviances[i] = NAN;
    }
}

static double binomial_deviance(size_t count, const double *y, const double *mean,
                                const double *weights, double *each)
{
    return sum_deviance(binomial_units, count, y, mean, weights, each);
}

static double binomial_constant(double y, double weight)
{
    if (y == 0 || y == 1)
        return 0;
    return -ms_log_choose(weight, weight * y) - weight * (x_log(y, y) + x_log(1 - y, 1 - y));
}

/* Non-integers are allowed, with ln(y!) as ln Gamma(y + 1), because rates are often fitted so. */
static const char *poisson_check(double y, double weight)
{
    (void)weight;
    return y >= 0 && isfinite(y) ? NULL : "a count, so not negative";
}

static void poisson_variance(size_t count, const double *mean, double *variance)
{
    memmove(variance, mean, count * sizeof *variance);
}

static void poisson_units(size_t count, const double *y, const double *mean, double *deviances)
{
    /* At y = 0 any finite logarithm will do. Zeros are common, so this avoids a branch. */
    for (size_t i = 0; i < count; i++) {
        double is_zero = y[i] == 0 ? 1 : 0;
        deviances[i] = (y[i] + is_zero) / (mean[i] + is_zero);
    }
    ms_kernels_map(MS_OP_LOG, count, deviances, deviances);
    for (size_t i = 0; i < count; i++)
        deviances[i] = 2 * (y[i] * deviances[i] - (y[i] - mean[i])) + (mean[i] >= 0 ? 0 : NAN);
}

static double poisson_deviance(size_t count, const double *y, const double *mean,
                               const double *weights, double *each)
{
    return sum_deviance(poisson_units, count, y, mean, weights, each);
}

static double poisson_constant(double y, double weight)
{
    return y == 0 ? 0 : weight * (y - y * log(y) + ms_log_gamma(y + 1));
}

const ms_family ms_gaussian = {
    .name = "gaussian",
    .canonical_link = &ms_link_identity,
    .has_dispersion = true,
    .check = gaussian_check,
    .variance = gaussian_variance,
    .deviance = gaussian_deviance,
    .constant = gaussian_constant,
};

const ms_family ms_binomial = {
    .name = "binomial",
    .canonical_link = &ms_link_logit,
    .check = binomial_check,
    .variance = binomial_variance,
    .deviance = binomial_deviance,
    .constant = binomial_constant,
};

const ms_family ms_poisson = {
    .name = "poisson",
    .canonical_link = &ms_link_log,
    .check = poisson_check,
    .variance = poisson_variance,
    .deviance = poisson_deviance,
    .constant = poisson_constant,
};

double ms_tail_deviance(const ms_family *family, const ms_link *link, size_t count, const double *y,
                        const double *eta, const double *weights, double *each)
{
    if (family != &ms_binomial || !link->log_tail)
        return 0;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (!(fabs(eta[i]) > link->tail))
            continue;
        double opposite = (eta[i] > 0 ? 1 - y[i] : y[i]) * (weights ? weights[i] : 1), mean;
        if (opposite == 0)
            continue;
        link->invert(1, &eta[i], &mean, NULL);
        double correction =
            2 * opposite * (log(fmin(mean, 1 - mean)) - link->log_tail(fabs(eta[i])));
        sum += correction;
        if (each)
            each[i] += correction;
    }
    return sum;
}

const ms_family *ms_family_find(const char *name)
{
    static const ms_family *const FAMILIES[] = {&ms_gaussian, &ms_binomial, &ms_poisson};
    for (size_t i = 0; i < MS_COUNT_OF(FAMILIES); i++)
        if (strcmp(FAMILIES[i]->name, name) == 0)
            return FAMILIES[i];
    return NULL;
}
