/* Fits a formula that has a repeat by adding one copy at a time. */
#pragma once

#include "fit/nonlinear/solver.h"

/* Serves in place of ms_solve(), for the `solver` of `formula`. */
ms_status ms_solve_by_growing(ms_solver *solver, const ms_formula *formula,
                              const ms_solve_plan *plan, double *values, ms_solution *solution);
