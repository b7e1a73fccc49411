/* The deviance of a formula and its linearisation, summed over blocks of rows. */
#pragma once

#include "expr/tape.h"
#include "fit/nonlinear/residuals.h"

typedef struct ms_indices {
    uint32_t *items;
    size_t count;
} ms_indices;

typedef enum ms_reduction {
    MS_NORMAL_EQUATIONS, /* the normal equations: quick, but they square the condition number */
    MS_QR                /* the triangle of a QR decomposition */
} ms_reduction;

/* The weighted Jacobian in some parameters, with unit columns and the weighted residuals as a last
 * column, reduced to its Gram matrix or its R factor. */
typedef struct ms_linearisation {
    ms_indices parameters;
    bool marked_only; /* they are those that the tape has marked */
    ms_reduction reduction;
    /* Regress the link of the response itself on the formula, as a GLM's first step does. */
    bool from_response;

    double deviance;
    double *square; /* by columns, `parameters.count + 1` each way; products fill both halves.
                       MS_LANES more may be read. */
    /* The columns' lengths before scaling. NaN where a derivative does not exist; such a column is
     * zero. */
    double *norms;
} ms_linearisation;

typedef struct ms_objective {
    ms_task *task;
    const ms_target *target;
    const ms_kernels *kernels;
    size_t parameter_count;
    const bool *marked;
    bool plain;       /* least squares in the formula itself: Gaussian, with the identity link */
    double magnitude; /* of the terms whose rounding errors enter the deviance */
    /* Once the task is cancelled, every later deviance is infinite. */
    ms_status status;
    uint64_t rows_swept;

    struct ms_sweeper **sweepers; /* one for each thread */
    size_t block_rows;
    size_t chunk_rows;
    size_t chunk_count;
    double *partials;
    double *factors;
    double *last; /* the parameters at which a single block was last evaluated */
    uint64_t next_poll;
} ms_objective;

ms_status ms_objective_init(ms_objective *objective, ms_task *task, const ms_tape *tape,
                            size_t parameter_count, const ms_target *target, ms_arena *arena);

/* Infinite where some row is not finite. */
double ms_objective_deviance(ms_objective *objective, const double *parameters);

/* Fills in `model`, whose square means nothing unless its deviance is finite. */
void ms_objective_linearise(ms_objective *objective, const double *parameters,
                            ms_linearisation *model);

/* A change in the deviance that rounding alone can cause. */
double ms_objective_noise(const ms_objective *objective, double deviance);

/* The further change that rounding can cause at these parameters because large terms cancel, as in
 * d + (a - d)/(1 + x/c) with c and d near 1e16. Usually 0. */
double ms_objective_cancellation(ms_objective *objective, const double *parameters,
                                 double deviance);
