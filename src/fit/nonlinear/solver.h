/* Fits a tree's parameters by maximum likelihood: the entry for callers that fit many trees. It
 * makes no names, messages or warnings. */
#pragma once

#include "expr/tape.h"
#include "language/formula.h"
#include "likelihood/target.h"

enum { MS_MAX_FORMULA_PARAMETERS = 1000 };

/* For one thread at a time; it may itself use the task's threads on many rows. */
typedef struct ms_solver ms_solver;

typedef struct ms_solve_plan {
    /* A value for each parameter, NaN where there is none; or NULL. Where all have one, the optimum
     * reached from there is kept unless another lowers nll by over 0.1. */
    const double *start;
    /* How many descents, that from a whole `start` included. 0 leaves it to the tree: the search
     * goes on until many in a row have found nothing better. */
    size_t starts;
    /* The relative gain in deviance at which the last descent stops. 0 goes on to rounding error.
     */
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

/* Infinite where some row is not finite. ms_target_nll() turns it into nll. */
ms_status ms_solver_deviance(ms_solver *solver, const double *values, double *deviance);

/* The roots of the Fisher matrix's diagonal: see ms_estimates. */
ms_status ms_solver_root_information(ms_solver *solver, const double *values,
                                     double *root_information);

/* The two parts of the description length that depend on the values: see ms_estimates_length(). */
ms_status ms_solver_length(ms_solver *solver, const double *values, double *residual,
                           double *parameters);

/* The rank of the Jacobian at generic values, thresholds included. Unless it is NULL, `redundant`
 * marks the parameters that the others can stand in for. */
ms_status ms_solver_df(ms_solver *solver, const double *values, size_t *df, bool *redundant);

/* Whether the tree is affine in all its parameters together. */
bool ms_solver_is_linear(const ms_solver *solver);
