/* Ridge and its kin all fit the same orthonormal components of the design, and differ only in the
 * share of each that they keep. So one decomposition serves every penalty. */
#pragma once

#include "fit/penalised/path.h"

enum { MS_MAX_KERNEL_ROWS = 10000 };

/* exp(-gamma |u - point|^2), u being a row's kept columns in the penalty's units. */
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
    size_t flat;         /* the first so many span the intercept and free columns */
    double *squares;     /* for the others, d^2/n of the singular value d */
    double largest;      /* of those; 0 where there is none */
    double *projections; /* of the response */
    double unexplained;  /* the mean square of what they leave of it */
    double *constants;
    ms_matrix loadings;          /* features by components */
    double flat_log_determinant; /* ln det F'WF of the intercept and free columns */
} ms_spectrum;

/* `least_lambda` is the smallest penalty that will be asked of it, or 0: a large one lets the
 * faster decomposition serve an ill-conditioned design. */
ms_status ms_spectrum_of_columns(ms_task *task, const ms_problem *problem, double least_lambda,
                                 ms_arena *arena, ms_spectrum *spectrum);

/* A NaN `gamma` means one over the columns' summed variances. */
ms_status ms_spectrum_of_kernel(ms_task *task, const ms_problem *problem, double gamma,
                                ms_arena *arena, ms_spectrum *spectrum);

/* With room for `most` components, and the intercept's in place. */
ms_status ms_spectrum_start(ms_task *task, const ms_problem *problem, size_t features, size_t most,
                            ms_arena *arena, ms_spectrum *spectrum);

/* These take `rows` of `design`, which has the same basis as the problem's own, and fill a row of
 * the matrix for each. */
ms_status ms_rbf_fill(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                      const ms_regression *design, ms_rows rows, ms_matrix values);
ms_status ms_spectrum_components(ms_task *task, const ms_spectrum *spectrum,
                                 const ms_regression *design, ms_rows rows, ms_matrix components);

/* Column `j` of the problem, as z/divisor, at such rows. */
void ms_problem_gather(const ms_problem *problem, const ms_regression *design, size_t j,
                       ms_rows rows, double divisor, double *values);

/* Sets the intercept and coefficients of the fits that have these coefficients of the components. A
 * kernel's has a weight for each training row in place of coefficients. */
ms_status ms_spectrum_solutions(ms_task *task, const ms_spectrum *spectrum, ms_matrix coefficients,
                                ms_arena *arena, ms_path_fit *solutions);

/* Ridge for any likelihood, solved among the components: there are never more of them than rows. */
ms_status ms_row_space_solve(ms_task *task, const ms_spectrum *spectrum, ms_lambdas grid,
                             ms_arena *arena, ms_path_fit *solutions);
