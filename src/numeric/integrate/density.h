/* The integrand and the result that all the integration methods share, both on the log scale. */
#pragma once

#include "base/task.h"

enum { MS_MAX_DIMENSIONS = 200 };

typedef struct ms_density {
    size_t dimension;
    /* Returns minus infinity, never NaN, where the function is 0. `worker` is the index of the
     * calling thread and selects a workspace; the value must not depend on it. */
    double (*log_value)(const void *state, size_t worker, const double *point);
    const void *state;
    double cost; /* rows of data read per evaluation, the unit of every budget */
} ms_density;

typedef struct ms_integral {
    double log_value;    /* plus infinity where the integral diverges */
    double error;        /* of log_value */
    bool may_miss_modes; /* the function has detail finer than the search resolved */
} ms_integral;

/* ln of the mean of exp(values[i]). */
double ms_log_mean_exp(size_t count, const double *values);

/* ln(exp(a) + exp(b)) */
double ms_log_add(double a, double b);

/* The number of evaluations that a budget of `rows` allows, clamped to [`min`, `max`]. */
size_t ms_density_evaluations(const ms_density *density, double rows, size_t min, size_t max);

/* The standard error of the mean of a few independent estimates, scaled by a Student t quantile so
 * that three standard errors have their normal coverage. */
double ms_error_of_replicates(size_t count, const double *values);
