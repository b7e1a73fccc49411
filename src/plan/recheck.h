/* Checks the winner of a run, and ranks the candidates again where the data refute its noise. */
#pragma once

#include "plan/run.h"
#include "report/result.h"
#include "select/comparison.h"

/* `comparison` made the result's ranking. A recheck replaces both, and may point the task at
 * options of its own, which lie in the result's arena. */
ms_status ms_run_check(ms_run *run, ms_task *task, ms_comparison *comparison, ms_result *result);
