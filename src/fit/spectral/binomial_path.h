/* The ridge path of a binomial response on the components of a spectrum. */
#pragma once

#include "fit/spectral/spectrum.h"

/* Solves at each lambda, with df. If `losses` is not NULL, it and `errors` get the mean
 * deviance by approximate leave-one-out, and its standard error. A grid that is not exact then ends
 * once that has clearly passed its minimum, and the remaining lambdas have no solution. */
ms_status ms_binomial_path_solve(ms_task *task, const ms_spectrum *spectrum, ms_lambdas grid,
                                 ms_arena *arena, ms_path_fit *solutions, double *losses,
                                 double *errors);
