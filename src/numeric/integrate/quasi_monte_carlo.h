/* Randomised quasi-Monte Carlo over the unit cube. */
#pragma once

#include "numeric/integrate/density.h"

/* Doubles its points until the error is `tolerance` or its budget is spent; up to twice
 * more where that may make it `acceptable`. The error is the spread
 * of independent random shifts. No coordinate is ever exactly 0 or 1. */
ms_status ms_quasi_monte_carlo(ms_task *task, const ms_density *density, uint64_t seed,
                               double tolerance, double acceptable, ms_integral *integral);

/* The same integral, from the known one of a cheap function that is nearly in proportion to the
 * density: their ratio takes few points. The error is infinite where those miss the known integral.
 */
ms_status ms_quasi_monte_carlo_by_ratio(ms_task *task, const ms_density *density,
                                        const ms_density *cheap, ms_integral known, uint64_t seed,
                                        double tolerance, ms_integral *integral);
