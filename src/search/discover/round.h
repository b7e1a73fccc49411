/* One round of `discover`: proposers are called, and their most promising formulas are fitted. */
#pragma once

#include "search/discover/archive.h"

typedef struct ms_round {
    bool iterates; /* which of the proposers are called */
    size_t repeat; /* how many times they have been called before */
    size_t number; /* among all rounds; it fixes the sample and the seeds */
    double effort;
} ms_round;

/* The archive must be in order, and is left so unless the round fails. */
ms_status ms_round_run(const ms_discovery *problem, ms_task *task, ms_round round,
                       ms_archive *archive);
