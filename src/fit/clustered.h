/* Cluster-robust errors and leave-one-group-out residuals of an unpenalised fit. Both take a
 * predictor whose root is that of the inverse Fisher matrix at unit dispersion. */
#pragma once

#include "learner/fit.h"

/* Makes the parameters' standard errors, the predictor's root and the degrees of freedom of both
 * cluster-robust (Liang & Zeger 1986). `reported` is the same root with a row for each parameter,
 * and may be the predictor's own. A parameter whose error is NaN keeps that. */
ms_status ms_cluster_errors(ms_task *task, const ms_target *target, ms_matrix reported,
                            ms_arena *arena, ms_fit *fit, ms_parameter *parameters,
                            ms_predictor *predictor);

/* For least squares: each row's residual under the fit without its group, or NaN where that needs a
 * refit. */
ms_status ms_cluster_left_out(ms_task *task, const ms_target *target, const ms_predictor *predictor,
                              double *residuals);
