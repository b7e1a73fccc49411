/* Standard errors of a variance function's parameters, from the expected information. Differencing
 * the profile likelihood would lose them in a narrow curved valley, like that of s*exp(k*year). */
#pragma once

#include "fit/gls/means.h"

/* The errors must be a variance function, and `means` at the solution. */
ms_status ms_gls_sigma_standard_errors(ms_gls_means *means, const ms_gls_solution *solution);
