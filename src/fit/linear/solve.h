/* Maximum likelihood for a linear predictor, in any family and link. */
#pragma once

#include "design/reduce.h"
#include "likelihood/noise.h"

enum { MS_MAX_RANK = 5000 }; /* limits min(rows, columns) in an unpenalised fit */

typedef struct ms_linear_problem {
    const ms_design *design;
    const double *inflations; /* see ms_qr_factor() */
    const ms_target *target;
    const double *lower; /* for each coefficient; both NULL where there are no bounds */
    const double *upper;
    const double *start; /* a linear predictor, offset included, to start near; may be NULL */
    bool precise;        /* coefficients and standard errors need full precision */
    bool barrier;        /* responses were moved off the boundary, as a log barrier */
    bool fits_noise;     /* the free noise parameters are estimated with the coefficients */
    bool robust_start;   /* `start` fits most rows, so the noise starts with its heaviest tails */
} ms_linear_problem;

typedef struct ms_linear_solution {
    const char *failure; /* why no solution exists; the rest is then not set */
    bool converged;
    bool separated;   /* the likelihood has no maximum at finite coefficients */
    bool on_boundary; /* some means are on the boundary of the family's range */
    size_t iterations;
    double deviance;
    long double *coefficients; /* 0 for a column that was left out */
    const ms_qr *qr;           /* at the prior weights, of a sample if that keeps every column */
    const ms_qr *information;  /* at the final weights, which may lower its rank */
    const double *eta;         /* the linear predictor; NULL for least squares */
    const struct ms_softmax_model *softmax; /* for classes only; see softmax.h */
    ms_noise_estimate noise; /* where it was fitted; the deviance is then under that */
} ms_linear_solution;

/* Solves an unbounded least-squares problem. */
ms_status ms_least_squares(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                           ms_linear_solution *solution);

/* Solves a problem with any other family or link, or with bounds. */
ms_status ms_glm_solve(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                       ms_linear_solution *solution);

/* Makes one run of iteratively reweighted least squares, which may stall on the boundary. */
ms_status ms_fisher_scoring(ms_task *task, const ms_linear_problem *problem, ms_arena *arena,
                            ms_linear_solution *solution);

typedef enum {
    MS_TRIM_LEVERAGE,
    MS_TRIM_RESPONSE,
    MS_TRIM_HIGH,
    MS_TRIM_LOW,
    MS_TRIMMINGS
} ms_trimming;

/* Writes weights that leave out half of the rows: those of the greatest leverage, or whose
 * responses are the most extreme, the highest or the lowest. `qr` is a solution's. */
ms_status ms_trimmed_weights(ms_task *task, const ms_linear_problem *problem, const ms_qr *qr,
                             ms_trimming by, double *weights);

/* Solves `qr` within bounds that contain 0. Each array has an element for every column. */
ms_status ms_bounded_solve(ms_task *task, const ms_qr *qr, const double *lower, const double *upper,
                           double *coefficients);
