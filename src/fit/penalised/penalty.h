/* The penalty on one coefficient b, which acts on u = factor b:
 *
 *     lambda (alpha |u| + (1 - alpha) u^2/2)     the elastic net, or
 *     lambda |u|^q / q                           the bridge. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct ms_penalty {
    double lambda; /* infinite holds every penalised coefficient at 0 */
    double alpha;
    double q; /* 0 for the elastic net; never 1 or 2, which the elastic net covers */
} ms_penalty;

static inline bool ms_penalty_is_bridge(const ms_penalty *penalty)
{
    return penalty->q != 0;
}

static inline bool ms_penalty_is_ridge(const ms_penalty *penalty)
{
    return penalty->q == 0 && penalty->alpha == 0;
}

static inline bool ms_penalty_is_lasso(const ms_penalty *penalty)
{
    return penalty->q == 0 && penalty->alpha == 1;
}

static inline bool ms_penalty_is_convex(const ms_penalty *penalty)
{
    return penalty->q == 0 || penalty->q > 1;
}

/* Tests whether the penalty is sparse, that is, sets coefficients to exactly 0. */
static inline bool ms_penalty_selects(const ms_penalty *penalty)
{
    return penalty->q == 0 ? penalty->alpha > 0 : penalty->q < 1;
}

/* The penalty and its first two derivatives; the derivatives need b != 0. */
double ms_penalty_value(const ms_penalty *penalty, double factor, double b);
double ms_penalty_slope(const ms_penalty *penalty, double factor, double b);
double ms_penalty_curvature(const ms_penalty *penalty, double factor, double b);

/* The b that minimises curvature b^2/2 - score b + penalty. `guess` only saves time. */
double ms_penalty_minimise(const ms_penalty *penalty, double factor, double curvature, double score,
                           double guess);

/* The largest |score| at which that b is 0, and the least lambda at which it is. */
double ms_penalty_threshold(const ms_penalty *penalty, double factor, double curvature);
double ms_penalty_lambda_to_zero(const ms_penalty *penalty, double factor, double curvature,
                                 double score);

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

/* Returns a bound on the rounding error of a score. */
double ms_iterate_rounding_bound(const ms_iterate *at);

/* Returns the duality gap, which bounds the objective's excess over its minimum. For a non-convex
 * penalty it is the decrease predicted from moving the non-zero coefficients. */
double ms_penalty_gap(const ms_penalty *penalty, const ms_iterate *at);
