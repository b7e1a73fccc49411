/* The spectral decomposition of a design. It serves ridge, principal-component regression and
 * gradient descent, which differ only in the filter factors of its components. */
#pragma once

#include "fit/penalised/path.h"

enum { MS_MAX_KERNEL_ROWS = 10000 };

/* The kernel exp(-gamma |u - point|^2), where u holds a row's columns in the penalty's units. */
typedef struct ms_rbf {
    double gamma;
    ms_matrix points; /* a row for each training row */
} ms_rbf;

/* Over the training rows, components are orthogonal with a weighted mean square of 1. Each is a
 * constant plus a combination of features: the problem's columns z, or the kernel's values. */
typedef struct ms_spectrum {
    const ms_problem *problem;
    const ms_rbf *kernel; /* or NULL */
    size_t count;
    size_t unpenalised_count; /* the number of leading, unpenalised components */
    double *squares;          /* the eigenvalues d^2/n of the penalised components */
    double largest;           /* the largest of `squares`, or 0 if there is none */
    double *projections;      /* of the response */
    double unexplained;       /* the residual mean square outside the components' span */
    double *constants;
    ms_matrix loadings;                 /* features by components */
    double unpenalised_log_determinant; /* ln det F'WF of the intercept and free columns */
} ms_spectrum;

/* `min_lambda` is the smallest penalty that will be used, or 0. A large one lets the faster
 * decomposition serve an ill-conditioned design. */
ms_status ms_spectrum_of_columns(ms_task *task, const ms_problem *problem, double min_lambda,
                                 ms_arena *arena, ms_spectrum *spectrum);

/* A NaN `gamma` selects the reciprocal of the columns' total variance. */
ms_status ms_spectrum_of_kernel(ms_task *task, const ms_problem *problem, double gamma,
                                ms_arena *arena, ms_spectrum *spectrum);

/* Allocates for `max_count` components, and sets the intercept's. */
ms_status ms_spectrum_start(ms_task *task, const ms_problem *problem, size_t features,
                            size_t max_count, ms_arena *arena, ms_spectrum *spectrum);

/* These fill a row for each of `rows` of `design`, which must have the problem's basis. */
ms_status ms_rbf_fill(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                      const ms_regression *regression, ms_rows rows, ms_matrix values);
ms_status ms_spectrum_components(ms_task *task, const ms_spectrum *spectrum,
                                 const ms_regression *regression, ms_rows rows,
                                 ms_matrix components);

/* Sets the intercept and coefficients of each fit from its coefficients on the components. A kernel
 * fit has a dual coefficient for each training row instead. */
ms_status ms_spectrum_solutions(ms_task *task, const ms_spectrum *spectrum, ms_matrix coefficients,
                                ms_arena *arena, ms_path_fit *solutions);

/* Solves ridge for any likelihood on the components, which never outnumber the rows. The df
 * is the same on them as on the columns. */
ms_status ms_row_space_solve(ms_task *task, const ms_spectrum *spectrum, ms_lambdas grid,
                             bool wants_df, ms_arena *arena, ms_path_fit *solutions);
