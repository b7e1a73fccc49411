/* Among the line-up's models that predict equally well, selects the easiest to read. */
#pragma once

#include "select/comparison.h"

/* Moves that model to the first row of a sorted ranking, and selects it. Every `delta` stays the
 * distance from the best score, whose row is still the ranking criterion's winner. Under BIC, it
 * does the same for a spline that shows the winner to lack fit. */
ms_status ms_ranking_prefer_readable(ms_task *task, const ms_candidate_set *candidates,
                                     ms_arena *arena, ms_ranking *ranking);
