#include "model/family.h"

#include "expr/kernels/kernels.h"
#include "numeric/distributions.h"

#include <float.h>
#include <math.h>
#include <string.h>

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

/* As in R, a probability stays a rounding error away from 0 and 1, so that a confident miss has a
 * large deviance and not an infinite one. NaN passes through. */
static double hold_inside(double probability)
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
        mean[i] = hold_inside(mean[i]);
    for (size_t i = 0; slope && i < count; i++)
        slope[i] = mean[i] * (1 - mean[i]);
}

static double apply_logit(double mean)
{
    return log(mean / (1 - mean));
}

static void invert_probit(size_t count, const double *eta, double *mean, double *slope)
{
    for (size_t i = 0; i < count; i++) {
        if (slope)
            slope[i] = fmax(exp(-0.5 * (eta[i] * eta[i] + MS_LOG_TWO_PI)), DBL_EPSILON);
        mean[i] = hold_inside(ms_normal_cdf(eta[i]));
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

const ms_link ms_link_identity = {"identity", invert_identity, apply_identity};
const ms_link ms_link_log = {"log", invert_log, log};
const ms_link ms_link_logit = {"logit", invert_logit, apply_logit};
const ms_link ms_link_probit = {"probit", invert_probit, ms_normal_quantile};
const ms_link ms_link_square = {"square", invert_square, apply_square};
const ms_link ms_link_inverse = {"inverse", invert_inverse, apply_inverse};

const ms_link *ms_link_find(const char *name)
{
    static const ms_link *const LINKS[] = {&ms_link_identity, &ms_link_log,    &ms_link_logit,
                                           &ms_link_probit,   &ms_link_square, &ms_link_inverse};
    for (size_t i = 0; i < MS_COUNT_OF(LINKS); i++)
        if (strcmp(LINKS[i]->name, name) == 0)
            return LINKS[i];
    return NULL;
}
