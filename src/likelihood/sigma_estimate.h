/* Maximum likelihood for a variance function's parameters, at given means. */
#pragma once

#include "likelihood/sigma_rows.h"

typedef struct ms_sigma_estimate {
    double values[MS_MAX_SIGMA_PARAMETERS]; /* the working parameters */
    /* The sum of ln sigma + (residual/sigma)^2/2; infinite where some sigma is impossible. */
    double nll;
    size_t rank; /* how many of the parameters are not redundant */
    bool converged;
} ms_sigma_estimate;

/* Finds the best optimum from starts of its own. The residuals are weighted. */
ms_status ms_sigma_search(ms_task *task, ms_sigma_rows *at, const double *residuals,
                          ms_sigma_estimate *estimate);

/* Finds the nearest optimum to an earlier estimate. */
ms_status ms_sigma_refine(ms_task *task, ms_sigma_rows *at, const double *residuals,
                          ms_sigma_estimate *estimate);
