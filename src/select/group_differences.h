/* Relates the scored members of a `vary` to each other. */
#pragma once

#include "select/members.h"

/* Fits again any member that is worse than one nested in it. Then tests each against `shared`, and
 * sets the weights from which the parameters' importance is summed. */
ms_status ms_compare_group_differences(ms_task *task, const ms_comparison *comparison,
                                       const ms_search *search, ms_arena *arena,
                                       ms_scored_search *searched);
