/* Minimises the profiled deviance of a linear mixed model over the relative covariance factor. */
#pragma once

#include "fit/mixed/deviance.h"

typedef enum ms_mixed_outcome {
    MS_MIXED_CONVERGED,
    MS_MIXED_NOT_CONVERGED,
    MS_MIXED_UNBOUNDED /* the likelihood rises without limit as the residual variance falls to 0 */
} ms_mixed_outcome;

/* Writes the standardised `factor`, which is also the only start if `warm`. An rss of `rss_floor`
 * or less is rounding error. */
ms_status ms_mixed_minimise(ms_task *task, ms_mixed_deviance *deviance, double rss_floor, bool warm,
                            double *factor, ms_mixed_outcome *outcome);
