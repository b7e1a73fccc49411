/* Chains can look well mixed on an improper posterior, so its tails are visited on purpose: each
 * unbounded parameter is pulled far from the peak while the others follow, and Laplace's method
 * weighs what is out there. */
#include "score/bayes/tails.h"

#include "numeric/distributions.h"
#include "numeric/integrate/triangle.h"

#include <string.h>

enum { FIRST_REACH = 4, TESTED_REACH = 256 }; /* standard deviations */

static const double NEGLIGIBLE_SHARE = 1e-3;
static const double SATURATED_VARIANCE = 1e-5;
static const double SINGULAR = 1e-9;

typedef struct probe {
    const ms_posterior *posterior;
    const ms_peak *peak;
    double widest[MS_MAX_DIMENSIONS];
    double log_mass; /* of the peak */
    ms_matrix precision;
} probe;

/* How the others move with coordinate j under the normal approximation. */
static void first_direction(const ms_peak *peak, size_t j, double *direction)
{
    size_t dimension = peak->precision.columns;
    memset(direction, 0, dimension * sizeof *direction);
    direction[j] = 1 / (peak->spreads[j] * peak->spreads[j]);
    ms_triangle_solve(peak->precision, MS_TRANSPOSED, direction);
    ms_triangle_solve(peak->precision, MS_PLAIN, direction);
}

static ms_status pull(ms_task *task, const probe *p, size_t j, double side, ms_tails *tails)
{
    const ms_density *density = &p->posterior->density;
    const ms_axis *axis = &p->posterior->axes[j];
    size_t dimension = density->dimension;
    bool logarithmic = isfinite(axis->lower) || isfinite(axis->upper);
    double last[MS_MAX_DIMENSIONS];
    double direction[MS_MAX_DIMENSIONS];
    memcpy(last, p->peak->point, dimension * sizeof *last);
    first_direction(p->peak, j, direction);
    double last_mass = INFINITY;
    for (int reach = FIRST_REACH; reach <= MS_FLAT_PRIOR_REACH && !tails->loose[j]; reach *= 2) {
        double distance = reach * p->peak->spreads[j];
        double goal = p->peak->point[j] + side * (logarithmic ? log1p(distance) : distance);
        double move = goal - last[j];
        double point[MS_MAX_DIMENSIONS];
        double alone[MS_MAX_DIMENSIONS];
        for (size_t i = 0; i < dimension; i++) {
            point[i] = i == j ? goal : last[i] + move * direction[i];
            alone[i] = i == j ? goal : last[i];
        }
        if (density->log_value(density->state, 0, alone) >
            density->log_value(density->state, 0, point))
            memcpy(point, alone, dimension * sizeof *point);
        double log_value;
        ms_climb climb = {0, j, 1, p->widest, MS_MAX_CLIMBING_STEPS};
        MS_TRY(ms_posterior_climb(task, p->posterior, &climb, point, p->precision, &log_value));
        if (!isfinite(log_value))
            continue;
        double log_mass = log_value - ms_root_log_determinant(p->precision, dimension) +
                          log(logarithmic ? distance / (1 + distance) : distance);
        tails->loose[j] = reach >= TESTED_REACH && log_mass > p->log_mass + log(NEGLIGIBLE_SHARE);
        /* A log-concave tail looks level only because probabilities are held off 0 and 1. */
        if (reach == MS_FLAT_PRIOR_REACH && log_mass >= last_mass &&
            !ms_posterior_has_one_peak(p->posterior))
            tails->level = p->posterior->model->parameters[j].declaration.name;
        last_mass = log_mass;
        for (size_t i = 0; i < dimension; i++)
            direction[i] = (point[i] - last[i]) / move;
        memcpy(last, point, dimension * sizeof *last);
    }
    return MODSEL_OK;
}

/* A log-concave likelihood of full rank dies away unless its fit has run off to infinity, which
 * leaves some row with no variance. */
static bool is_known_to_die_away(const probe *p)
{
    const ms_posterior *posterior = p->posterior;
    if (!ms_posterior_has_one_peak(posterior))
        return false;
    double values[MS_MAX_DIMENSIONS];
    size_t size = posterior->model->count + 1;
    ms_posterior_values(posterior, p->peak->point, values);
    ms_pass_factor(posterior->passes[0], values, ms_matrix_part(p->precision, 0, size, 0, size));
    return ms_pass_least_variance(posterior->passes[0]) > SATURATED_VARIANCE;
}

static bool is_singular(const ms_peak *peak, size_t j)
{
    const double *column = ms_matrix_column(peak->precision, j);
    return !(peak->spreads[j] * sqrt(ms_dot(j + 1, column, column)) < 1 / SINGULAR);
}

ms_status ms_tails_probe(ms_task *task, const ms_posterior *posterior, const ms_peak *peak,
                         bool redundant, ms_tails *tails)
{
    MS_SCRATCH(scratch);
    size_t dimension = posterior->density.dimension;
    *tails = (ms_tails){0};
    for (size_t j = 0; j < dimension; j++)
        tails->any_loose |= tails->loose[j] =
            j < posterior->model->count && !posterior->axes[j].proper &&
            (!peak->shaped || (redundant && is_singular(peak, j)));
    if (tails->any_loose || !peak->shaped)
        return MODSEL_OK;
    probe p = {posterior, peak,
               .log_mass = peak->log_value - ms_root_log_determinant(peak->precision, dimension) +
                           MS_LOG_TWO_PI / 2};
    MS_TRY(ms_matrix_new(task, &scratch, dimension + 1, dimension + 1, &p.precision));
    if (!redundant && is_known_to_die_away(&p))
        return MODSEL_OK;
    for (size_t j = 0; j < dimension; j++)
        p.widest[j] = MS_FLAT_PRIOR_REACH * peak->spreads[j];
    for (size_t j = 0; j < posterior->model->count; j++) {
        const ms_axis *axis = &posterior->axes[j];
        if (axis->proper)
            continue;
        MS_TRY(pull(task, &p, j, 1, tails));
        if (isinf(axis->lower) && isinf(axis->upper))
            MS_TRY(pull(task, &p, j, -1, tails));
        tails->any_loose |= tails->loose[j];
    }
    return MODSEL_OK;
}
