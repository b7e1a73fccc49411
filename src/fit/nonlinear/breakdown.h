/* Detects numerical breakdown, and fails a fit whose df or nll rounding has made wrong. */
#pragma once

#include "fit/nonlinear/diagnostics.h"

/* Reads only df from `precision` unless `detail` is set. A fit that overflow has stopped on its way
 * to infinity is only marked as not converged. */
ms_status ms_check_breakdown(ms_solver *solver, const ms_fitted_formula *fitted,
                             const ms_precision *precision, bool detail, ms_arena *arena,
                             ms_fit *fit);
