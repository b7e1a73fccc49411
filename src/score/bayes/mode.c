#include "score/bayes/mode.h"

#include "numeric/integrate/triangle.h"
#include "numeric/step_halving.h"

#include <string.h>

static const double MIN_GAIN = 1e-8; /* Iteration stops at this predicted gain, in nats. */
/* A start on a bound is moved inside to this logit, where the gradient does not yet vanish. */
static const double START_LOGIT = 12;
/* Where the likelihood is flat in a noise parameter, this leaves its curvature to the prior. */
static const double MIN_CURVATURE = 1e-6;

/* Adds a row for each noise parameter, from its own curvature, which is made positive. */
static void linearise_noise(const ms_bayes_model *model, const ms_noise_slopes *slopes,
                            const double *values, ms_matrix rows)
{
    const size_t count = model->count;
    double *right_side = ms_matrix_column(rows, rows.columns - 1);
    memcpy(right_side, ms_matrix_column(rows, count), count * sizeof *right_side);
    memset(ms_matrix_column(rows, count), 0, rows.rows * sizeof *right_side);
    for (size_t j = 0; j < model->noise_count; j++) {
        const size_t place = model->noise_places[j];
        const double gradient = slopes->gradient[place];
        const double root =
            sqrt(fmax(fmax(slopes->hessian[place][place], fabs(gradient)), MIN_CURVATURE));
        *ms_matrix_at(rows, count + j, count + j) = root / values[count + j];
        right_side[count + j] = -gradient / root;
    }
}

/* Writes the Fisher scoring step of the likelihood as a least-squares problem: the triangular root
 * of the Fisher matrix, with the right-hand side in the last column. */
static bool linearise_likelihood(const ms_posterior *posterior, size_t worker, const double *point,
                                 ms_matrix rows)
{
    const ms_bayes_model *model = posterior->model;
    size_t count = model->count;
    double values[MS_MAX_DIMENSIONS];
    ms_posterior_values(posterior, point, values);
    double dispersion = ms_bayes_dispersion(model, values);
    ms_matrix_clear(rows);
    if (ms_pass_factor(posterior->passes[worker], values,
                       ms_matrix_part(rows, 0, count + 1, 0, count + 1)) != MS_MEANS_POSSIBLE)
        return false;
    for (size_t j = 0; j <= count; j++)
        for (size_t i = 0; i <= j; i++)
            *ms_matrix_at(rows, i, j) /= sqrt(dispersion);
    if (model->noise_count > 0)
        linearise_noise(model, ms_pass_noise_slopes(posterior->passes[worker]), values, rows);
    if (model->dispersion > 0)
        return true;
    double *variance_column = ms_matrix_column(rows, count);
    double *right_side = ms_matrix_column(rows, count + 1);
    double n = (double)model->target.rows.count;
    double scaled_deviance = ms_dot(count + 1, variance_column, variance_column);
    memcpy(right_side, variance_column, count * sizeof *right_side);
    memset(variance_column, 0, count * sizeof *variance_column);
    variance_column[count] = sqrt(n / 2) / dispersion;
    right_side[count] = (scaled_deviance - n) / sqrt(2 * n);
    return true;
}

/* Sets `root` to the factor of the least-squares problem whose solution is the next step. */
static bool linearise(const ms_posterior *posterior, const ms_ascent *ascent, const double *point,
                      ms_matrix root, ms_matrix rows)
{
    size_t dimension = posterior->density.dimension;
    ms_matrix_clear(root);
    if (!linearise_likelihood(posterior, ascent->worker, point, rows))
        return false;
    for (size_t j = 0; j < dimension; j++) {
        ms_prior_derivatives prior = ms_axis_derivatives(&posterior->axes[j], point[j]);
        if (ascent->max_sds)
            prior.curvature += 1 / (ascent->max_sds[j] * ascent->max_sds[j]);
        if (j >= ascent->first_fixed && j < ascent->first_fixed + ascent->fixed_count)
            prior = (ms_prior_derivatives){.curvature = 1};
        for (size_t i = 0; i <= j; i++)
            *ms_matrix_at(rows, i, j) *= prior.jacobian;
        *ms_matrix_at(root, j, j) = sqrt(prior.curvature);
        if (prior.curvature > 0)
            *ms_matrix_at(root, j, dimension) = prior.gradient / sqrt(prior.curvature);
    }
    ms_root_absorb(root, rows);
    return isfinite(ms_root_log_determinant(root, dimension));
}

