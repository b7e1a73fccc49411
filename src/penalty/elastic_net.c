/* The elastic net (Zou & Hastie 2005), with ridge at alpha = 0 and the lasso at alpha = 1. */
#include "penalty/penalty.h"

static double value(const ms_penalty *penalty, double u)
{
    return penalty->lambda * u * (penalty->alpha + (1 - penalty->alpha) * u / 2);
}

static double slope(const ms_penalty *penalty, double u)
{
    return penalty->alpha + (1 - penalty->alpha) * u;
}

static double second_derivative(const ms_penalty *penalty, double u)
{
    (void)u;
    return 1 - penalty->alpha;
}

static double conjugate(const ms_penalty *penalty, double score)
{
    double excess = score - penalty->lambda * penalty->alpha;
    return excess > 0 ? excess * excess / (2 * penalty->lambda * (1 - penalty->alpha)) : 0;
}

static double threshold(const ms_penalty *penalty, double factor, double curvature)
{
    (void)curvature;
    return penalty->lambda * penalty->alpha * factor;
}

static double soft_threshold(const ms_penalty *penalty, double factor, double curvature,
                             double score, double guess)
{
    return (score - threshold(penalty, factor, curvature)) /
           (curvature + ms_penalty_curvature(penalty, factor, guess));
}

#define SHARED                                                                                     \
    .is_convex = true, .is_piecewise_quadratic = true, .value = value, .slope = slope,             \
    .curvature = second_derivative, .conjugate = conjugate, .proximal = soft_threshold,            \
    .threshold = threshold

static const ms_penalty_kind RIDGE = {SHARED, .is_quadratic = true};
static const ms_penalty_kind LASSO = {SHARED, .selects = true, .is_norm = true};
static const ms_penalty_kind ELASTIC_NET = {SHARED, .selects = true};

ms_penalty ms_elastic_net(double alpha)
{
    if (alpha == 0)
        return (ms_penalty){.kind = &RIDGE, .q = 2};
    return (ms_penalty){.kind = alpha == 1 ? &LASSO : &ELASTIC_NET, .alpha = alpha, .q = 1};
}
