/* Minus the log of the marginal likelihood (Kass & Raftery 1995). */
#include "base/parallel.h"
#include "numeric/distributions.h"
#include "numeric/integrate/triangle.h"
#include "score/bayes/default_prior.h"
#include "score/bayes/integrate.h"
#include "score/bayes/posterior.h"
#include "score/criteria.h"
#include "score/gaussian_marginal.h"

#include <string.h>

/* The posterior with whatever has a closed form integrated out: the conjugate parameters, or else a
 * variance with an inverse gamma prior. */

enum { PADDING_ROWS = 16 }; /* These fill two cache lines. */

/* The data's triangular factor does not depend on the variance, so it is cached. */
typedef struct workspace {
    double values[MS_MAX_DIMENSIONS];
    bool is_cached;
    bool possible;
    ms_matrix data;
    ms_matrix unit; /* the transpose of a triangle with ones on its diagonal */
} workspace;

typedef struct marginal {
    const ms_posterior *posterior;
    workspace *workspaces;
} marginal;

/* The log posterior with the conjugate parameters b ~ N(m, S^2) integrated out. With residuals r at
 * m, the R factor of [J r] stacked on [sigma/S 0] gives the penalised rss by its last entry, and
 * the determinant by the rest of its diagonal. */
static double without_conjugate(const void *state, size_t worker, const double *point)
{
    const marginal *m = state;
    const ms_posterior *posterior = m->posterior;
    const ms_bayes_model *model = posterior->model;
    size_t count = model->conjugate_count;
    workspace *work = &m->workspaces[worker];
    double values[MS_MAX_DIMENSIONS];
    values[model->count] = model->dispersion;
    for (size_t j = 0; j < count; j++)
        values[j] = posterior->axes[j].prior.first;
    double value = ms_axes_values(posterior->axes + count, posterior->density.dimension - count,
                                  point, values + count);
    size_t bytes = model->count * sizeof *values;
    if (!work->is_cached || memcmp(values, work->values, bytes) != 0) {
        work->possible =
            ms_pass_factor(posterior->passes[worker], values, work->data) == MS_MEANS_POSSIBLE;
        work->is_cached = true;
        memcpy(work->values, values, bytes);
    }
    if (!work->possible)
        return -INFINITY;
    double variance = values[model->count];
    double prior_pivots[MS_MAX_DIMENSIONS];
    double pivots[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < count; j++)
        pivots[j] = prior_pivots[j] = variance / pow(posterior->axes[j].prior.second, 2);
    value += ms_bayes_log_likelihood(model, ms_root_absorb_diagonal(work->data, pivots, work->unit),
                                     variance);
    for (size_t j = 0; j < count; j++)
        value -= log(pivots[j] / prior_pivots[j]) / 2;
    return isfinite(value) ? value : -INFINITY;
}

/* The log posterior with an inverse gamma variance integrated out. */
static double without_variance(const void *state, size_t worker, const double *point)
{
    const ms_posterior *posterior = state;
    const ms_bayes_model *model = posterior->model;
    const ms_axis *variance = &posterior->axes[model->count];
    double values[MS_MAX_DIMENSIONS];
    double log_prior = ms_axes_values(posterior->axes, model->count, point, values);
    double deviance = ms_pass_deviance(posterior->passes[worker], values, NULL);
    double shape = variance->prior.first + (double)model->target.rows.count / 2;
    double value = log_prior - model->target.constant + variance->log_constant +
                   ms_log_gamma(shape) - shape * log(variance->prior.second + deviance / 2);
    return isfinite(value) ? value : -INFINITY;
}

/* The density's coordinates are the posterior's from `*first` on. */
static ms_status marginal_make(ms_task *task, const ms_posterior *posterior, ms_arena *arena,
                               ms_density *density, size_t *first)
{
    const ms_bayes_model *model = posterior->model;
    *density = posterior->density;
    *first = model->conjugate_count;
    if (model->conjugate_count > 0) {
        marginal *m;
        MS_ALLOC(task, arena, m, 1);
        m->posterior = posterior;
        size_t workers = ms_parallel_workers(task, 0), order = model->conjugate_count + 1;
        MS_ALLOC(task, arena, m->workspaces, workers);
        for (workspace *work = m->workspaces; work < m->workspaces + workers; work++) {
            MS_TRY(ms_matrix_new(task, arena, order, order, &work->data));
            /* The padding avoids false sharing with the next thread's matrix. */
            MS_TRY(ms_matrix_new(task, arena, order + PADDING_ROWS, order, &work->unit));
        }
        double size = (double)order;
        *density = (ms_density){density->dimension - *first, without_conjugate, m,
                                2 * density->cost + size * size * (4 + size / 8)};
        return MODSEL_OK;
    }
    const ms_axis *variance = model->dispersion == 0 ? &posterior->axes[model->count] : NULL;
    if (variance && variance->prior.kind == MS_PRIOR_INVGAMMA && variance->lower == 0 &&
        isinf(variance->upper))
        *density = (ms_density){model->count, without_variance, posterior, density->cost};
    return MODSEL_OK;
}

