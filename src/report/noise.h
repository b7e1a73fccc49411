/* The noise parameters of a fit, as every output format shows them. */
#pragma once

#include "base/text.h"
#include "learner/fit.h"

/* Returns the fit's noise parameters and their count. A plain Gaussian fit lists none, so its
 * maximum-likelihood sigma is written to `sigma`, if that was estimated. */
const ms_parameter *ms_reported_noise(const ms_fit *fit, ms_parameter *sigma, size_t *count);

/* Appends them as "sigma=1.2, nu=4", to `digits` significant digits, or in full if that is 0. */
void ms_add_noise(const ms_fit *fit, int digits, ms_text *out);
