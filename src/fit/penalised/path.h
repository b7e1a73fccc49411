/* Regularisation paths: penalised fits at decreasing lambdas, each warm-started from the last. */
#pragma once

#include "fit/penalised/gap.h"
#include "fit/penalised/problem.h"

typedef struct ms_lambdas {
    size_t count;
    const double *lambdas; /* descending */
    bool exact;            /* to the accuracy of a reported fit */
} ms_lambdas;

/* The null model, with only the intercept and unpenalised columns, from which every path starts. */
typedef struct ms_path_start {
    double *scores; /* minus the gradient of the loss, for each column; the largest over classes */
    double curvature;
} ms_path_start;

/* Tests whether the solvers for sparse columns take this design and penalty. */
static inline bool ms_path_is_sparse(const ms_regression *regression, const ms_penalty *penalty)
{
    return regression->is_sparse && regression->class_count == 0 &&
           penalty->kind->is_piecewise_quadratic;
}

/* Solves `count` problems of one design into `solutions[i]`, without df, ignoring the penalty's own
 * lambda. Least squares uses the moments, if any. `start` is NULL, or is filled for one problem. */
ms_status ms_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                        const ms_problem *const *problems, ms_arena *arena,
                        ms_path_fit *const *solutions, ms_path_start *start);

ms_status ms_path_find_start(ms_task *task, const ms_problem *problem, ms_arena *arena,
                             ms_path_start *start);

/* Returns the smallest lambda at which a sparse penalty leaves every coefficient at 0. */
double ms_path_lambda_max(const ms_problem *problem, const ms_penalty *penalty,
                          const ms_path_start *start);

/* Replaces each solution with the unpenalised fit of its columns. */
ms_status ms_path_relax(ms_task *task, const ms_problem *problem, size_t count, ms_arena *arena,
                        ms_path_fit *solutions);

/* Sets the solution's df, at the penalty's lambda. */
ms_status ms_path_fit_find_df(ms_task *task, const ms_problem *problem, const ms_penalty *penalty,
                              ms_path_fit *solution);

/* The same, but leaves NaN where the df would dominate the cost of a sparse path. */
ms_status ms_path_fit_find_cheap_df(ms_task *task, const ms_problem *problem,
                                    const ms_penalty *penalty, ms_path_fit *solution);

/* Computes the linear predictor without the offset, at distinct `rows` of a design with sparse
 * columns: a column of `eta` for each solution. */
ms_status ms_path_fits_apply(ms_task *task, const ms_path_fit *solutions,
                             const ms_regression *regression, ms_rows rows, ms_matrix eta);

/* The rest is shared only by path.c, cursor.c and the path solvers. */

/* The position along a path. Intermediate lambdas are inserted between distant grid values, and the
 * first lambda is infinite, which gives the null model. */
typedef struct ms_path_cursor {
    ms_lambdas grid;
    ms_penalty penalty; /* at the current lambda */
    double previous;    /* the lambda before it */
    double lambda_max;
    size_t index;   /* of the grid's next lambda; its count at the end */
    int iterations; /* at the current lambda */
    bool was_within_tolerance;
    bool has_failed;      /* to converge at the previous lambda */
    bool steps_are_exact; /* the loss is quadratic */
} ms_path_cursor;

ms_path_cursor ms_path_cursor_start(const ms_problem *problem, ms_penalty penalty, ms_lambdas grid);

/* Tests for convergence or the iteration limit, given the gap relative to the null loss. */
bool ms_path_cursor_should_advance(ms_path_cursor *cursor, double gap);

/* Returns the decrease in the objective below which the quadratic solver may stop. */
double ms_path_cursor_min_decrease(const ms_path_cursor *cursor, const ms_iterate *at);

/* Returns the factor by which an iterative solver should shrink the violation of the optimality
 * conditions, to bring this relative gap within the tolerance. */
double ms_path_cursor_reduction(const ms_path_cursor *cursor, double gap);

/* If this lambda is on the grid, returns its solution, blank but for `converged`; else NULL. */
ms_path_fit *ms_path_cursor_claim(ms_path_cursor *cursor, double gap, ms_path_fit *solutions);

/* Moves to the next lambda. `start` is read only on leaving the null model. */
ms_status ms_path_cursor_move(ms_task *task, ms_path_cursor *cursor, const ms_problem *problem,
                              const ms_path_start *start);

/* Records the solution if this lambda is on the grid, and moves to the next. `at` has a value for
 * each column, and `intercept` is the linear predictor at the columns' centres. */
ms_status ms_path_cursor_advance(ms_task *task, ms_path_cursor *cursor, const ms_problem *problem,
                                 const ms_iterate *at, double intercept, double gap,
                                 ms_arena *arena, ms_path_fit *solutions);

ms_status ms_moments_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid,
                                const ms_problem *problem, ms_arena *arena, ms_path_fit *solutions,
                                ms_path_start *start);

ms_status ms_softmax_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid,
                                const ms_problem *problem, ms_arena *arena, ms_path_fit *solutions,
                                ms_path_start *start);

ms_status ms_sparse_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid,
                               const ms_problem *problem, ms_arena *arena, ms_path_fit *solutions,
                               ms_path_start *start);

ms_status ms_rows_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                             const ms_problem *const *problems, ms_arena *arena,
                             ms_path_fit *const *solutions, ms_path_start *start);
