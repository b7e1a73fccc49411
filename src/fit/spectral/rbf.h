/* The Gaussian radial basis function kernel, and the points at which it is centred. */
#pragma once

#include "fit/penalised/problem.h"

/* The kernel exp(-gamma |u - point|^2), where u holds a row's columns in the penalty's units. */
typedef struct ms_rbf {
    double gamma;
    ms_matrix points; /* a row for each training row, or for each landmark */
} ms_rbf;

/* Gives the u of some of the problem's rows, with a column for each column that it keeps. */
ms_status ms_rbf_points(ms_task *task, const ms_problem *problem, const ms_regression *regression,
                        ms_rows rows, ms_arena *arena, ms_matrix *points);

/* Fills a row for each of `rows` of `regression`, which must have the problem's basis. */
ms_status ms_rbf_fill(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                      const ms_regression *regression, ms_rows rows, ms_matrix values);

/* For each column of u, the sum over the training rows of the squared partial derivative of the
 * function that has these coefficients on the kernel's points. */
ms_status ms_rbf_squared_gradients(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                                   const double *coefficients, double *sums);
