#include "fit/penalised/gap.h"

#include "numeric/matrix.h"

#include <float.h>

enum { SCORE_ULPS = 16 }; /* a generous bound on the rounding error of a blocked inner product */

/* Returns the size of a coefficient that would explain all of the null deviance. */
static double coefficient_bound(const ms_iterate *at)
{
    return sqrt(2 * at->null_loss / at->null_curvature);
}

void ms_iterate_set_least_squares_loss(ms_iterate *at, const double *null_scores)
{
    double explained =
        ms_dot(at->count, at->values, null_scores) + ms_dot(at->count, at->values, at->scores);
    at->loss = fmax(at->null_loss - explained / 2, 0);
    at->pearson = 2 * at->loss;
}

double ms_iterate_rounding_bound(const ms_iterate *at)
{
    double size = 0;
    for (size_t j = 0; j < at->count; j++)
        if (at->values[j] != 0)
            size += fabs(at->values[j]);
    return SCORE_ULPS * DBL_EPSILON *
           (at->null_curvature * coefficient_bound(at) + at->curvature * size);
}

/* The dual point is the residuals times `shrink`, for feasibility (Fercoq, Gramfort & Salmon 2015).
 * The gap is a Fenchel-Young term for each coefficient, plus a divergence between the scaled and
 * true residuals, which Pearson's statistic and convexity both bound. An unpenalised coefficient
 * instead contributes its score times a bound on its size. */
double ms_penalty_gap(const ms_penalty *penalty, const ms_iterate *at)
{
    double rounding_bound = ms_iterate_rounding_bound(at);
    const ms_penalty_kind *kind = penalty->kind;
    bool unpenalised = penalty->lambda == 0;
    double shrink = 1;
    for (size_t j = 0; kind->is_norm && !unpenalised && j < at->count; j++) {
        double bound = penalty->lambda * at->factors[j];
        double score = fabs(at->scores[j]) - rounding_bound;
        if (bound > 0 && score * shrink > bound)
            shrink = bound / score;
    }
    bool zeros_add_no_gap =
        !unpenalised && (kind->is_norm || isinf(penalty->lambda) || !kind->is_convex);
    double l1_weight = ms_penalty_threshold(penalty, 1, 1);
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
        } else if (!kind->is_convex) {
            double slope = at->scores[j] - ms_penalty_slope(penalty, factor, b);
            gap += slope * slope / (2 * at->curvature);
        } else {
            double term = ms_penalty_value(penalty, factor, b) - shrink * at->scores[j] * b +
                          (kind->is_norm ? 0 : kind->conjugate(penalty, score / factor)) -
                          rounding_bound * fabs(b);
            gap += term < 0 ? 0 : term;
        }
    }
    /* The objective is non-negative, so it bounds the gap, even when the classes are separable. */
    return objective < gap ? objective : gap;
}
