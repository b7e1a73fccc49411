/* The link functions, with their inverses and tail probabilities. */
#include "likelihood/link.h"

#include "base/arena.h"
#include "expr/kernels/kernels.h"
#include "numeric/distributions.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Beyond these a mean is within about 1e-6 of 0 or 1. */
#define LOGIT_TAIL 14
#define PROBIT_TAIL 5
enum { HAZARD_TERMS = 24 }; /* the continued fraction converges quickly beyond PROBIT_TAIL */
static const double MAX_HAZARD_AT = 1e4; /* keeps a clamped mean's Fisher weight negligible */

static void invert_identity(size_t count, const double *eta, double *mean, double *slope)
{
    if (mean != eta)
        memcpy(mean, eta, count * sizeof *mean);
    for (size_t i = 0; slope && i < count; i++)
        slope[i] = 1;
}

static double apply_identity(double mean)
{
    return mean;
}

static void invert_log(size_t count, const double *eta, double *mean, double *slope)
{
    ms_kernels_map(MS_OP_EXP, count, eta, mean);
    if (slope)
        memcpy(slope, mean, count * sizeof *slope);
}

/* As in R, a probability is clamped away from 0 and 1, so that the deviance is finite;
 * ms_tail_deviance() then corrects it. NaN passes through. */
static double clamp_probability(double probability)
{
    return probability < DBL_EPSILON       ? DBL_EPSILON
           : probability > 1 - DBL_EPSILON ? 1 - DBL_EPSILON
                                           : probability;
}

static void invert_logit(size_t count, const double *eta, double *mean, double *slope)
{
    for (size_t i = 0; i < count; i++)
        mean[i] = -eta[i];
    ms_kernels_map(MS_OP_EXP, count, mean, mean);
    for (size_t i = 0; i < count; i++)
        mean[i] = 1 / (1 + mean[i]);
    for (size_t i = 0; i < count; i++)
        mean[i] = clamp_probability(mean[i]);
    for (size_t i = 0; slope && i < count; i++)
        slope[i] = mean[i] * (1 - mean[i]);
}

static double apply_logit(double mean)
{
    return log(mean / (1 - mean));
}

static double log_logit_tail(double distance)
{
    return -distance - log1p(exp(-distance));
}

/* The normal density over its tail's area, by Laplace's continued fraction. */
static double normal_hazard(double distance)
{
    double hazard = distance;
    for (int k = HAZARD_TERMS; k > 0; k--)
        hazard = distance + k / hazard;
    return hazard;
}

static double log_probit_tail(double distance)
{
    return -0.5 * (distance * distance + MS_LOG_TWO_PI) - log(normal_hazard(distance));
}

/* In the tails the slope is scaled to the clamped mean, so that the score stays correct. */
static void invert_probit(size_t count, const double *eta, double *mean, double *slope)
{
    for (size_t i = 0; i < count; i++) {
        const double distance = fabs(eta[i]);
        mean[i] = clamp_probability(ms_normal_cdf(eta[i]));
        if (slope)
            slope[i] = distance > PROBIT_TAIL
                           ? normal_hazard(fmin(distance, MAX_HAZARD_AT)) * mean[i] * (1 - mean[i])
                           : exp(-0.5 * (distance * distance + MS_LOG_TWO_PI));
    }
}

static void invert_square(size_t count, const double *eta, double *mean, double *slope)
{
    for (size_t i = 0; i < count; i++)
        mean[i] = sqrt(eta[i]);
    for (size_t i = 0; slope && i < count; i++)
        slope[i] = 0.5 / mean[i];
}

static double apply_square(double mean)
{
    return mean * mean;
}

static void invert_inverse(size_t count, const double *eta, double *mean, double *slope)
{
    for (size_t i = 0; i < count; i++)
        mean[i] = 1 / eta[i];
    for (size_t i = 0; slope && i < count; i++)
        slope[i] = -mean[i] * mean[i];
}

static double apply_inverse(double mean)
{
    return 1 / mean;
}

const ms_link ms_link_identity = {"identity", invert_identity, .apply = apply_identity};
const ms_link ms_link_log = {"log", invert_log, .apply = log};
const ms_link ms_link_logit = {"logit", invert_logit, apply_logit, log_logit_tail, LOGIT_TAIL};
const ms_link ms_link_probit = {"probit", invert_probit, ms_normal_quantile, log_probit_tail,
                                PROBIT_TAIL};
const ms_link ms_link_square = {"square", invert_square, .apply = apply_square};
const ms_link ms_link_inverse = {"inverse", invert_inverse, .apply = apply_inverse};

const ms_link *ms_link_find(const char *name)
{
    static const ms_link *const LINKS[] = {&ms_link_identity, &ms_link_log,    &ms_link_logit,
                                           &ms_link_probit,   &ms_link_square, &ms_link_inverse};
    for (size_t i = 0; i < MS_COUNT_OF(LINKS); i++)
        if (strcmp(LINKS[i]->name, name) == 0)
            return LINKS[i];
    return NULL;
}
