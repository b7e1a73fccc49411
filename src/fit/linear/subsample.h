/* A systematic sample of a tall problem's rows, whose fit is a cheap start for the whole. */
#pragma once

#include "fit/linear/solve.h"

enum { MS_SUBSAMPLE_RATIO = 16 }; /* the problem's rows for each of the sample's */

/* Whether the sample's fit would be close to the problem's only optimum, and cost less than the
 * steps that it saves. */
bool ms_subsample_helps(const ms_linear_problem *problem);

ms_status ms_subsample_make(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                            ms_linear_problem *sample);
