/* Maximum likelihood for a family's noise parameters, whatever fits the means. The two are fitted
 * in turn, as in R's glm.nb(), which converges quickly because they are nearly orthogonal. */
#pragma once

#include "likelihood/target.h"

/* Fits the means of the rows at the noise parameters that `data` holds. `round` counts from 0.
 * Clears `*fitted` where there is no fit. */
typedef ms_status (*ms_mean_fitter)(ms_task *task, void *state, const ms_data *data, size_t round,
                                    double *means, bool *fitted);

typedef struct ms_noise_estimate {
    double se[MS_MAX_NOISE]; /* NaN for a parameter that is fixed or at an end of its range */
    bool converged;
} ms_noise_estimate;

/* Replaces the free noise parameters of `data` by their estimates. Their old values are never read,
 * so a fit to other rows cannot leak through them. */
ms_status ms_noise_fit(ms_task *task, ms_data *data, ms_rows rows, ms_mean_fitter fit_means,
                       void *state, ms_noise_estimate *estimate);
