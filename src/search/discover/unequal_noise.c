#include "search/discover/unequal_noise.h"

#include "base/work.h"
#include "numeric/summary.h"

#include <math.h>
#include <string.h>

enum { REFITTED_OF_SIZE = 3 };
/* The variance is tried as these powers of the squared mean: those of counts and relative errors.
 */
static const double POWERS[] = {0.5, 1};
/* A mean counts as at least this share of the typical one, so that no weight is infinite. */
static const double MEAN_FLOOR = 0.1;
static const double MIN_GAIN = 10; /* in nll, which equal variances all but never give */

typedef struct weighted_fits {
    const ms_archive *archive;
    ms_tree_scorer scorer;
    size_t best;
    double best_length;
} weighted_fits;

static double profile_nll(const ms_target *target, const double *means, const double *weights)
{
    double rss = 0, logs = 0, rows = (double)target->rows.count;
    for (size_t i = 0; i < target->rows.count; i++) {
        rss += ms_weight(weights, i) * (target->y[i] - means[i]) * (target->y[i] - means[i]);
        logs += log(ms_weight(weights, i));
    }
    return (rows * log(rss) - logs) / 2;
}

/* Leaves `*best` NULL unless some weights suit the formula's residuals far better than the run's.
 */
static ms_status find_weights(const ms_discovery *problem, ms_task *task, const ms_draft *draft,
                              ms_arena *arena, const double **best)
{
    const ms_target *target = &problem->scorer.target;
    size_t rows = target->rows.count;
    double *means;
    MS_ALLOC(task, arena, means, rows);
    MS_TRY(ms_discovery_predict(problem, task, draft, means));
    double typical = ms_geometric_distance(rows, means, NULL);
    double least = profile_nll(target, means, target->weights) - MIN_GAIN;
    for (size_t p = 0; p < MS_COUNT_OF(POWERS) && typical > 0; p++) {
        double *weights;
        MS_ALLOC(task, arena, weights, rows);
        for (size_t i = 0; i < rows; i++)
            weights[i] = ms_weight(target->weights, i) *
                         pow(hypot(means[i] / typical, MEAN_FLOOR), -2 * POWERS[p]);
        double nll = profile_nll(target, means, weights);
        if (isfinite(nll) && nll < least) {
            least = nll;
            *best = weights;
        }
    }
    return MODSEL_OK;
}

static ms_status fit_weighted(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    const weighted_fits *w = state;
    const ms_draft *draft = &w->archive->items[item].draft;
    size_t better = 0;
    for (size_t i = 0; i < item; i++)
        better += w->archive->items[i].draft.size == draft->size;
    double values[MS_DRAFT_MAX_PARAMETERS];
    size_t count = ms_draft_values(draft, values);
    ms_formula_score fit = {.score = INFINITY};
    if (better < REFITTED_OF_SIZE)
        MS_TRY(ms_formula_refit(&w->scorer, task, ms_draft_expr(draft), count, values, &fit));
    ms_text_append(bytes, &fit.score, sizeof fit.score);
    return ms_task_poll(task);
}

static ms_status take_length(ms_task *task, size_t item, void *state, const void *bytes,
                             size_t size)
{
    (void)task;
    weighted_fits *w = state;
    double length;
    memcpy(&length, bytes, size);
    if (length < w->best_length) {
        w->best = item;
        w->best_length = length;
    }
    return MODSEL_OK;
}

static double model_length(const ms_fitted_draft *fitted)
{
    return fitted->fit.score - fitted->fit.nll;
}

ms_status ms_archive_drop_fits_to_noise(const ms_discovery *problem, ms_task *task,
                                        ms_archive *archive)
{
    ms_data data = problem->data;
    if (archive->count == 0 || !ms_likelihood_is_quadratic(&data.likelihood) ||
        !ms_data_estimates_variance(&data))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    data.weights = NULL;
    MS_TRY(find_weights(problem, task, &archive->items[0].draft, &scratch, &data.weights));
    if (!data.weights)
        return MODSEL_OK;
    const ms_request request = {.data = &data, .rows = problem->request.rows};
    ms_search_plan plan = problem->plan;
    plan.request = &request;
    weighted_fits w = {.archive = archive, .best_length = INFINITY};
    MS_TRY(ms_tree_scorer_init(&w.scorer, task, &plan, &scratch));
    MS_TRY(ms_work_run(task, &(ms_work){archive->count, fit_weighted, take_length, &w, NULL, 0}));
    double longest = model_length(&archive->items[w.best]);
    size_t kept = 0;
    for (size_t i = 0; i < archive->count; i++)
        if (i >= w.best || model_length(&archive->items[i]) <= longest)
            archive->items[kept++] = archive->items[i];
    archive->count = kept;
    return MODSEL_OK;
}
