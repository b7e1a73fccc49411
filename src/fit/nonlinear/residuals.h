/* Working residuals and row weights, on which least squares is one step of Fisher scoring. */
#pragma once

#include "expr/kernels/kernels.h"
#include "likelihood/target.h"

typedef struct ms_residuals {
    const ms_target *target;
    const ms_kernels *kernels;
    /* These two are padded with zeros to a whole number of SIMD vectors. */
    double *values;
    double *scales; /* roots of the working weights, which multiply the Jacobian's rows */
    double *means, *eta;
    size_t count;
} ms_residuals;

typedef enum ms_residual_kind {
    MS_DEVIANCE_ONLY,
    MS_WORKING_RESIDUALS,
    /* The residuals of the linked response, as in the first step of a GLM fit. Their sum of squares
     * replaces the deviance. */
    MS_STARTING_RESIDUALS
} ms_residual_kind;

ms_status ms_residuals_init(ms_residuals *residuals, ms_task *task, const ms_kernels *kernels,
                            const ms_target *target, size_t block_rows, ms_arena *arena);

/* Returns the deviance of `count` rows from `first`, at which the formula gives `fitted`. */
double ms_residuals_find(ms_residuals *residuals, ms_residual_kind wanted, size_t first,
                         size_t count, const double *fitted);

/* Returns the link of row i's response less its offset, kept finite at the boundaries. */
double ms_working_response(const ms_target *target, size_t i);
