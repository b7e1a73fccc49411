/* Evaluates a variance function on some rows. */
#pragma once

#include "likelihood/variance_function.h"

typedef struct ms_sigma_rows {
    const ms_variance_function *function;
    size_t count;
    double *means;  /* which the caller sets, where the function reads them */
    double *sigmas; /* sqrt(V_ii), or NaN where the expression is not positive and finite */
    /* The derivatives of ln sigma in each working parameter. */
    ms_matrix slopes;

    ms_table table; /* the means, and then these rows of the columns in use */
    ms_expr expr;   /* over that table */
    /* The run's column of sigmas, or NULL. It is part of the rows' weights, and the function
     * replaces it, so V is divided by its square. */
    const double *replaced;
} ms_sigma_rows;

ms_status ms_sigma_rows_new(ms_task *task, const ms_variance_function *function,
                            const ms_data *data, ms_rows rows, ms_arena *arena, ms_sigma_rows *at);

/* Sets `sigmas` at these working parameters, and `slopes` if they are wanted. */
ms_status ms_sigma_rows_evaluate(ms_task *task, ms_sigma_rows *at, const double *values,
                                 bool with_slopes);

/* Picks some of the rows of `all`, with the means that it has now. They have no slopes. */
ms_status ms_sigma_rows_pick(ms_task *task, const ms_sigma_rows *all, ms_rows rows, ms_arena *arena,
                             ms_sigma_rows *at);

/* Copies a parameter's slopes, scaled to a largest entry of 1 so that their squares cannot
 * overflow, and returns the divisor. */
double ms_sigma_rows_scaled_slopes(const ms_sigma_rows *at, size_t parameter, double *scaled);
