/* Chooses a kernel's bandwidth, the relevance of each of its terms, and whether to compress them.
 */
#pragma once

#include "tune/tuning_set.h"

/* Gives the set a copy of its plan in which these are fixed. */
ms_status ms_bandwidth_fix(ms_task *task, double gamma, const double *relevances, bool compresses,
                           ms_arena *arena, ms_tuning_set *set);

/* Chooses them on the set's rows, and fixes them likewise. */
ms_status ms_bandwidth_choose(ms_task *task, ms_arena *arena, ms_tuning_set *set);
