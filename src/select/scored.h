/* Fits one model and scores it by every criterion of a comparison. */
#pragma once

#include "select/comparison.h"

/* A model result under construction, with the extra values that ranking needs. */
typedef struct ms_scored {
    ms_model_result result;
    ms_score *scores; /* the result's scores, writable */
    ms_fingerprint fingerprint;
    bool is_formula;
    bool is_exact;
    size_t terms; /* without the intercept; for a formula, its parameters minus one */
} ms_scored;

/* Estimates the variance of Mallows' Cp from the largest full model, if a criterion needs it. */
ms_status ms_comparison_prepare(ms_comparison *comparison, ms_task *task);

/* Returns the request with which each model of the comparison is fitted. */
ms_request ms_comparison_request(const ms_comparison *comparison);

/* Fits and scores a candidate that is not a search. */
ms_status ms_score_candidate(ms_task *task, const ms_comparison *comparison,
                             const ms_candidate *candidate, ms_arena *arena, ms_scored *scored);

/* Fits and scores a model found by a search, except by criteria that must repeat the search. */
ms_status ms_score_member(ms_task *task, const ms_comparison *comparison, const char *kind,
                          const ms_search *search, const ms_member *member, ms_arena *arena,
                          ms_scored *scored);

/* Makes a ranking row that has no rank and no model result yet. */
ms_status ms_ranking_row_make(ms_task *task, const ms_comparison *comparison,
                              const ms_scored *scored, size_t candidate, ms_arena *arena,
                              ms_ranking_row *row);
