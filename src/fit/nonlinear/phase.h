/* Puts a fitted sinusoid in its conventional form, which changes no fitted value. */
#pragma once

#include "fit/nonlinear/solver.h"

/* Reduces each phase to (-pi, pi], or to the nearest turn that its bounds allow. With `signs`,
 * frequencies and amplitudes are first made positive wherever the formula and bounds allow. */
ms_status ms_solver_reduce_phases(ms_solver *solver, bool signs, double *values, double *deviance);
