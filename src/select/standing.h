/* From scores to standings. */
#pragma once

#include "select/ranking.h"

/* Sorts the rows, and finds each criterion's winner and the selected row. */
ms_status ms_standing_order(ms_task *task, ms_ranking *ranking, ms_arena *arena);

/* The members that searches saw and did not return. */
typedef struct ms_left_out {
    double log_weight; /* by the ranking criterion */
    bool any;
    bool unweighed; /* some were ordered by another criterion, so their weight is not known */
    /* The first `subsets` search, which puts every model of each size in the run; or NULL. */
    const ms_search *subsets;
} ms_left_out;

void ms_left_out_add(ms_left_out *left_out, const ms_findings *findings, const ms_criterion *by);

/* How sure the choice is: twins, weights, the confidence set, posteriors and the Pareto front. */
ms_status ms_standing_weigh(ms_task *task, ms_ranking *ranking, const ms_left_out *left_out,
                            ms_arena *arena);
