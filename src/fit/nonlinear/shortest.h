/* Minimises the description length along the ridge of equal optima that redundant parameters leave.
 * For example, the b of a*exp(x + b) costs nothing only at 0. */
#pragma once

#include "fit/nonlinear/solver.h"

/* Moves `values`, an optimum of `solver`, to the shortest description found on its ridge. */
ms_status ms_shorten_optimum(ms_task *task, const ms_formula *formula, const ms_target *target,
                             ms_solver *solver, double *values, ms_solution *solution);
