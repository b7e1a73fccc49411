/* The commands that prepare a run and fill a result. In each, `state` is an ms_run_input. */
#pragma once

#include "plan/run.h"
#include "report/result.h"

ms_status ms_run_rank(ms_task *task, const void *state, ms_result *result);
ms_status ms_run_split(ms_task *task, const void *state, ms_result *result);
ms_status ms_run_study(ms_task *task, const void *state, ms_result *result);
