/* The models one term away from a given one. */
#pragma once

#include "search/linear/problem.h"
#include "search/linear/shrinking.h"

typedef struct ms_move {
    uint32_t term; /* that enters or leaves */
    ms_verdict verdict;
} ms_move;

typedef struct ms_term_walker {
    const ms_subset_problem *problem;
    ms_task *task;
    ms_term_list model;
    bool *present;
    ms_verdict verdict;
    double *eta; /* of a GLM */

    size_t move_count;
    ms_move *moves;
    bool *needed; /* as a margin */
    ms_column_run *runs;
    /* For least squares. `rest` has every column, with those of the first `fitted` terms of the
     * model fitted; `own` has the model's. */
    ms_echelon rest;
    size_t fitted;
    ms_echelon own;
    ms_echelon spare;
    ms_echelon trial;
    double *values;
    double *work;
    ms_shrinking shrinking; /* while terms only leave, and each has one column of its own */
} ms_term_walker;

/* From the smallest model, or from the `full` one, which may then only lose terms. */
ms_status ms_term_walker_init(ms_term_walker *s, ms_task *task, const ms_subset_problem *problem,
                              bool full, ms_arena *arena);

/* Lists and judges the moves that are allowed, in the terms' order. */
ms_status ms_term_walker_survey(ms_term_walker *s, bool adding, bool dropping);

ms_status ms_term_walker_take(ms_term_walker *s, ms_move move);
