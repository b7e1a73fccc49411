/* The part that the subsets which a search does not return have in its averaged coefficients. */
#pragma once

#include "search/linear/weights.h"

/* Whether the run reports averaged coefficients, as a fold or a simulation does not. */
static inline bool ms_subset_wants_average(const ms_subset_problem *problem, const ms_task *task)
{
    return problem->request->detail && task->depth == 0 && !problem->goal->best_of_size_only &&
           !problem->goal->simulated;
}

/* Returns how many of a search's `count` subsets may be fitted for the average. */
size_t ms_unlisted_limit(const ms_subset_problem *problem, double count);

/* Sets the result's `averaging`, from finished `weights` and their `summary`. `members` are in the
 * order of ms_term_list_compare(). `is_chain` says that the sample came from the Markov chain. */
ms_status ms_unlisted_average(ms_task *task, ms_subset_weights *weights,
                              const ms_inclusion_weights *summary, const ms_subset *members,
                              bool is_chain, ms_arena *arena, ms_search_result *result);
