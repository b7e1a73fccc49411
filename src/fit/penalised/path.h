/* Penalised fits at a falling sequence of lambdas, each started from the one before. */
#pragma once

#include "fit/penalised/penalty.h"
#include "fit/penalised/problem.h"

typedef struct ms_lambdas {
    size_t count;
    const double *lambdas; /* descending */
    bool exact;            /* to the accuracy of a reported fit */
} ms_lambdas;

/* The fit of the intercept and free columns alone, from which every path starts. */
typedef struct ms_path_start {
    double *pulls; /* minus the loss's gradient, for each column */
    double curvature;
} ms_path_start;

/* Solves `count` problems of one design; `penalty`'s own lambda is not read. Least-squares problems
 * are solved from their moments, where they have them. Problem i's solutions go to `solutions[i]`,
 * with no df. */
ms_status ms_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                        const ms_problem *const *problems, ms_arena *arena,
                        ms_path_fit *const *solutions);

ms_status ms_path_find_start(ms_task *task, const ms_problem *problem, ms_arena *arena,
                             ms_path_start *start);

/* The least lambda at which a penalty that selects leaves every coefficient at 0. */
double ms_path_top(const ms_problem *problem, const ms_penalty *penalty,
                   const ms_path_start *start);

/* Replaces each solution with the unpenalised fit of its columns. */
ms_status ms_path_relax(ms_task *task, const ms_problem *problem, size_t count, ms_arena *arena,
                        ms_path_fit *solutions);

/* Sets the solution's df, at the penalty's lambda. */
ms_status ms_path_fit_find_df(ms_task *task, const ms_problem *problem, const ms_penalty *penalty,
                              ms_path_fit *solution);

/* ---- Between path.c and its two solvers ---- */

/* Where a path is on its way through a grid. Stops of its own come between lambdas that lie far
 * apart, and the first, at an infinite lambda, is the path's start. */
typedef struct ms_path_cursor {
    ms_lambdas grid;
    ms_penalty penalty; /* at the present stop */
    double previous;    /* the lambda of the stop before */
    double top;
    size_t index; /* of the grid's next lambda; its count at the end */
    int rounds;   /* spent at this stop */
    bool was_close;
    bool has_failed;      /* to converge, at the stop before */
    bool steps_are_exact; /* the loss is quadratic */
} ms_path_cursor;

ms_path_cursor ms_path_cursor_start(const ms_problem *problem, ms_penalty penalty, ms_lambdas grid);

/* Whether to leave this stop, given the gap as a share of the null loss. */
bool ms_path_cursor_may_leave(ms_path_cursor *cursor, double gap);

/* What the quadratic solver may leave undone in this round. */
double ms_path_cursor_fall(const ms_path_cursor *cursor, const ms_iterate *at);

/* Records the solution if this stop is on the grid, and moves to the next. `at` has a value for
 * each column, and `intercept` is the linear predictor at the columns' centres. */
ms_status ms_path_cursor_leave(ms_task *task, ms_path_cursor *cursor, const ms_problem *problem,
                               const ms_iterate *at, double intercept, double gap, ms_arena *arena,
                               ms_path_fit *solutions);

ms_status ms_moments_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid,
                                const ms_problem *problem, ms_arena *arena, ms_path_fit *solutions,
                                ms_path_start *start);

/* `start`, unless NULL, is the first problem's. */
ms_status ms_rows_path_solve(ms_task *task, ms_penalty penalty, ms_lambdas grid, size_t count,
                             const ms_problem *const *problems, ms_arena *arena,
                             ms_path_fit *const *solutions, ms_path_start *start);