static ms_status refuse_mixed_transforms(ms_task *task, const ms_scoring *scoring, ms_score *score)
{
    return ms_score_refuse(
        task, scoring, score,
        "the candidates' left sides differ, and the default prior is flat on "
        "each one's own scale; give proper priors in `where`, or use fbf or bic");
}

static ms_status penalised_evidence(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    const ms_learner *learner = scoring->learner;
    if (learner->ops->evidence)
        MS_TRY(learner->ops->evidence(learner, task, scoring->request, scoring->fit, &score->value,
                                      &score->basis));
    if (isnan(score->value))
        return ms_score_refuse(
            task, scoring, score,
            "of the tuned families, only gaussian ridge and kernel with a positive "
            "lambda have an evidence; use cv, or give priors to a terms model");
    return scoring->mixed_transforms ? refuse_mixed_transforms(task, scoring, score) : MODSEL_OK;
}

static ms_status integrate(ms_task *task, ms_scoring *scoring, bool default_prior, ms_score *score)
{
    MS_SCRATCH(scratch);
    ms_bayes_model model;
    MS_TRY(ms_bayes_model_make(task, scoring, &scratch, &model, score));
    if (!score->unavailable && default_prior)
        MS_TRY(ms_default_prior_apply(task, scoring, &model, score));
    ms_posterior posterior;
    if (!score->unavailable)
        MS_TRY(ms_posterior_make(task, scoring, &model, MS_PRIOR_UNIFORM, &scratch, &posterior,
                                 score));
    if (score->unavailable)
        return MODSEL_OK;
    bool missing[MS_MAX_DIMENSIONS];
    bool any = false;
    for (size_t j = 0; j < posterior.density.dimension; j++)
        any |= missing[j] = !posterior.axes[j].proper;
    if (any && !default_prior)
        return ms_refuse_missing(task, scoring, &model, missing, "proper prior",
                                 " (bounds mean a uniform prior); or use fbf, which needs none",
                                 score);

    ms_mode mode;
    ms_density density;
    size_t first;
    ms_integrand integrand;
    ms_integral integral;
    MS_TRY(ms_mode_find(task, &posterior, &scratch, &mode));
    MS_TRY(marginal_make(task, &posterior, &scratch, &density, &first));
    MS_TRY(ms_integrand_for_integral(task, &posterior, &mode, &density, first,
                                     ms_bayes_seed(task, scoring), &scratch, &integrand));
    MS_TRY(ms_integrand_integrate(task, &integrand, &integral));
    score->value = -integral.log_value;
    return ms_integral_check(task, scoring, "evidence", &integral, score);
}

/* The g-prior is defined for the coefficients of a design, and applies unless any prior is given.
 */
static bool takes_default_prior(const ms_parametric *parametric)
{
    for (size_t d = 0; d < parametric->declaration_count; d++)
        if (ms_declaration_has_prior(&parametric->declarations[d]))
            return false;
    return parametric->expr.count == 0;
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    const ms_data *data = scoring->request->data;
    if (scoring->fit->shrunken)
        return penalised_evidence(task, scoring, score);
    MS_TRY(ms_scoring_find_parameters(task, scoring));
    if (!scoring->parametric || !takes_default_prior(scoring->parametric))
        return integrate(task, scoring, false, score);

    if (scoring->mixed_transforms)
        return refuse_mixed_transforms(task, scoring, score);
    score->basis = scoring->parametric->intercept ? MS_EVIDENCE_DEFAULT : MS_EVIDENCE_NO_INTERCEPT;
    if (ms_likelihood_is_quadratic(&data->likelihood)) {
        score->value = ms_default_evidence_exact(scoring);
        return MODSEL_OK;
    }
    if (data->likelihood.family->is_quadratic)
        return ms_score_refuse(task, scoring, score,
                               "the gaussian family has a default prior only with the identity "
                               "link; give each parameter a prior in `where`, or use fbf");
    return integrate(task, scoring, true, score);
}

const ms_criterion ms_criterion_evidence = {
    .name = "evidence",
    .title = "evidence",
    .scale = MS_SCALE_NATS,
    .traits = MS_MARGINAL_LIKELIHOOD | MS_APPROXIMATES_EVIDENCE | MS_MONTE_CARLO,
    .needs = MS_NEEDS_LEARNER,
    .needs_likelihood = true,
    .compute = compute,
};
