/* Fitting and scoring one model. */
#pragma once

#include "select/contest.h"

/* An entry while it is being made, with what ranking needs of it. */
typedef struct ms_judged {
    ms_entry entry;
    ms_score *scores; /* the entry's */
    ms_fingerprint fingerprint;
    bool is_formula;
    bool is_exact;
    size_t terms; /* the intercept aside; for a formula, its parameters but one */
} ms_judged;

/* The contest's request, as each model is fitted with it. */
ms_request ms_contest_request(const ms_contest *contest);

/* Any candidate but a search. */
ms_status ms_judge_candidate(ms_task *task, const ms_contest *contest,
                             const ms_candidate *candidate, ms_arena *arena, ms_judged *judged);

/* Leaves out the criteria that must repeat the whole search. */
ms_status ms_judge_member(ms_task *task, const ms_contest *contest, const char *kind,
                          const ms_member *member, ms_arena *arena, ms_judged *judged);

/* A row with no standing yet, and no entry. */
ms_status ms_row_make(ms_task *task, const ms_contest *contest, const ms_judged *judged,
                      size_t candidate, ms_arena *arena, ms_row *row);
