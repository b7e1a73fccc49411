/* Follows one problem's regularisation path by proximal Newton steps (Lee, Sun & Saunders 2014).
 * The loss and its gradient come from rows_path.c, which evaluates many problems at once. */
#pragma once

#include "fit/penalised/path.h"
#include "fit/penalised/working_set.h"

typedef struct ms_newton {
    const ms_problem *problem;
    ms_path_cursor cursor;
    ms_working_set set;
    ms_path_fit *solutions;

    /* For each column and the intercept: the next point to evaluate, and the scores there. */
    double *values;
    double *scores;
    ms_iterate at;
    ms_rows scored; /* the columns outside which every value and score is 0 */
    /* For each row. */
    double *row_weights;
    double *curvatures; /* the loss's expected second derivative there */

    /* The start of the last step, and the loss's directional derivative there. Convex least squares
     * needs no line search, and so has no `anchor` or `score_errors`. */
    double *anchor;
    double anchor_loss;
    double anchor_penalty;
    double anchor_slope;
    bool has_stepped; /* away from the anchor */
    bool jumped;      /* that step moved a coefficient to or from 0 under a non-convex penalty */
    int backtracks;   /* of that step */

    double score_slope; /* how fast screening takes a score to move with lambda */
    double last_gap;
    double extra_iterations; /* that a newer Hessian might have saved */
    double *score_errors;    /* actual less predicted scores, summed since the last lambda */
    double last_lambda_step; /* 0 once the Hessian has changed */
} ms_newton;

/* The caller must free `set.storage`, even after a failure. */
ms_status ms_newton_init(ms_task *task, const ms_problem *problem, ms_penalty penalty,
                         ms_lambdas grid, ms_path_fit *solutions, ms_arena *arena,
                         ms_newton *newton);

static inline bool ms_newton_is_done(const ms_newton *newton)
{
    return newton->cursor.index == newton->cursor.grid.count;
}

/* Given the evaluation at `values`, records any converged solutions in `arena` and, unless the path
 * is complete, updates `values`. */
ms_status ms_newton_advance(ms_task *task, ms_newton *newton, ms_arena *arena);

/* For least squares with a convex penalty. The next advance has no use for a score outside the
 * working set that is below this times the column's factor. */
double ms_newton_min_relevant_score(const ms_newton *newton);
