/* The steps of ms_run_prepare() that decide what becomes of the gaps in predictors. */
#pragma once

#include "plan/run.h"

/* For the line-up: reads the few odd cells of a numeric predictor as missing. */
ms_status ms_run_blank_odd_cells(ms_run *run, ms_task *task, ms_arena *arena);

/* Decides whether the run imputes and, if so, adds the indicators of gaps to `.`. For the line-up,
 * `used` marks its columns, and gains the indicators; otherwise it is NULL. */
ms_status ms_run_choose_missing(ms_run *run, ms_task *task, bool *used, ms_arena *arena);

/* Sets `is_imputed` in those `used` columns that are predictors and nothing else. */
ms_status ms_run_mark_imputed(ms_run *run, ms_task *task, const bool *used);

/* Fills the gaps of `view`, which is the table of the run's data, and says so. */
ms_status ms_run_fill_gaps(ms_run *run, ms_task *task, ms_table *view, ms_arena *arena);
