/* The working set of a path: the columns that may be non-zero, and their Hessian, which is reused
 * over many steps. The intercept is the column after the design's last. */
#pragma once

#include "fit/penalised/problem.h"
#include "fit/penalised/quadratic.h"

typedef struct ms_working_set {
    const ms_problem *problem;
    ms_quadratic quadratic;
    uint32_t *columns; /* at each position in the quadratic */
    bool *contains;    /* for each column */
    double *weights;   /* the Hessian is Z' diag(weights) Z */
    bool reweighted;   /* since the Hessian was computed */
    ms_arena storage;  /* of the quadratic and `columns`, which grow */
} ms_working_set;

/* Creates an empty set. The caller must free its `storage`, even after a failure. */
ms_status ms_working_set_init(ms_task *task, const ms_problem *problem, ms_arena *arena,
                              ms_working_set *set);

/* Tests whether a column outside the set violates the optimality conditions. */
bool ms_working_set_misses_violator(const ms_working_set *set, const ms_penalty *penalty,
                                    const ms_iterate *at);

/* Adds those of `columns` whose score exceeds `fraction` of the penalty's threshold, reusing
 * positions where it can, and updates the Hessian. */
ms_status ms_working_set_update(ms_task *task, ms_working_set *set, const ms_penalty *penalty,
                                const ms_iterate *at, ms_rows columns, double fraction);

/* Writes to `values` the minimiser of the penalised quadratic approximation at `at`. */
ms_status ms_working_set_step(ms_task *task, ms_working_set *set, const ms_penalty *penalty,
                              const ms_iterate *at, double decrease, double *values);
