/* Generalised least squares for a linear predictor. */
#pragma once

#include "fit/gls/gls.h"
#include "fit/linear/solve.h"

/* Replaces `solution`, which took the errors as independent, by the one under their structure. The
 * same columns are kept. */
ms_status ms_gls_refine_linear(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                               ms_linear_solution *solution, ms_gls_solution *gls);
