/* Maximum likelihood for a linear predictor, in any family and link. */
#pragma once

#include "fit/linear/design.h"
#include "likelihood/target.h"

typedef struct ms_linear_problem {
    const ms_design *design;
    const double *inflations; /* see ms_qr_factor() */
    const ms_target *target;
    const double *lower; /* for each coefficient; both NULL where there are no bounds */
    const double *upper;
    const double *start; /* a linear predictor, offset included, to start near; may be NULL */
    bool precise;        /* coefficients and errors are wanted to the last digit */
    bool barrier;        /* some responses lie just inside the edge of the possible means */
} ms_linear_problem;

typedef struct ms_linear_solution {
    const char *failure; /* why there is none; the rest is then not set */
    bool converged;
    bool separated;   /* the likelihood has no maximum at finite coefficients */
    bool on_boundary; /* some means are at the edge of what the family allows */
    size_t iterations;
    double deviance;
    long double *coefficients; /* 0 for a column that was left out */
    const ms_qr *qr;           /* at the prior weights: it says which columns are kept */
    const ms_qr *information;  /* at the final weights, which may lower its rank */
    const double *eta;         /* the linear predictor; NULL for least squares */
} ms_linear_solution;

/* For least squares with no bounds. */
ms_status ms_least_squares(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                           ms_linear_solution *solution);

/* For everything else. */
ms_status ms_glm_solve(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                       ms_linear_solution *solution);

/* One run of iteratively reweighted least squares, which may jam on the boundary. */
ms_status ms_fisher_scoring(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                            ms_linear_solution *solution);

/* Each row's weight in the Fisher matrix at unit dispersion and, unless `residuals` is NULL, its
 * working residual. */
void ms_fisher_weights(const ms_target *target, const double *eta, double *weights,
                       double *residuals);

/* Not finite where a mean is impossible. */
double ms_deviance_at(const ms_target *target, const double *eta);

/* The least-squares solution of `qr` within bounds that admit 0. All have a place for every column.
 */
ms_status ms_bounded_solve(ms_task *task, const ms_qr *qr, const double *lower, const double *upper,
                           double *coefficients);
