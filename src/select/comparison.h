/* A comparison fits, scores and ranks a candidate set on some rows. Nested cross-validation and
 * simulation studies repeat it. */
#pragma once

#include "select/candidate_set.h"
#include "select/ranking.h"

typedef struct ms_comparison {
    const ms_candidate_set *candidates;
    /* Without `detail`, only what is needed to select a model is computed. */
    ms_request request;
    const ms_parts *parts; /* NULL inside folds and simulations */
    const ms_metric *metric;
    size_t criterion_count;
    const ms_criterion *const *criteria;
    size_t by;                 /* the index of the criterion that ranks */
    double reference_variance; /* see ms_comparison_prepare() */
} ms_comparison;

/* Chooses the criteria and the metric as the task's options say. `parts` may be NULL. */
ms_status ms_comparison_choose_criteria(ms_comparison *comparison, ms_task *task, ms_arena *arena,
                                        ms_warnings *notes);

/* Returns whether any criterion has this requirement, such as MS_NEEDS_SPLIT. */
bool ms_comparison_needs(const ms_comparison *comparison, unsigned need);

/* Prepares, fits, scores and ranks. Close the ranking's spill file even after a failure. */
ms_status ms_comparison_run(const ms_comparison *comparison, ms_task *task, ms_arena *arena,
                            ms_ranking *ranking);
