#include "search/linear/limits.h"

#include <float.h>
#include <math.h>

/* The inverse of the score at one size and rank, which holds until the score to beat changes. */
typedef struct ms_deviance_limit {
    double cutoff;
    double limit;
    bool known;
} deviance_limit;

ms_status ms_deviance_limits_init(ms_deviance_limits *limits, ms_task *task,
                                  const ms_shortlist *list, ms_arena *arena)
{
    limits->list = list;
    MS_ALLOC(task, arena, limits->known, list->problem->search->most_terms + 1);
    return MODSEL_OK;
}

/* Ties are worth seeing, so that the earlier of twins wins; but not among exact fits, of which
 * there may be any number. */
static ms_status invert_score(const ms_shortlist *list, ms_task *task, size_t rank, double cutoff,
                              double *limit)
{
    const ms_subset_problem *problem = list->problem;
    double score, low = ms_subset_exact_deviance(problem), high = DBL_MAX / 16;
    MS_TRY(ms_subset_score(problem, task, low, rank, &score));
    *limit = -INFINITY;
    if (score >= cutoff || ms_scores_tie(problem, score, cutoff))
        return MODSEL_OK;
    for (low = fmax(low, DBL_MIN); high > low * (1 + 1e-9);) {
        double middle = sqrt(low) * sqrt(high);
        MS_TRY(ms_subset_score(problem, task, middle, rank, &score));
        *(score <= cutoff || ms_scores_tie(problem, score, cutoff) ? &low : &high) = middle;
    }
    *limit = high;
    return MODSEL_OK;
}

/* Where no subset so far has a score, any that can have one is wanted, and else a closer fit. */
static ms_status limit_unscored(const ms_shortlist *list, ms_task *task, size_t size, size_t rank,
                                double *limit)
{
    const ms_subset_problem *problem = list->problem;
    const ms_listed *best = &list->of_size[size];
    double score;
    MS_TRY(ms_subset_score(problem, task, problem->null_deviance, rank, &score));
    *limit = INFINITY;
    if (isinf(score) && best->set && list->top.count >= list->keep &&
        !isnan(best->verdict.deviance))
        *limit =
            best->verdict.deviance > problem->least_deviance ? best->verdict.deviance : -INFINITY;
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
        MS_ALLOC(worker->task, worker->arena, limits->known[size],
                 list->problem->whole.columns + 1);
    deviance_limit *cell = &limits->known[size][rank];
    if (!cell->known || cell->cutoff != cutoff) {
        *cell = (deviance_limit){.cutoff = cutoff, .known = true};
        MS_TRY(invert_score(list, worker->task, rank, cutoff, &cell->limit));
    }
    *limit = cell->limit;
    return MODSEL_OK;
}
