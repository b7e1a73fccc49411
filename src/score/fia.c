/* The Fisher information approximation to the stochastic complexity (Rissanen 1996). */
#include "base/parallel.h"
#include "numeric/distributions.h"
#include "numeric/integrate/quadrature.h"
#include "numeric/integrate/quasi_monte_carlo.h"
#include "numeric/integrate/triangle.h"
#include "score/bayes/integrate.h"
#include "score/bayes/posterior.h"
#include "score/criteria.h"

/* The Riemannian volume of a model: the integral of the root of the Fisher matrix's determinant. */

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

/* Integrates the Fisher matrix per row over the bounds of the axes, which must be finite. */
static ms_status model_volume(ms_task *task, const ms_posterior *posterior, uint64_t seed,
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

static ms_status require_box(ms_task *task, const ms_scoring *scoring,
                             const ms_posterior *posterior, ms_score *score)
{
    const ms_bayes_model *model = posterior->model;
    bool missing[MS_MAX_DIMENSIONS];
    bool any = false;
    for (size_t j = 0; j < posterior->density.dimension; j++) {
        const ms_axis *axis = &posterior->axes[j];
        any |= missing[j] =
            !isfinite(axis->upper - axis->lower) || (j == model->count && axis->lower == 0);
    }
    if (any)
        return ms_refuse_missing(task, scoring, model, missing, "bounds on both sides",
                                 model->dispersion == 0 && missing[model->count]
                                     ? " (sigma2 must stay above 0, unless --sigma gives it)"
                                     : "",
                                 score);
    if (scoring->fit->df < (double)model->count)
        return ms_score_refuse(task, scoring, score,
                               "some parameters are redundant, so the model has no volume; fix "
                               "them with := or remove them");
    return MODSEL_OK;
}

/* Priors do not bound the reported fit, but FIA needs the maximum within the box it integrates. */
static ms_status refit_in_box(ms_task *task, const ms_scoring *scoring, ms_arena *arena,
                              ms_fit *fit)
{
    const ms_parametric *parametric = scoring->parametric;
    ms_declaration *bounded;
    MS_NEED(task, bounded = ms_arena_copy(arena, parametric->declarations,
                                          parametric->declaration_count, sizeof *bounded));
    for (size_t d = 0; d < parametric->declaration_count; d++) {
        ms_declaration *each = &bounded[d];
        ms_axis axis;
        if (each->fixed || &parametric->declarations[d] == parametric->variance ||
            !ms_axis_make(each, MS_PRIOR_UNIFORM, &axis))
            continue;
        each->lower = axis.lower;
        each->upper = axis.upper;
        if (each->start < each->lower || each->start > each->upper)
            each->start = NAN;
    }
    const ms_learner *learner;
    MS_TRY(scoring->learner->ops->redeclare(scoring->learner, task, bounded, arena, &learner));
    ms_request request = *scoring->request;
    request.warm = NULL;
    *fit = ms_fit_blank(request.rows.count);
    return learner->ops->fit(learner, task, &request, arena, fit);
}

/* The best nll within the bounds, which the variance's estimate may lie outside. */
static double bounded_nll(const ms_posterior *posterior, const ms_fit *fit)
{
    const ms_bayes_model *model = posterior->model;
    double dispersion = model->dispersion;
    if (dispersion == 0) {
        const ms_axis *axis = &posterior->axes[model->count];
        dispersion = fmin(fmax(fit->dispersion, axis->lower), axis->upper);
    }
    return -ms_bayes_log_likelihood(model, fit->deviance, dispersion);
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    MS_SCRATCH(scratch);
    ms_bayes_model model;
    ms_posterior posterior;
    MS_TRY(ms_bayes_model_make(task, scoring, &scratch, &model, score));
    if (!score->unavailable)
        MS_TRY(ms_posterior_make(task, scoring, &model, MS_PRIOR_UNIFORM, &scratch, &posterior,
                                 score));
    if (!score->unavailable)
        MS_TRY(require_box(task, scoring, &posterior, score));
    if (score->unavailable)
        return MODSEL_OK;
    ms_fit fit = *scoring->fit;
    bool outside = false;
    for (size_t j = 0; j < model.count; j++)
        outside |= model.parameters[j].estimate < posterior.axes[j].lower ||
                   model.parameters[j].estimate > posterior.axes[j].upper;
    if (outside)
        MS_TRY(refit_in_box(task, scoring, &scratch, &fit));
    if (!ms_fit_usable(&fit))
        return ms_score_refuse(task, scoring, score,
                               "the model cannot be fitted within its priors' ranges: %s",
                               fit.message);
    ms_integral volume;
    MS_TRY(model_volume(task, &posterior, ms_bayes_seed(task, scoring), &volume));
    if (volume.log_value == -INFINITY)
        return ms_score_refuse(task, scoring, score,
                               "the Fisher matrix is singular throughout the bounds, as it is for "
                               "a threshold inside a comparison; use evidence or mdl");
    double k = (double)ms_bayes_dimension(&model);
    score->parts[0] = bounded_nll(&posterior, &fit);
    score->parts[1] = k / 2 * (log((double)model.target.rows.count) - MS_LOG_TWO_PI);
    score->parts[2] = volume.log_value;
    score->value = score->parts[0] + score->parts[1] + score->parts[2];
    return ms_integral_check(task, scoring, "fia", &volume, score);
}

const ms_criterion ms_criterion_fia = {
    .name = "fia",
    .title = "FIA",
    .scale = MS_SCALE_NATS,
    .traits = MS_APPROXIMATES_EVIDENCE | MS_MONTE_CARLO,
    .needs = MS_NEEDS_LEARNER,
    .needs_likelihood = true,
    .part_names = {"fit", "dimension", "geometry"},
    .parts_shown = 3,
    .compute = compute,
};
