/* Runs a model search and scores its members, the models that it returns. */
#pragma once

#include "select/scored.h"

typedef struct ms_scored_search {
    ms_search_result found;
    ms_scored *scored; /* one for each member */
} ms_scored_search;

/* `cv` and `edf`, and `loo` or `press` where it ranks, repeat the search on each fold or simulated
 * response. Their scores go to the best member of each size. */
ms_status ms_score_search(ms_task *task, const ms_comparison *comparison,
                          const ms_candidate *candidate, ms_arena *arena,
                          ms_scored_search *searched);
