/* The noise parameters of a fit, as every output format shows them. */
#pragma once

#include "base/text.h"
#include "learner/fit.h"

/* Returns the fit's noise parameters and their count. A plain Gaussian fit lists none, so its
 * maximum-likelihood sigma is written to `sigma`, if that was estimated. */
const ms_parameter *ms_reported_noise(const ms_fit *fit, ms_parameter *sigma, size_t *count);

/* Returns the Wald interval, made on the scale that keeps it in range: the logarithm of a positive
 * parameter, and Fisher's z of a correlation. */
ms_limits ms_noise_interval(const ms_fit *fit, const ms_parameter *noise, double level);

/* Appends them as "sigma=1.2, nu=4", to `digits` significant digits, or in full if that is 0. */
void ms_add_noise(const ms_fit *fit, int digits, ms_text *out);
