/* Finds a second optimum with the same fit and other values: a model that is identifiable locally
 * but not globally, as when the rates of absorption and elimination can be exchanged. */
#pragma once

#include "fit/nonlinear/solver.h"
#include "learner/fit.h"

/* Adds the warning equivalent_optimum where there is one within the bounds. `fit` has the solver's
 * optimum as its parameters, with their standard errors. */
ms_status ms_warn_of_equivalent_optimum(ms_solver *solver, ms_arena *arena, ms_fit *fit);
