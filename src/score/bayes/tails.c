/* Chains can look well mixed on an improper posterior, so the tails are examined directly: the
 * posterior is profiled along each unbounded parameter, and Laplace's method gives the mass there.
 */
#include "score/bayes/tails.h"

#include "numeric/distributions.h"
#include "numeric/integrate/triangle.h"

#include <string.h>

/* In standard deviations: the profile starts near the mode, so that it can follow a curved ridge,
 * and its mass is tested only well beyond any normal tail. */
enum { FIRST_SDS = 4, TESTED_SDS = 256 };

static const double NEGLIGIBLE_FRACTION = 1e-3; /* Less tail mass does not affect the criteria. */
static const double SATURATED_MARGIN = 1e-5; /* A mean this near its limit suggests separation. */
static const double SINGULAR = 1e-9;         /* a conditional over a marginal standard deviation */

typedef struct probe {
    const ms_posterior *posterior;
    const ms_mode *mode;
    double max_sds[MS_MAX_DIMENSIONS];
    double log_mass; /* of the mode */
    ms_matrix precision;
} probe;

/* Profiles the posterior along coordinate `j`, at doubling distances on one `side` of the mode. */
static ms_status profile_tail(ms_task *task, const probe *p, size_t j, double side, ms_tails *tails)
{
    const ms_density *density = &p->posterior->density;
    const ms_axis *axis = &p->posterior->axes[j];
    size_t dimension = density->dimension;
    bool logarithmic = isfinite(axis->lower) || isfinite(axis->upper);
    double last[MS_MAX_DIMENSIONS];
    double direction[MS_MAX_DIMENSIONS] = {0};
    memcpy(last, p->mode->point, dimension * sizeof *last);
    /* At first the others move with coordinate j as under the normal approximation. */
    direction[j] = 1 / (p->mode->sds[j] * p->mode->sds[j]);
    ms_triangle_solve(p->mode->precision, MS_TRANSPOSED, direction);
    ms_triangle_solve(p->mode->precision, MS_PLAIN, direction);
    double last_log_mass = INFINITY;
    for (int deviations = FIRST_SDS; deviations <= MS_FLAT_PRIOR_SDS && !tails->improper[j];
         deviations *= 2) {
        double distance = deviations * p->mode->sds[j];
        double target = p->mode->point[j] + side * (logarithmic ? log1p(distance) : distance);
        double step = target - last[j];
        double point[MS_MAX_DIMENSIONS];
        double axial[MS_MAX_DIMENSIONS];
        for (size_t i = 0; i < dimension; i++) {
            point[i] = i == j ? target : last[i] + step * direction[i];
            axial[i] = i == j ? target : last[i];
        }
        if (density->log_value(density->state, 0, axial) >
            density->log_value(density->state, 0, point))
            memcpy(point, axial, dimension * sizeof *point);
        double log_value;
        ms_ascent ascent = {0, j, 1, p->max_sds, MS_MAX_ASCENT_STEPS};
        MS_TRY(ms_posterior_maximise(task, p->posterior, &ascent, point, p->precision, &log_value));
        if (!isfinite(log_value))
            continue;
        double log_mass = log_value - ms_root_log_determinant(p->precision, dimension) +
                          log(logarithmic ? distance / (1 + distance) : distance);
        tails->improper[j] =
            deviations >= TESTED_SDS && log_mass > p->log_mass + log(NEGLIGIBLE_FRACTION);
        /* A log-concave tail looks flat only because probabilities are clamped off 0 and 1. */
        if (deviations == MS_FLAT_PRIOR_SDS && log_mass >= last_log_mass &&
            !ms_posterior_is_unimodal(p->posterior))
            tails->level = p->posterior->model->parameters[j].declaration.name;
        last_log_mass = log_mass;
        for (size_t i = 0; i < dimension; i++)
            direction[i] = (point[i] - last[i]) / step;
        memcpy(last, point, dimension * sizeof *last);
    }
    return MODSEL_OK;
}

/* A log-concave likelihood of full rank is integrable unless the estimates diverge, as under
 * separation, which leaves some row with no variance. */
static bool is_known_integrable(const probe *p)
{
    const ms_posterior *posterior = p->posterior;
    if (!ms_posterior_is_unimodal(posterior))
        return false;
    double values[MS_MAX_DIMENSIONS];
    size_t size = posterior->model->count + 1;
    ms_posterior_values(posterior, p->mode->point, values);
    ms_pass_factor(posterior->passes[0], values, ms_matrix_part(p->precision, 0, size, 0, size));
    return ms_pass_min_margin(posterior->passes[0]) > SATURATED_MARGIN;
}

static bool is_singular(const ms_mode *mode, size_t j)
{
    const double *column = ms_matrix_column(mode->precision, j);
    return !(mode->sds[j] * sqrt(ms_dot(j + 1, column, column)) < 1 / SINGULAR);
}

ms_status ms_tails_probe(ms_task *task, const ms_posterior *posterior, const ms_mode *mode,
                         bool redundant, ms_tails *tails)
{
    MS_SCRATCH(scratch);
    size_t dimension = posterior->density.dimension;
    *tails = (ms_tails){0};
    for (size_t j = 0; j < dimension; j++)
        tails->any_improper |= tails->improper[j] =
            j < posterior->model->count && !posterior->axes[j].proper &&
            (!mode->has_covariance || (redundant && is_singular(mode, j)));
    if (tails->any_improper || !mode->has_covariance)
        return MODSEL_OK;
    probe p = {posterior, mode,
               .log_mass = mode->log_value - ms_root_log_determinant(mode->precision, dimension) +
                           MS_LOG_TWO_PI / 2};
    MS_TRY(ms_matrix_new(task, &scratch, dimension + 1, dimension + 1, &p.precision));
    if (!redundant && is_known_integrable(&p))
        return MODSEL_OK;
    for (size_t j = 0; j < dimension; j++)
        p.max_sds[j] = MS_FLAT_PRIOR_SDS * mode->sds[j];
    for (size_t j = 0; j < posterior->model->count; j++) {
        const ms_axis *axis = &posterior->axes[j];
        if (axis->proper)
            continue;
        MS_TRY(profile_tail(task, &p, j, 1, tails));
        if (isinf(axis->lower) && isinf(axis->upper))
            MS_TRY(profile_tail(task, &p, j, -1, tails));
        tails->any_improper |= tails->improper[j];
    }
    return MODSEL_OK;
}
