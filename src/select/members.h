/* A search as rows of a ranking. */
#pragma once

#include "select/entry.h"

typedef struct ms_searched {
    ms_findings findings;
    ms_judged *judged; /* one for each member */
} ms_searched;

/* Runs the search and scores its members. `cv`, `edf` and a ranking `loo` or `press` repeat the
 * search itself, and go to the best member of each size. */
ms_status ms_judge_search(ms_task *task, const ms_contest *contest, const ms_candidate *candidate,
                          ms_arena *arena, ms_searched *searched);
