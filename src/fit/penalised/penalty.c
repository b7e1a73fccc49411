#include "fit/penalised/penalty.h"

#include <float.h>
#include <math.h>

/* The error after a Newton or first-order correction this small is its square: full precision. */
static const double ROOT_TOLERANCE = 1e-8;
enum { MAX_NEWTON_STEPS = 60 };

double ms_penalty_value(const ms_penalty *penalty, double factor, double b)
{
    double u = fabs(factor * b);
    if (u == 0)
        return 0;
    if (ms_penalty_is_bridge(penalty))
        return penalty->lambda * pow(u, penalty->q) / penalty->q;
    return penalty->lambda * u * (penalty->alpha + (1 - penalty->alpha) * u / 2);
}

double ms_penalty_slope(const ms_penalty *penalty, double factor, double b)
{
    if (factor == 0)
        return 0;
    double u = fabs(factor * b);
    double slope = ms_penalty_is_bridge(penalty) ? pow(u, penalty->q - 1)
                                                 : penalty->alpha + (1 - penalty->alpha) * u;
    return copysign(penalty->lambda * factor * slope, b);
}

double ms_penalty_curvature(const ms_penalty *penalty, double factor, double b)
{
    if (factor == 0 || penalty->lambda == 0)
        return 0;
    double curvature = ms_penalty_is_bridge(penalty)
                           ? (penalty->q - 1) * pow(fabs(factor * b), penalty->q - 2)
                           : 1 - penalty->alpha;
    return penalty->lambda * factor * factor * curvature;
}

static double strength_of(const ms_penalty *penalty, double factor)
{
    return penalty->lambda * (factor == 1 ? 1 : pow(factor, penalty->q));
}

/* Below q = 1 the minimiser jumps from 0 to the size b at which both are equally good (Marjanovic
 * & Solo 2012): curvature b^(2 - q) = 2 (1 - q) lambda factor^q / q. */
static double score_per_jump(double q, double curvature)
{
    return curvature * (2 - q) / (2 * (1 - q));
}

double ms_penalty_threshold(const ms_penalty *penalty, double factor, double curvature)
{
    double q = penalty->q;
    if (factor == 0)
        return 0;
    if (isinf(penalty->lambda))
        return INFINITY;
    if (!ms_penalty_is_bridge(penalty))
        return penalty->lambda * penalty->alpha * factor;
    if (q > 1)
        return 0;
    double power = 2 * (1 - q) * strength_of(penalty, factor) / (q * curvature);
    return score_per_jump(q, curvature) * pow(power, 1 / (2 - q));
}

double ms_penalty_lambda_to_zero(const ms_penalty *penalty, double factor, double curvature,
                                 double score)
{
    double q = penalty->q;
    if (!ms_penalty_is_bridge(penalty))
        return fabs(score) / (penalty->alpha * factor);
    double jump = fabs(score) / score_per_jump(q, curvature);
    return pow(jump, 2 - q) * q * curvature / (2 * (1 - q) * pow(factor, q));
}

/* The largest root of curvature b + strength b^(q - 1) = score. The log of the left side is convex
 * and nearly straight in ln b, so Newton's method there needs few steps and cannot overshoot. */
static double bridge_root(double q, double strength, double curvature, double score, double guess)
{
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

double ms_penalty_minimise(const ms_penalty *penalty, double factor, double curvature, double score,
                           double guess)
{
    if (factor == 0 || penalty->lambda == 0)
        return score / curvature;
    double excess = fabs(score) - ms_penalty_threshold(penalty, factor, curvature);
    if (!(excess > 0))
        return 0;
    if (!ms_penalty_is_bridge(penalty))
        return copysign(excess, score) / (curvature + ms_penalty_curvature(penalty, factor, 1));
    double strength = strength_of(penalty, factor);
    return copysign(bridge_root(penalty->q, strength, curvature, fabs(score), fabs(guess)), score);
}

/* Returns the size of a coefficient that would explain all of the null deviance. */
static double coefficient_bound(const ms_iterate *at)
{
    return sqrt(2 * at->null_loss / at->null_curvature);
}

double ms_iterate_rounding_bound(const ms_iterate *at)
{
    double size = 0;
    for (size_t j = 0; j < at->count; j++)
        if (at->values[j] != 0)
            size += fabs(at->values[j]);
    return 16 * DBL_EPSILON * (at->null_curvature * coefficient_bound(at) + at->curvature * size);
}

/* Returns the convex conjugate of a smooth or strictly convex penalty. */
static double conjugate(const ms_penalty *penalty, double score)
{
    if (ms_penalty_is_bridge(penalty)) {
        double dual_q = penalty->q / (penalty->q - 1);
        return penalty->lambda * pow(score / penalty->lambda, dual_q) / dual_q;
    }
    double excess = score - penalty->lambda * penalty->alpha;
    return excess > 0 ? excess * excess / (2 * penalty->lambda * (1 - penalty->alpha)) : 0;
}

/* The dual point is the residuals times `shrink`, for feasibility (Fercoq, Gramfort & Salmon 2015).
 * The gap is a Fenchel-Young term for each coefficient, plus a divergence between the scaled and
 * true residuals, which Pearson's statistic and convexity both bound. An unpenalised coefficient
 * instead contributes its score times a bound on its size. */
double ms_penalty_gap(const ms_penalty *penalty, const ms_iterate *at)
{
    double rounding_bound = ms_iterate_rounding_bound(at);
    bool is_lasso = ms_penalty_is_lasso(penalty);
    bool unpenalised = penalty->lambda == 0;
    double shrink = 1;
    for (size_t j = 0; is_lasso && !unpenalised && j < at->count; j++) {
        double bound = penalty->lambda * at->factors[j];
        double score = fabs(at->scores[j]) - rounding_bound;
        if (bound > 0 && score * shrink > bound)
            shrink = bound / score;
    }
    bool zeros_add_no_gap =
        !unpenalised && (is_lasso || isinf(penalty->lambda) || !ms_penalty_is_convex(penalty));
    double l1_weight = ms_penalty_selects(penalty) ? penalty->lambda * penalty->alpha : 0;
    double objective = at->loss;
    double gap = fmin((1 - shrink) * at->loss, (1 - shrink) * (1 - shrink) * at->pearson);
    for (size_t j = 0; j < at->count; j++) {
        double factor = at->factors[j];
        double b = at->values[j];
        if (b == 0 && factor > 0 && (zeros_add_no_gap || fabs(at->scores[j]) <= l1_weight * factor))
            continue;
        objective += ms_penalty_value(penalty, factor, b);
        double score =
            fabs(at->scores[j]) < rounding_bound ? 0 : fabs(at->scores[j]) - rounding_bound;
        if (factor == 0 || unpenalised) {
            gap += score * coefficient_bound(at);
        } else if (!ms_penalty_is_convex(penalty)) {
            double slope = at->scores[j] - ms_penalty_slope(penalty, factor, b);
            gap += slope * slope / (2 * at->curvature);
        } else {
            double term = ms_penalty_value(penalty, factor, b) - shrink * at->scores[j] * b +
                          (is_lasso ? 0 : conjugate(penalty, score / factor)) -
                          rounding_bound * fabs(b);
            gap += term < 0 ? 0 : term;
        }
    }
    /* The objective is non-negative, so it bounds the gap, even when the classes are separable. */
    return objective < gap ? objective : gap;
}
