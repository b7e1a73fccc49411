#include "search/linear/limits.h"

#include <float.h>
#include <math.h>

/* The bracket stays far from overflow, and a loose threshold only prunes slightly less. */
static const double MAX_DEVIANCE = DBL_MAX / 16;
static const double BISECTION_TOLERANCE = 1e-9;

/* The inverse of the score at one size and rank, valid until the cutoff changes. */
typedef struct ms_deviance_limit {
    double cutoff;
    double limit;
    bool known;
} deviance_limit;

/* Bisects on the log scale. Ties are not pruned, so that the earlier of duplicate fits wins, except
 * among exact fits, of which there may be any number. */
static ms_status invert_score(const ms_shortlist *list, ms_task *task, size_t rank, double cutoff,
                              double *limit)
{
    const ms_subset_problem *problem = list->problem;
    double score, low = ms_subset_exact_deviance(problem), high = MAX_DEVIANCE;
    MS_TRY(ms_subset_score(problem, task, low, rank, &score));
    *limit = -INFINITY;
    if (score >= cutoff || ms_scores_tie(problem, score, cutoff))
        return MODSEL_OK;
    for (low = fmax(low, DBL_MIN); high > low * (1 + BISECTION_TOLERANCE);) {
        double middle = sqrt(low) * sqrt(high);
        MS_TRY(ms_subset_score(problem, task, middle, rank, &score));
        *(score <= cutoff || ms_scores_tie(problem, score, cutoff) ? &low : &high) = middle;
    }
    *limit = high;
    return MODSEL_OK;
}

/* While no subset has a finite score, accept any that could have one, or else a lower deviance. */
static ms_status limit_unscored(const ms_shortlist *list, ms_task *task, size_t size, size_t rank,
                                double *limit)
{
    const ms_subset_problem *problem = list->problem;
    const ms_subset *best = &list->of_size[size];
    double score;
    MS_TRY(ms_subset_score(problem, task, problem->null_deviance, rank, &score));
    *limit = INFINITY;
    if (isinf(score) && best->set && list->top.count >= list->keep && !isnan(best->fit.deviance))
        *limit = best->fit.deviance > problem->min_deviance ? best->fit.deviance : -INFINITY;
    return MODSEL_OK;
}

ms_status ms_deviance_limit_at(ms_deviance_limits *limits, const ms_worker *worker, size_t size,
                               size_t rank, double *limit)
{
    const ms_shortlist *list = limits->list;
    double cutoff = ms_shortlist_cutoff(list, size);
    if (cutoff == INFINITY)
        return limit_unscored(list, worker->task, size, rank, limit);
    if (!limits->known[size])
        MS_ALLOC(worker->task, worker->arena, limits->known[size], list->problem->full.columns + 1);
    deviance_limit *cell = &limits->known[size][rank];
    if (!cell->known || cell->cutoff != cutoff) {
        *cell = (deviance_limit){.cutoff = cutoff, .known = true};
        MS_TRY(invert_score(list, worker->task, rank, cutoff, &cell->limit));
    }
    *limit = cell->limit;
    return MODSEL_OK;
}
