/* Fails a fit whose df or nll is wrong because doubles cannot hold the answer. */
#pragma once

#include "fit/nonlinear/diagnostics.h"

/* Of `precision`, only df is read unless `detail`. A fit that the range of doubles has stopped on
 * its way to infinity is only marked as not converged. */
ms_status ms_check_breakdown(ms_solver *solver, const ms_fitted_formula *fitted,
                             const ms_precision *precision, bool detail, ms_arena *arena,
                             ms_fit *fit);
