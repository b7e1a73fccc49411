/* Penalties on one coefficient b. Each acts on u = |factor b|, and is one of
 *
 *     lambda (alpha u + (1 - alpha) u^2/2)     the elastic net, with ridge and lasso at its ends;
 *     lambda u^q / q                           the bridge. */
#pragma once

#include <math.h>
#include <stdbool.h>

typedef struct ms_penalty {
    const struct ms_penalty_kind *kind;
    double lambda; /* infinity holds every penalised coefficient at 0 */
    double alpha;
    double q; /* the power of u near 0, which is 1 for an elastic net; a budget limits sum u^q */
} ms_penalty;

/* Solvers read the properties, and reach the operations through the functions below. */
typedef struct ms_penalty_kind {
    bool is_convex;
    bool selects;      /* it sets coefficients to exactly 0 */
    bool is_quadratic; /* a multiple of u^2, so least squares stays a linear smoother */
    bool is_norm;      /* a multiple of u, so it has no curvature and its dual is a constraint */
    bool is_piecewise_quadratic; /* a sum of those two */

    /* The value, and the first two derivatives in u divided by lambda. */
    double (*value)(const ms_penalty *penalty, double u);
    double (*slope)(const ms_penalty *penalty, double u);
    double (*curvature)(const ms_penalty *penalty, double u);
    /* The convex conjugate at score >= 0. Only a strictly convex penalty needs it. */
    double (*conjugate)(const ms_penalty *penalty, double score);
    /* The size of the proximal step's result, for a score above the threshold. */
    double (*proximal)(const ms_penalty *penalty, double factor, double curvature, double score,
                       double guess);
    double (*threshold)(const ms_penalty *penalty, double factor, double curvature);
} ms_penalty_kind;

/* These return a penalty of the simplest kind that fits, with lambda = 0. */
ms_penalty ms_elastic_net(double alpha);
ms_penalty ms_bridge(double q);

#define MS_RIDGE ms_elastic_net(0)
#define MS_LASSO ms_elastic_net(1)

/* The penalty and its first two derivatives in b; the derivatives need b != 0. */
static inline double ms_penalty_value(const ms_penalty *penalty, double factor, double b)
{
    return factor * b == 0 ? 0 : penalty->kind->value(penalty, fabs(factor * b));
}

static inline double ms_penalty_slope(const ms_penalty *penalty, double factor, double b)
{
    if (factor == 0)
        return 0;
    return copysign(penalty->lambda * factor * penalty->kind->slope(penalty, fabs(factor * b)), b);
}

static inline double ms_penalty_curvature(const ms_penalty *penalty, double factor, double b)
{
    if (factor == 0 || penalty->lambda == 0 || penalty->kind->is_norm)
        return 0;
    return penalty->lambda * factor * factor * penalty->kind->curvature(penalty, fabs(factor * b));
}

/* Returns the largest |score| at which the proximal step gives 0. */
static inline double ms_penalty_threshold(const ms_penalty *penalty, double factor,
                                          double curvature)
{
    if (factor == 0)
        return 0;
    return isinf(penalty->lambda) ? INFINITY : penalty->kind->threshold(penalty, factor, curvature);
}

/* Returns the least lambda at which a penalty that selects gives 0 for this score. The threshold is
 * proportional to lambda^(1/(2 - q)). */
static inline double ms_penalty_lambda_to_zero(ms_penalty penalty, double factor, double curvature,
                                               double score)
{
    penalty.lambda = 1;
    return pow(fabs(score) / ms_penalty_threshold(&penalty, factor, curvature), 2 - penalty.q);
}

/* The proximal step: returns the b that minimises curvature b^2/2 - score b + penalty. `guess` only
 * saves time. */
static inline double ms_penalty_minimise(const ms_penalty *penalty, double factor, double curvature,
                                         double score, double guess)
{
    if (factor == 0 || penalty->lambda == 0)
        return score / curvature;
    if (!(fabs(score) > ms_penalty_threshold(penalty, factor, curvature)))
        return 0;
    return copysign(penalty->kind->proximal(penalty, factor, curvature, fabs(score), fabs(guess)),
                    score);
}