ms_status ms_posterior_maximise(ms_task *task, const ms_posterior *posterior,
                                const ms_ascent *ascent, double *point, ms_matrix precision,
                                double *log_value)
{
    MS_SCRATCH(scratch);
    const ms_density *density = &posterior->density;
    size_t dimension = density->dimension;
    ms_matrix rows;
    MS_TRY(ms_matrix_new(task, &scratch, dimension + 1, dimension + 1, &rows));
    *log_value = density->log_value(posterior, ascent->worker, point);
    ms_matrix_clear(precision);
    for (int steps = 0;
         dimension > 0 && isfinite(*log_value) &&
         linearise(posterior, ascent, point, precision, rows) && steps < ascent->max_steps;
         steps++) {
        MS_TRY(ms_task_poll(task));
        double step[MS_MAX_DIMENSIONS];
        memcpy(step, ms_matrix_column(precision, dimension), dimension * sizeof *step);
        if (!(ms_dot(dimension, step, step) > 2 * MIN_GAIN))
            break;
        ms_triangle_solve(ms_matrix_part(precision, 0, dimension, 0, dimension), MS_PLAIN, step);
        double trial[MS_MAX_DIMENSIONS];
        double trial_value = -INFINITY;
        for (int halving = 0;
             !(trial_value > *log_value) && ms_halved_step(halving, dimension, point, step, trial);
             halving++)
            trial_value = density->log_value(posterior, ascent->worker, trial);
        if (!(trial_value > *log_value))
            break;
        *log_value = trial_value;
        memcpy(point, trial, dimension * sizeof *point);
    }
    return MODSEL_OK;
}

static double start_at(const ms_axis *axis, double estimate)
{
    double coordinate = ms_axis_coordinate(axis, estimate);
    if (coordinate > axis->min_coordinate && coordinate < axis->max_coordinate)
        return coordinate;
    if (isfinite(axis->upper - axis->lower))
        return fmin(fmax(coordinate, -START_LOGIT), START_LOGIT);
    return axis->proper ? ms_axis_quantile(axis, exp(-START_LOGIT))
                        : fmax(-START_LOGIT, axis->min_coordinate);
}

/* Sets A to the inverse transpose of the precision's root, so that the covariance is A'A. */
static ms_status inverse_transposed(ms_task *task, const ms_mode *mode, ms_arena *arena,
                                    ms_matrix *a)
{
    size_t dimension = mode->precision.columns;
    MS_TRY(ms_matrix_new(task, arena, dimension, dimension, a));
    for (size_t j = 0; j < dimension; j++) {
        *ms_matrix_at(*a, j, j) = 1;
        ms_triangle_solve(mode->precision, MS_TRANSPOSED, ms_matrix_column(*a, j));
    }
    return MODSEL_OK;
}

ms_status ms_mode_from(ms_task *task, const ms_posterior *posterior, size_t worker,
                       const double *start, ms_arena *arena, ms_mode *mode)
{
    MS_SCRATCH(scratch);
    size_t dimension = posterior->density.dimension;
    ms_matrix root;
    MS_NEED(task, mode->point = ms_arena_copy(arena, start, dimension, sizeof *start));
    MS_ALLOC(task, arena, mode->sds, dimension);
    MS_TRY(ms_matrix_new(task, arena, dimension + 1, dimension + 1, &root));
    ms_ascent ascent = {worker, .max_steps = MS_MAX_ASCENT_STEPS};
    MS_TRY(ms_posterior_maximise(task, posterior, &ascent, mode->point, root, &mode->log_value));
    mode->precision = ms_matrix_part(root, 0, dimension, 0, dimension);
    ms_matrix a;
    MS_TRY(inverse_transposed(task, mode, &scratch, &a));
    mode->has_covariance = isfinite(mode->log_value);
    for (size_t j = 0; j < dimension; j++) {
        double sd = sqrt(ms_dot(dimension, ms_matrix_column(a, j), ms_matrix_column(a, j)));
        mode->sds[j] = sd > 0 ? sd : INFINITY;
        mode->has_covariance &= isfinite(mode->sds[j]);
    }
    return MODSEL_OK;
}

ms_status ms_mode_find(ms_task *task, const ms_posterior *posterior, ms_arena *arena, ms_mode *mode)
{
    double start[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < posterior->density.dimension; j++)
        start[j] =
            start_at(&posterior->axes[j], ms_bayes_parameter_at(posterior->model, j)->estimate);
    return ms_mode_from(task, posterior, 0, start, arena, mode);
}

ms_status ms_mode_covariance(ms_task *task, const ms_mode *mode, size_t first, size_t count,
                             ms_arena *arena, ms_matrix *root)
{
    MS_SCRATCH(scratch);
    ms_matrix a;
    MS_TRY(inverse_transposed(task, mode, &scratch, &a));
    MS_TRY(ms_matrix_new(task, arena, count, count, root));
    ms_root_absorb(*root, ms_matrix_part(a, 0, a.rows, first, count));
    return MODSEL_OK;
}
