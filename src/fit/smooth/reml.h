/* Penalised weighted least squares, with one smoothing parameter for each block of columns. These
 * are chosen by restricted maximum likelihood (REML; Wood 2011). */
#pragma once

#include "numeric/matrix.h"

/* The penalty is lambda sum_j roughness[j] b[first + j]^2. */
typedef struct ms_penalty_block {
    size_t first;
    size_t count;
    const double *roughness; /* ascending from 1 */
    double lambda;           /* infinite for a block that is shrunk to nothing; 0 until it starts */
    double last_step, max_step; /* in ln lambda; the second is 0 for no limit */
} ms_penalty_block;

typedef struct ms_reml {
    size_t block_count;
    ms_penalty_block *blocks; /* in the order of their columns */

    /* The weighted sum of squares at `origin + d` is squares - 2 score'd + d' gram d. */
    double *origin;
    double squares;
    double *score;
    ms_matrix gram;       /* both triangles */
    double dispersion;    /* 0 where it is estimated */
    double contrasts;     /* the number of rows less that of unpenalised columns */
    bool damps_reversals; /* for a problem that changes with its solution, and so might cycle */

    /* The solution at the present smoothing parameters. */
    double *penalties; /* of each column */
    ms_matrix factor;  /* of gram + diag(penalties) */
    double *coefficients;
    double penalised_squares;
} ms_reml;

/* Allocates the vectors and matrices, as zeros. */
ms_status ms_reml_new(ms_task *task, size_t size, ms_arena *arena, ms_reml *reml);

/* Finds the solution. Returns false if the unpenalised columns are singular at these weights. */
bool ms_reml_solve(ms_reml *reml);

/* Returns the dispersion of the solution: the known one, or its REML estimate. */
double ms_reml_dispersion(const ms_reml *reml);

/* Moves each smoothing parameter in turn to its optimum, given the others. It needs a solution, and
 * spoils it. `*gain` is the fall in -2 ln of the restricted likelihood. */
ms_status ms_reml_sweep(ms_task *task, ms_reml *reml, double *gain);
