/* Cluster-robust errors and leave-one-group-out residuals of an unpenalised fit. Both take a
 * predictor whose root is that of the inverse Fisher matrix at unit dispersion. */
#pragma once

#include "learner/fit.h"

/* The sums over groups in a sandwich covariance. They are in the coordinates in which the Fisher
 * matrix is the identity. */
typedef struct ms_sandwich {
    size_t group_count;
    ms_matrix meat;     /* the outer products of the groups' scores */
    ms_matrix singular; /* the unit directions in which some group has leverage 1 */
} ms_sandwich;

ms_status ms_sandwich_new(ms_task *task, size_t rank, ms_arena *arena, ms_sandwich *sandwich);

/* Adds a group whose information is z'z and whose score is z'residuals. */
ms_status ms_sandwich_add(ms_task *task, ms_matrix z, const double *residuals,
                          ms_sandwich *sandwich);

/* Sets the standard errors and their degrees of freedom, as ms_cluster_errors() does. The meat is
 * replaced by its root, or by an empty matrix if some direction has no estimate of variance. */
ms_status ms_sandwich_errors(ms_task *task, ms_sandwich *sandwich, ms_matrix reported,
                             ms_arena *arena, ms_fit *fit, ms_parameter *parameters);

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
