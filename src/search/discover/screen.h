/* Chooses the variables that proposers see, where the problem has more than they take. */
#pragma once

#include "search/discover/working.h"

/* Takes the variables of `best`, which may be NULL, then those on which its residuals depend, alone
 * or in products. A few others, which differ with `turn`, are added to a short list. */
ms_status ms_screen_variables(const ms_discovery *problem, ms_task *task,
                              const ms_working_response *response, const ms_draft *best,
                              uint64_t turn, ms_variable_choice *choice);
