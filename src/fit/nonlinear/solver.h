/* Fits the parameters of an expression tree by maximum likelihood. It makes no names, messages or
 * warnings, so it suits callers that fit many trees. A descent is one local minimisation of the
 * deviance, and nll is the negative log-likelihood. */
#pragma once

#include "expr/tape.h"
#include "language/formula.h"
#include "likelihood/target.h"

enum { MS_MAX_FORMULA_PARAMETERS = 1000 };

/* A solver serves one thread at a time, but may itself use the task's threads on many rows. */
typedef struct ms_solver ms_solver;

typedef struct ms_solve_plan {
    /* A value or NaN for each parameter; may be NULL. The optimum reached from a complete start is
     * kept unless another lowers nll by over 0.1. */
    const double *start;
    /* The number of descents, including that from a complete `start`. With 0, the search goes on
     * until many in succession have found nothing better. */
    size_t starts;
    /* The relative fall in deviance at which the last descent stops; 0 runs to rounding error. */
    double tolerance;
    bool warm;       /* `start` is a fit to other rows, so its thresholds may move freely */
    bool brief;      /* one of very many formulas: descents have lower step limits */
    bool enumerated; /* one tree of an exhaustive search, which cannot afford to scan residuals */
    uint64_t stream; /* with the seed, fixes the random starts */
} ms_solve_plan;

typedef struct ms_solution {
    double deviance; /* infinite where no values were found that are finite on every row */
    bool converged;
    bool multimodal; /* a search ran, and met more than one distinct local optimum */
    bool uncertain;  /* the search ended with its best optimum reached only once */
} ms_solution;

/* `declarations` give the bounds, and may be NULL. `task`, `expr` and `target` must outlive the
 * solver, which keeps allocating from `arena`. */
ms_status ms_solver_new(ms_task *task, ms_expr expr, size_t parameter_count,
                        const ms_declaration *declarations, const ms_target *target,
                        ms_arena *arena, ms_solver **solver);

ms_status ms_solve(ms_solver *solver, const ms_solve_plan *plan, double *values,
                   ms_solution *solution);

/* The deviance is infinite if the formula is not finite in some row. */
ms_status ms_solver_deviance(ms_solver *solver, const double *values, double *deviance);

/* Finds the square roots of the diagonal of the Fisher information; see ms_estimates. */
ms_status ms_solver_root_information(ms_solver *solver, const double *values,
                                     double *root_information);

/* Finds the description lengths of the residuals and parameters; see ms_estimates_length(). */
ms_status ms_solver_length(ms_solver *solver, const double *values, double *residual,
                           double *parameters);

/* Finds the rank of the Jacobian at generic values, plus the number of thresholds. `redundant`,
 * unless it is NULL, marks the parameters whose columns are linearly dependent. */
ms_status ms_solver_df(ms_solver *solver, const double *values, size_t *df, bool *redundant);

/* Whether the tree is affine in all its parameters together. */
bool ms_solver_is_linear(const ms_solver *solver);
