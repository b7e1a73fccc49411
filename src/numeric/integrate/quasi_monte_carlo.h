/* Randomised quasi-Monte Carlo over the unit cube. */
#pragma once

#include "numeric/integrate/density.h"

/* Doubles the points until the error is `tolerance` or the budget is spent, and up to twice more
 * where that may make the error `acceptable`. The error is estimated from independent random
 * shifts. No coordinate is ever exactly 0 or 1. */
ms_status ms_quasi_monte_carlo(ms_task *task, const ms_density *density, uint64_t seed,
                               double tolerance, double acceptable, ms_integral *integral);

/* A ratio estimator of the same integral, which needs few points. `cheap` is nearly proportional to
 * the density, and its integral is `known`. The error is infinite where the points fail to
 * reproduce that known integral. */
ms_status ms_quasi_monte_carlo_by_ratio(ms_task *task, const ms_density *density,
                                        const ms_density *cheap, ms_integral known, uint64_t seed,
                                        double tolerance, ms_integral *integral);
