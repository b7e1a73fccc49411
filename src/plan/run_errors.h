/* What the options say about the errors of a run: their order in time, and a known covariance. */
#pragma once

#include "plan/run.h"

/* Sets the data's `steps` from --time and --group. The data's rows must be chosen. */
ms_status ms_run_find_steps(ms_run *run, ms_task *task, ms_arena *arena);

/* Gives the run's default likelihood the errors of --covariance, if that is given. */
ms_status ms_run_read_covariance(ms_run *run, ms_task *task, ms_arena *arena);
