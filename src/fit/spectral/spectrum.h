/* The spectral decomposition of a design. It serves ridge, principal-component regression and
 * gradient descent, which differ only in the filter factors of its components. */
#pragma once

#include "fit/penalised/path.h"
#include "fit/spectral/rbf.h"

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

/* The spectrum is exact for up to `rank` rows. With more, it has that many landmarks. */
ms_status ms_spectrum_of_kernel(ms_task *task, const ms_problem *problem, ms_rbf_form form,
                                size_t rank, ms_arena *arena, ms_spectrum *spectrum);

/* Finds the reciprocal of the total variance of the columns, in the penalty's units. */
ms_status ms_kernel_default_gamma(ms_task *task, const ms_problem *problem, double *gamma);

/* Multiplies each term's columns by its relevance, unless `relevances` is NULL. A factor's
 * indicators then share one scale, so that a rare level is no further away than a common one. */
ms_status ms_kernel_scale(ms_task *task, const double *relevances, ms_arena *arena,
                          ms_problem *problem);

/* Allocates for `max_count` components, and sets the intercept's. */
ms_status ms_spectrum_start(ms_task *task, const ms_problem *problem, size_t features,
                            size_t max_count, ms_arena *arena, ms_spectrum *spectrum);

/* Fills a row for each of `rows` of `regression`, which must have the problem's basis. */
ms_status ms_spectrum_components(ms_task *task, const ms_spectrum *spectrum,
                                 const ms_regression *regression, ms_rows rows,
                                 ms_matrix components);

/* Sets the intercept and coefficients of each fit from its coefficients on the components. A kernel
 * fit has a dual coefficient for each of its points instead. */
ms_status ms_spectrum_solutions(ms_task *task, const ms_spectrum *spectrum, ms_matrix coefficients,
                                ms_arena *arena, ms_path_fit *solutions);

/* Solves ridge for any likelihood on the components, which never outnumber the rows. The df
 * is the same on them as on the columns. */
ms_status ms_row_space_solve(ms_task *task, const ms_spectrum *spectrum, ms_lambdas grid,
                             bool wants_df, ms_arena *arena, ms_path_fit *solutions);
