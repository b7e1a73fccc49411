/* Maximum likelihood for the multinomial logit model, by Newton's method with step halving (Hastie,
 * Tibshirani & Friedman 2009, section 4.4.1). */
#pragma once

#include "fit/linear/solve.h"

/* The model in the coordinates Q = X inverse(R), whose columns are orthonormal at the prior
 * weights. It has only the classes that occur in the rows. The first of them is the baseline, and
 * each of the others in turn has a block of parameters. */
typedef struct ms_softmax_model {
    ms_matrix q; /* transposed: a column for each row */
    const double *weights;
    double *y;       /* each row's class, counted among `classes` */
    size_t *classes; /* their places among the response's levels */
    ms_matrix probabilities;
    ms_matrix triangle; /* the Cholesky factor of the information */
} ms_softmax_model;

/* The problem's `start` and the solution's `coefficients` hold each of the response's classes in
 * turn. The solution has `softmax`, and neither `eta` nor `information`. */
ms_status ms_softmax_solve(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                           ms_linear_solution *solution);

/* Writes the upper triangle of the information matrix. A row is left out of the comparison of two
 * classes where the product of their probabilities is below `min_product`. */
ms_status ms_softmax_information(ms_task *task, const ms_softmax_model *model, double min_product,
                                 ms_matrix information);

/* Converts one class's block of parameters to a coefficient for each column of the design. The
 * block is destroyed, and the coefficients of the columns that `qr` left out are not written. */
void ms_softmax_coefficients(const ms_qr *qr, double *block, long double *coefficients);
