/* Working residuals and row weights, on which least squares is one step of Fisher scoring. */
#pragma once

#include "expr/kernels/kernels.h"
#include "likelihood/target.h"

typedef struct ms_residuals {
    const ms_target *target;
    const ms_kernels *kernels;
    /* Both are filled up to whole vectors with zeros. */
    double *values;
    double *scales; /* of the Jacobian's rows */
    double *means, *slopes;
    size_t count;
} ms_residuals;

typedef enum ms_residual_kind {
    MS_DEVIANCE_ONLY, /* alone */
    MS_WORKING_RESIDUALS,
    /* Those of the response's own link, as in a GLM's first step. Their squares stand for the
     * deviance. */
    MS_STARTING_RESIDUALS
} ms_residual_kind;

ms_status ms_residuals_init(ms_residuals *residuals, ms_task *task, const ms_kernels *kernels,
                            const ms_target *target, size_t block_rows, ms_arena *arena);

/* Returns the deviance of `count` rows from `first`, at which the formula gives `fitted`. */
double ms_residuals_find(ms_residuals *residuals, ms_residual_kind wanted, size_t first,
                         size_t count, const double *fitted);

/* The link of row i's response, which is first moved off any boundary where the link is infinite.
 */
double ms_working_response(const ms_target *target, size_t i);
