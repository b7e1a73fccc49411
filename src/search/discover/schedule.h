/* Divides the effort of `discover` among rounds, and stops when they no longer pay. */
#pragma once

#include "search/discover/archive.h"

typedef struct ms_schedule_outcome {
    size_t rounds; /* completed */
    bool interrupted;
} ms_schedule_outcome;

/* Leaves the archive in order. At depth 0, a cancellation ends the search early and is cleared. */
ms_status ms_schedule_run(const ms_discovery *problem, ms_task *task, double effort,
                          ms_archive *archive, ms_schedule_outcome *outcome);
