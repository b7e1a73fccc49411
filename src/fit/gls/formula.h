/* Generalised least squares for a formula. */
#pragma once

#include "fit/gls/gls.h"
#include "fit/nonlinear/precision.h"

/* Descends from `values`, the optimum with independent errors, to the nearest under the target's
 * errors. `precision`, unless it is NULL, gets the covariance root there, from `arena`. */
ms_status ms_gls_refine_formula(ms_task *task, const ms_formula *formula, const ms_target *target,
                                bool holds_means, ms_arena *arena, double *values,
                                ms_precision *precision, ms_gls_solution *gls);
