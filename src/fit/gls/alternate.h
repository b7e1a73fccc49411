/* Maximises the likelihood of independent errors over the means and the variances in turn. Both
 * steps lower the same nll, so unlike iterated reweighting this reaches the joint maximum where the
 * variances depend on the means. */
#pragma once

#include "fit/gls/means.h"

/* Needs the structure's `estimate_at_means`. Moves `means` to the optimum, and sets the solution's
 * `error_values`, `redundant_count` and `converged`. */
ms_status ms_gls_alternate(ms_gls_means *means, ms_gls_solution *solution);

/* The likelihood grows without bound where the means pass through a few rows whose variances go to
 * 0. Gives the position of such a row, or SIZE_MAX. */
ms_status ms_gls_find_collapsed_row(const ms_gls_means *means, const double *error_values,
                                    size_t *position);
