/* Turns the models' scores into ranks, weights and a confidence set. */
#pragma once

#include "select/ranking.h"

/* Sorts the rows, and finds each criterion's best row and the selected row. */
ms_status ms_ranking_sort(ms_task *task, ms_ranking *ranking, ms_arena *arena);

/* The models that searches evaluated but did not return. */
typedef struct ms_omitted {
    double log_weight; /* the log of their total weight by the ranking criterion */
    bool any;
    bool weight_unknown; /* some were ordered by another criterion, so their weight is not known */
    /* The first `subsets` search, which sets the number of models of each size; or NULL. */
    const ms_search *subsets;
} ms_omitted;

void ms_omitted_add(ms_omitted *omitted, const ms_search_result *found, const ms_criterion *by);

/* Finds duplicate fits, weights, the confidence set, posteriors and the Pareto front. */
ms_status ms_ranking_weigh(ms_task *task, ms_ranking *ranking, const ms_omitted *omitted,
                           ms_arena *arena);
