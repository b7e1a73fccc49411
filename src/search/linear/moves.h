/* Scores and makes the moves that add or drop one term, for stepwise selection and MCMC. */
#pragma once

#include "numeric/downdate.h"
#include "numeric/gram_schmidt.h"
#include "search/linear/problem.h"

typedef struct ms_move {
    uint32_t term; /* the term that enters or leaves */
    ms_subset_fit fit;
} ms_move;

typedef struct ms_term_walker {
    const ms_subset_problem *problem;
    ms_task *task;
    ms_term_list model;
    bool *present;
    ms_subset_fit fit;
    double *eta; /* a GLM's linear predictor, for warm starts */

    /* If set, an addition that fits no better than an earlier one of its rank may be given an
     * infinite score, since it cannot be the best move. */
    bool is_greedy;
    size_t move_count;
    ms_move *moves;
    bool *needed; /* by term: forced, or marginal to a term of the model */
    ms_column_run *runs;
    /* For least squares, `residual` factors all the columns after projecting out the model's first
     * `fitted` terms, and `valid` factors the model's own columns. */
    ms_givens_qr residual;
    size_t fitted;
    ms_givens_qr current;
    ms_givens_qr scratch;
    ms_givens_qr trial;
    double *values;
    double *work;
    ms_downdate downdate; /* for backward elimination of one-column terms */
    ms_gram_schmidt wide; /* replaces `residual` for more one-column terms than rows */
} ms_term_walker;

/* Starts at the smallest model, or at the full one, which may then only lose terms. */
ms_status ms_term_walker_init(ms_term_walker *s, ms_task *task, const ms_subset_problem *problem,
                              bool from_full, ms_arena *arena);

/* Lists and scores the allowed moves, in the order of the terms. */
ms_status ms_term_walker_score_moves(ms_term_walker *s, bool adding, bool dropping);

ms_status ms_term_walker_take(ms_term_walker *s, ms_move move);
