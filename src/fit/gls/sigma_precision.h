/* Standard errors of a variance function's parameters, from the observed information. Differences
 * along their own axes would lose it in a narrow curved valley, like that of s*exp(k*year). */
#pragma once

#include "fit/gls/means.h"
#include "numeric/box_newton.h"

/* The errors must be a variance function, and `means` at the solution. */
ms_status ms_gls_sigma_standard_errors(ms_gls_means *means, const ms_box_problem *profile,
                                       const ms_gls_solution *solution);
