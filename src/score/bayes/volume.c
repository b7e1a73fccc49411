#include "score/bayes/volume.h"

#include "base/parallel.h"
#include "numeric/distributions.h"
#include "numeric/integrate/quadrature.h"
#include "numeric/integrate/quasi_monte_carlo.h"
#include "numeric/integrate/triangle.h"
#include "score/bayes/integrate.h"

static const double TOLERANCE = 0.002; /* In nats; far below what separates two models. */
/* Beyond this error, quasi-Monte Carlo has missed where the volume is concentrated. */
static const double QMC_ERROR_LIMIT = 0.01;

/* The box between the parameters' bounds, over which the volume element is integrated. */
typedef struct box {
    const ms_posterior *posterior;
    ms_axis *axes; /* uniform */
    ms_matrix *roots;
    atomic_bool *overflows;
} box;

/* The log of the volume element, ln sqrt det J'WJ. */
static double log_element(const box *b, size_t worker, const double *values)
{
    ms_means means = ms_pass_factor(b->posterior->passes[worker], values, b->roots[worker]);
    if (means == MS_MEANS_IMPOSSIBLE)
        return -INFINITY;
    double value = ms_root_log_determinant(b->roots[worker], b->posterior->model->count);
    if (means == MS_MEANS_POSSIBLE && value < INFINITY)
        return value;
    *b->overflows = true;
    return -INFINITY;
}

/* The volume element times the uniform density, in unconstrained coordinates, where a power
 * singularity at a bound becomes an exponential tail. */
static double on_axes(const void *state, size_t worker, const double *point)
{
    const box *b = state;
    double values[MS_MAX_DIMENSIONS];
    double log_density = ms_axes_values(b->axes, b->posterior->model->count, point, values);
    return log_density + log_element(b, worker, values);
}

/* The same on the unit cube. The map sin^2 removes an inverse square root singularity. */
static double on_cube(const void *state, size_t worker, const double *point)
{
    const box *b = state;
    double values[MS_MAX_DIMENSIONS];
    double log_jacobian = 0;
    for (size_t j = 0; j < b->posterior->model->count; j++) {
        double angle = MS_PI / 2 * point[j];
        values[j] = ms_axis_at(&b->axes[j], 2 * log(tan(angle))).value;
        log_jacobian += log(MS_PI / 2 * sin(2 * angle));
    }
    return log_jacobian + log_element(b, worker, values);
}

static ms_density density_of(const box *b,
                             double (*log_value)(const void *, size_t, const double *))
{
    const ms_bayes_model *model = b->posterior->model;
    return (ms_density){model->count, log_value, b,
                        (2 + (double)model->count) * ms_pass_cost(model)};
}

/* The mean of the element over the box. */
static ms_status average(ms_task *task, const box *b, uint64_t seed, ms_integral *mean)
{
    const ms_bayes_model *model = b->posterior->model;
    if (!model->tape && ms_likelihood_is_quadratic(&model->target.data->likelihood)) {
        const double zeros[MS_MAX_DIMENSIONS] = {0};
        *mean = (ms_integral){.log_value = log_element(b, 0, zeros)};
        return MODSEL_OK;
    }
    if (model->count > MS_QUADRATURE_DIMENSIONS) {
        ms_density cube = density_of(b, on_cube);
        MS_TRY(ms_quasi_monte_carlo(task, &cube, seed, TOLERANCE, QMC_ERROR_LIMIT, mean));
        if (mean->error <= QMC_ERROR_LIMIT || *b->overflows)
            return MODSEL_OK;
    }
    ms_density density = density_of(b, on_axes);
    return ms_integrand_integrate(
        task, &(ms_integrand){&density, b->axes, .singular_edges = true, .seed = seed}, mean);
}

/* A ratio estimate of that mean, since the volume element of a subsample of the rows is usually
 * nearly proportional to the full one. The error is large where it is not. */
static ms_status average_by_sample(ms_task *task, const box *b, uint64_t seed, ms_integral *mean)
{
    MS_SCRATCH(scratch);
    ms_bayes_model model;
    ms_posterior posterior;
    ms_integral known;
    MS_TRY(ms_bayes_model_subsample(task, b->posterior->model, seed, &scratch, &model));
    MS_TRY(ms_posterior_on_axes(task, &model, b->posterior->axes, &scratch, &posterior));
    box sample = *b;
    sample.posterior = &posterior;
    MS_TRY(average(task, &sample, seed, &known));
    if (!isfinite(known.log_value) || !(known.error <= QMC_ERROR_LIMIT))
        return MODSEL_OK;
    ms_density cube = density_of(b, on_cube);
    ms_density cheap = density_of(&sample, on_cube);
    return ms_quasi_monte_carlo_by_ratio(task, &cube, &cheap, known, ~seed, TOLERANCE, mean);
}

/* The variance v has information 1/(2 v^2) and divides the other parameters' information. This is
 * the log of the resulting factor, integrated over v unless that is known. */
static double log_variance_factor(const ms_posterior *posterior)
{
    const ms_bayes_model *model = posterior->model;
    double half = (double)model->count / 2;
    if (model->dispersion > 0)
        return -half * log(model->dispersion);
    const ms_axis *axis = &posterior->axes[model->count];
    double span = log(axis->upper / axis->lower);
    return -log(2) / 2 - half * log(axis->lower) +
           log(half > 0 ? -expm1(-half * span) / half : span);
}

ms_status ms_model_volume(ms_task *task, const ms_posterior *posterior, uint64_t seed,
                          ms_integral *volume)
{
    MS_SCRATCH(scratch);
    const ms_bayes_model *model = posterior->model;
    size_t workers = ms_parallel_workers(task, 0);
    atomic_bool overflows = false;
    box b = {posterior, .overflows = &overflows};
    MS_ALLOC(task, &scratch, b.axes, model->count);
    MS_ALLOC(task, &scratch, b.roots, workers);
    for (size_t w = 0; w < workers; w++)
        MS_TRY(ms_matrix_new(task, &scratch, model->count + 1, model->count + 1, &b.roots[w]));
    double log_box = 0;
    for (size_t j = 0; j < model->count; j++) {
        ms_declaration side = {.lower = posterior->axes[j].lower,
                               .upper = posterior->axes[j].upper};
        ms_axis_make(&side, MS_PRIOR_UNIFORM, &b.axes[j]);
        log_box += log(side.upper - side.lower);
    }
    *volume = (ms_integral){.error = INFINITY};
    if (model->count > 1 && ms_bayes_model_has_many_rows(model))
        MS_TRY(average_by_sample(task, &b, seed, volume));
    if (!(volume->error <= QMC_ERROR_LIMIT))
        MS_TRY(average(task, &b, seed, volume));
    volume->log_value += log_box + log_variance_factor(posterior) -
                         (double)model->count / 2 * log((double)model->target.rows.count);
    if (overflows)
        volume->log_value = INFINITY;
    /* Unlike a likelihood, the element has no tall, thin modes that hold most of its integral. */
    volume->may_miss_modes = false;
    return MODSEL_OK;
}
