/* The trust-region subproblem of Levenberg-Marquardt. A step has an entry for each column of the
 * linearisation, in the units in which that column has length 1. */
#pragma once

#include "fit/nonlinear/objective.h"
#include "numeric/qr.h"

typedef struct ms_trust_step {
    const ms_kernels *kernels;
    /* Set by the caller: */
    ms_indices free; /* the columns that may move */
    double *weights; /* of each column in the trust region's norm; 0 leaves it undamped */
    double *lowest;  /* the bounds on each column's step */
    double *highest;
    /* Results: */
    double *step;
    double damping;       /* also the first guess for the next step */
    double length;        /* in the trust region's norm */
    double gain;          /* the fall in deviance that the linearisation predicts */
    double slope;         /* minus half the deviance's directional derivative along the step */
    bool ill_conditioned; /* the normal equations were too ill-conditioned to trust */
    double weak_gain;     /* the part of the gain that came from their smallest pivots */
    /* After ms_trust_step_pivot(): entry (i, j) of R is `triangle[j * (columns + 1) + i]`. */
    double *triangle;

    ms_indices moving; /* the free columns that the step has not taken to a bound */
    double *work, *vector, *inverses;
    double **columns;
} ms_trust_step;

ms_status ms_trust_step_init(ms_trust_step *subproblem, ms_task *task, const ms_kernels *kernels,
                             size_t max_columns, ms_arena *arena);

/* Minimises the linearised deviance within the bounds and `radius`, which may be infinite. */
void ms_trust_step_solve(ms_trust_step *subproblem, const ms_linearisation *model, double radius);

/* Returns minus half the derivative of the deviance in a column's parameter. */
double ms_linearisation_score(const ms_linearisation *model, size_t column);

/* For a model reduced by QR, pivots the independent free columns to the front and returns their
 * number. */
size_t ms_trust_step_pivot(ms_trust_step *subproblem, const ms_linearisation *model,
                           double tolerance);
