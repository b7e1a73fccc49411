/* A positive function of a few real coordinates, known by its logarithm, and its integral. */
#pragma once

#include "base/task.h"

enum { MS_MAX_DIMENSIONS = 200 };

typedef struct ms_density {
    size_t dimension;
    /* Minus infinity, never NaN, where the function is 0. `worker` is below the task's threads and
     * picks a workspace; the value must not depend on it. */
    double (*log_value)(const void *state, size_t worker, const double *point);
    const void *state;
    double cost; /* of one value, in rows of data: it scales the budgets */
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

/* The error of the mean of a few independent estimates. Their spread is itself uncertain, so it is
 * widened until three errors cover as much as three standard deviations would. */
double ms_error_of_replicates(size_t count, const double *values);
