/* The inner problem of generalised least squares: the means' parameters at given errors. */
#pragma once

#include "fit/gls/gls.h"

typedef struct ms_gls_point {
    double *values;
    double *means;
    double deviance, log_determinant, nll;
} ms_gls_point;

typedef struct ms_gls_means {
    ms_task *task;
    const ms_gls_problem *problem;
    const ms_errors *errors;
    void *state; /* the structure's */
    double *root_weights;
    ms_gls_point point, trial;
    bool converged;
    ms_qr qr, damped;
    double *norms; /* of the columns of `qr` */
    double *residuals, *step, *lower, *upper;
} ms_gls_means;

/* Starts at the problem's values. Sets `*failure` if the structure cannot take these rows. */
ms_status ms_gls_means_new(ms_task *task, const ms_gls_problem *problem, ms_arena *arena,
                           ms_gls_means *means, const char **failure);

/* Whether one least-squares solution gives the optimum. */
bool ms_gls_means_are_linear(const ms_gls_means *means);

/* Writes the weighted residuals at `means->point`. */
void ms_gls_means_residuals(const ms_gls_means *means, double *residuals);

/* Fills `means->qr.a` with the weighted Jacobian and residuals at `means->point`. A column that is
 * not allowed or not finite is 0. */
ms_status ms_gls_means_linearise(ms_gls_means *means);

/* Minimises nll from `means->point`, which gets the deviance and nll. That is infinite where the
 * errors' values are impossible. For linear means the point's values are left as they are, since
 * the start does not matter. */
ms_status ms_gls_means_profile(ms_gls_means *means, const double *error_values);

/* Also moves linear means to their optimum, and factors the whitened Jacobian there. */
ms_status ms_gls_means_finish(ms_gls_means *means, const double *error_values);
