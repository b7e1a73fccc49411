#include "score/bayes/marginal.h"

#include "base/parallel.h"
#include "numeric/distributions.h"
#include "numeric/integrate/triangle.h"

#include <string.h>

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

ms_status ms_marginal_make(ms_task *task, const ms_posterior *posterior, ms_arena *arena,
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
