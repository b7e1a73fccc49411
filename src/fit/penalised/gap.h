/* The duality gap, by which a penalised fit is judged to have converged. */
#pragma once

#include "penalty/penalty.h"

#include <stddef.h>

/* The coefficients, with the loss and its derivatives there. */
typedef struct ms_iterate {
    size_t count;
    const double *values;
    const double *factors;
    const double *scores; /* minus the loss's gradient */
    double loss;
    double pearson;   /* the weighted mean of (y - mean)^2/variance */
    double curvature; /* of the loss along a typical column */
    double null_loss;
    double null_curvature;
} ms_iterate;

/* Finds the loss from the scores, and those where every coefficient is 0. */
void ms_iterate_set_least_squares_loss(ms_iterate *at, const double *null_scores);

/* Returns a bound on the rounding error of a score. */
double ms_iterate_rounding_bound(const ms_iterate *at);

/* Returns the duality gap, which bounds the objective's excess over its minimum. For a non-convex
 * penalty it is the decrease predicted from moving the non-zero coefficients. */
double ms_penalty_gap(const ms_penalty *penalty, const ms_iterate *at);
