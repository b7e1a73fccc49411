/* Redundant parameters leave a whole ridge of equal optima, along which the description length
 * varies: the b of a*exp(x + b) is free at 0 and nowhere else. */
#pragma once

#include "fit/nonlinear/solver.h"

/* Moves `values`, an optimum of the formula's right side, to the shortest place found on its ridge,
 * if it has one. `solver` is the one that found them. */
ms_status ms_shorten_optimum(ms_task *task, const ms_formula *formula, const ms_target *target,
                             ms_solver *solver, double *values, ms_solution *solution);
