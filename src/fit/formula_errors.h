/* Records the standard errors and bounds of a fitted formula, with or without groups. */
#pragma once

#include "fit/nonlinear/precision.h"
#include "learner/fit.h"

/* Scales the covariance root by the residual variance, and sets the standard errors from it. */
ms_status ms_formula_add_standard_errors(ms_task *task, const ms_target *target,
                                         const ms_precision *precision, ms_arena *arena,
                                         ms_fit *fit, ms_parameter *parameters,
                                         ms_predictor *predictor);

/* An estimate at a bound loses its standard error. */
ms_status ms_formula_record_bounds(ms_task *task, const ms_formula *formula, ms_arena *arena,
                                   ms_fit *fit, ms_parameter *parameters);
