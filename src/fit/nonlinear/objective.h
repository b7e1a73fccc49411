/* The deviance of a formula and its linearisation, summed over blocks of rows. */
#pragma once

#include "expr/tape.h"
#include "fit/nonlinear/residuals.h"

typedef struct ms_indices {
    uint32_t *items;
    size_t count;
} ms_indices;

typedef enum ms_reduction {
    MS_NORMAL_EQUATIONS, /* quick, but they square the condition number */
    MS_QR                /* the R factor of a QR decomposition */
} ms_reduction;

/* The Gauss-Newton model at a point: the weighted Jacobian in some parameters, with its columns
 * scaled to unit length and the residuals appended, reduced to its Gram matrix or R factor. */
typedef struct ms_linearisation {
    ms_indices parameters;
    bool marked_only; /* `parameters` are those that the tape marks as linear */
    ms_reduction reduction;
    /* Regress the link of the response itself on the formula, as a GLM's first step does. */
    bool from_response;

    double deviance;
    /* Its order is `parameters.count + 1`, and it is stored by columns. A Gram matrix has both
     * triangles filled. Kernels may read MS_LANES entries past the end. */
    double *reduced;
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
    bool plain;       /* Gaussian with the identity link, so least squares */
    double magnitude; /* the size of the response, which sets the deviance's rounding error */
    /* Once the task is cancelled, every later deviance is infinite. */
    ms_status status;
    uint64_t rows_swept;

    struct ms_sweeper **sweepers; /* one for each thread */
    size_t block_rows;
    size_t chunk_rows;
    size_t chunk_count;
    double *partials; /* each chunk's results */
    double *factors;  /* the columns' scale factors, then workspace */
    double *last;     /* the parameters at which a single block was last evaluated */
    uint64_t next_poll;
} ms_objective;

ms_status ms_objective_init(ms_objective *objective, ms_task *task, const ms_tape *tape,
                            size_t parameter_count, const ms_target *target, ms_arena *arena);

/* The deviance is infinite if the formula is not finite in some row. */
double ms_objective_deviance(ms_objective *objective, const double *parameters);

/* Fills in `model`. Its matrix is undefined unless its deviance is finite. */
void ms_objective_linearise(ms_objective *objective, const double *parameters,
                            ms_linearisation *model);

/* Estimates the rounding error of a deviance, if no terms of the formula cancel. */
double ms_objective_rounding(const ms_objective *objective, double deviance);

/* Estimates the further rounding error, usually 0, from large terms that cancel at these
 * parameters, as in d + (a - d)/(1 + x/c) with c and d near 1e16. */
double ms_objective_cancellation(ms_objective *objective, const double *parameters,
                                 double deviance);
