/* The bridge (Frank & Friedman 1993): smooth and convex above q = 1, and sparse below it. */
#include "penalty/penalty.h"

#include <float.h>

/* The error after a Newton or first-order correction this small is its square: full precision. */
static const double ROOT_TOLERANCE = 1e-8;
enum { MAX_NEWTON_STEPS = 60 }; /* only guards against an endless loop */

static double value(const ms_penalty *penalty, double u)
{
    return penalty->lambda * pow(u, penalty->q) / penalty->q;
}

static double slope(const ms_penalty *penalty, double u)
{
    return pow(u, penalty->q - 1);
}

static double second_derivative(const ms_penalty *penalty, double u)
{
    return (penalty->q - 1) * pow(u, penalty->q - 2);
}

static double conjugate(const ms_penalty *penalty, double score)
{
    double dual_q = penalty->q / (penalty->q - 1);
    return penalty->lambda * pow(score / penalty->lambda, dual_q) / dual_q;
}

static double strength_of(const ms_penalty *penalty, double factor)
{
    return penalty->lambda * (factor == 1 ? 1 : pow(factor, penalty->q));
}

/* Below q = 1 the minimiser jumps from 0 to the size b at which both are equally good (Marjanovic
 * & Solo 2012): curvature b^(2 - q) = 2 (1 - q) lambda factor^q / q. */
static double threshold(const ms_penalty *penalty, double factor, double curvature)
{
    double q = penalty->q;
    if (q > 1)
        return 0;
    double power = 2 * (1 - q) * strength_of(penalty, factor) / (q * curvature);
    return curvature * (2 - q) / (2 * (1 - q)) * pow(power, 1 / (2 - q));
}

/* Returns the largest root of curvature b + strength b^(q - 1) = score. The log of the left side is
 * convex and nearly straight in ln b, so Newton's method there is quick and cannot overshoot. */
static double largest_root(const ms_penalty *penalty, double factor, double curvature, double score,
                           double guess)
{
    double q = penalty->q, strength = strength_of(penalty, factor);
    double b = score / curvature;
    if (q > 1 && guess > 0) {
        b = guess;
    } else if (q > 1) {
        b = fmin(b, pow(score / strength, 1 / (q - 1)));
        double fraction = curvature * b / score; /* of the score, due to the loss */
        if (fraction < ROOT_TOLERANCE * (q - 1))
            return b * (1 - fraction / (q - 1));
    }
    for (int step = 0; step < MAX_NEWTON_STEPS && b >= DBL_MIN; step++) {
        double loss_term = curvature * b;
        double penalty_term = strength * pow(b, q - 1);
        double change = log((loss_term + penalty_term) / score) * (loss_term + penalty_term) /
                        (loss_term + (q - 1) * penalty_term);
        b = fmin(b * exp(-change), score / curvature);
        if (!(fabs(change) > ROOT_TOLERANCE))
            break;
    }
    return b >= DBL_MIN ? b : 0;
}

#define SHARED                                                                                     \
    .value = value, .slope = slope, .curvature = second_derivative, .proximal = largest_root,      \
    .threshold = threshold

static const ms_penalty_kind SMOOTH = {SHARED, .is_convex = true, .conjugate = conjugate};
static const ms_penalty_kind SPARSE = {SHARED, .selects = true};

ms_penalty ms_bridge(double q)
{
    if (q == 1 || q == 2)
        return ms_elastic_net(2 - q);
    return (ms_penalty){.kind = q > 1 ? &SMOOTH : &SPARSE, .q = q};
}
