/* Turns the archive of `discover` into the members of a search. */
#pragma once

#include "search/discover/archive.h"

/* Scores the archive's formulas by the plan's criterion on all its rows, and returns the best and
 * the best of each size. The archive must be in order, and is spent. At depth 0, a cancellation
 * keeps the order of the archive and sets `*interrupted`. */
ms_status ms_finalists_choose(const ms_discovery *problem, ms_task *task,
                              const ms_tree_scorer *scorer, ms_archive *archive, bool *interrupted,
                              ms_arena *arena, ms_search_result *result);

/* Makes members of an archive that is in order, and in the columns of the run's table. If it is
 * empty, the constant model is returned so that its fit reports why. */
ms_status ms_finalists_return(ms_task *task, const ms_search_plan *plan, ms_archive *finalists,
                              ms_arena *arena, ms_search_result *result);
