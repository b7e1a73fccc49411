/* Radial basis function kernels, and the points at which they are centred. */
#pragma once

#include "fit/penalised/problem.h"

/* With d the distance between two rows, the Gaussian kernel is exp(-gamma d^2). The Matern kernel
 * of order 3/2 with the same length scale is (1 + r) exp(-r), where r^2 = 6 gamma d^2. */
typedef struct ms_rbf_form {
    double gamma;
    bool is_matern;
    bool compresses; /* the tails of each column */
} ms_rbf_form;

/* Maps x to stretch * asinh((x - median)/width), which is linear near the median and logarithmic
 * far from it. The width is the mean absolute deviation, and the stretch restores the variance. */
typedef struct ms_compression {
    double median, width, stretch;
} ms_compression;

/* Distances are between vectors u, which hold a row's columns in the penalty's units. */
typedef struct ms_rbf {
    ms_rbf_form form;
    const ms_compression *compressions; /* for each column of u, or NULL */
    ms_matrix points;                   /* a row for each training row, or for each landmark */
} ms_rbf;

/* Makes a kernel that has no points yet, learning any compression from the problem's rows. */
ms_status ms_rbf_new(ms_task *task, const ms_problem *problem, ms_rbf_form form, ms_arena *arena,
                     ms_rbf **kernel);

/* Gives the u of some of the problem's rows, with a column for each column that it keeps. */
ms_status ms_rbf_points(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                        const ms_regression *regression, ms_rows rows, ms_arena *arena,
                        ms_matrix *points);

/* Fills a row for each of `rows` of `regression`, which must have the problem's basis. */
ms_status ms_rbf_fill(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                      const ms_regression *regression, ms_rows rows, ms_matrix values);

/* For each column of u, the sum over the training rows of the squared partial derivative of the
 * function that has these coefficients on the kernel's points. */
ms_status ms_rbf_squared_gradients(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                                   const double *coefficients, double *sums);
