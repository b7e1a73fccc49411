/* The posterior of N exchangeable copies of a repeat has N! images of each mode, too many to find.
 * Its integral is N! times that over the region where the copies are in order. */
#pragma once

#include "score/bayes/mode.h"

/* Restricts `density`, whose coordinates are the posterior's from `first` on, to that region, and
 * multiplies it by the number of permutations. Moves `mode` into the region. Does nothing to a
 * model with no exchangeable copies. */
ms_status ms_restrict_to_ordered(ms_task *task, const ms_parametric *parametric, size_t first,
                                 ms_arena *arena, ms_posterior *posterior, ms_density *density,
                                 ms_mode *mode);

/* Replaces a mode by its image in the region, if the posterior has been restricted. */
ms_status ms_mode_put_in_order(ms_task *task, const ms_posterior *posterior, size_t worker,
                               ms_arena *arena, ms_mode *mode);
