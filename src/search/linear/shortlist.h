/* The subsets that a search returns: the best `keep` overall, and the best of each size. */
#pragma once

#include "search/linear/weights.h"

#include <math.h>

typedef struct ms_shortlist {
    const ms_subset_problem *problem;
    ms_task *task;
    ms_arena *arena;
    size_t keep;
    ms_subset_array top; /* a heap, the worst first */
    ms_subset *of_size;
    ms_subset offered;
    bool sees_all; /* every subset will be added to the weights */
    ms_subset_weights weights;
} ms_shortlist;

ms_status ms_shortlist_init(ms_shortlist *list, ms_task *task, const ms_subset_problem *problem,
                            bool sees_all, ms_arena *arena);

/* Copies a subset into `slot`, reusing its memory where that is large enough. */
ms_status ms_subset_set(ms_subset *slot, ms_task *task, ms_term_list terms, ms_subset_fit fit,
                        ms_arena *arena);

/* Whether two scores differ by no more than rounding. */
bool ms_scores_tie(const ms_subset_problem *problem, double a, double b);

/* Returns the score that a subset of this size must beat to enter the shortlist. */
static inline double ms_shortlist_cutoff(const ms_shortlist *list, size_t size)
{
    if (!list->of_size[size].set || list->top.count < list->keep)
        return INFINITY;
    double own = list->of_size[size].fit.score;
    return list->keep > 0 && list->top.items->fit.score > own ? list->top.items->fit.score : own;
}

bool ms_shortlist_wants(const ms_shortlist *list, size_t size, double score);

/* Adds a subset, whose terms may be in any order, if it scores well enough. */
ms_status ms_shortlist_offer(ms_shortlist *list, ms_term_list terms, ms_subset_fit fit);

/* Sets the result's members, smallest first, and its averaging. With `weighed` the weights cover
 * every subset, and give inclusion weights too; otherwise they cover the members. */
ms_status ms_shortlist_finish(ms_shortlist *list, bool weighed, ms_arena *arena,
                              ms_search_result *result);
