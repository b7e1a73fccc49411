/* Cluster-robust errors and leave-one-group-out residuals of an unpenalised fit. Both take a
 * predictor whose root is that of the inverse Fisher matrix at unit dispersion. */
#pragma once

#include "learner/fit.h"

/* Makes the standard errors, the predictor's covariance root and their degrees of freedom
 * cluster-robust (Liang & Zeger 1986). `reported` is that root for the reported parameters, and may
 * be the same matrix. A standard error that is NaN stays NaN. */
ms_status ms_cluster_errors(ms_task *task, const ms_target *target, ms_matrix reported,
                            ms_arena *arena, ms_fit *fit, ms_parameter *parameters,
                            ms_predictor *predictor);

/* Finds each row's least-squares residual under the fit without its group, or NaN where that needs
 * a refit. */
ms_status ms_cluster_left_out(ms_task *task, const ms_target *target, const ms_predictor *predictor,
                              double *residuals);
