/* How well a subset must fit to get on a shortlist. */
#pragma once

#include "base/parallel.h"
#include "search/linear/shortlist.h"

/* One thread's memory of the limits. They do not depend on what it has been asked before. */
typedef struct ms_deviance_limits {
    const ms_shortlist *list;
    struct ms_deviance_limit **known; /* by size, then rank */
} ms_deviance_limits;

ms_status ms_deviance_limits_init(ms_deviance_limits *limits, ms_task *task,
                                  const ms_shortlist *list, ms_arena *arena);

/* The deviance above which no subset of this size and rank could be listed. */
ms_status ms_deviance_limit_at(ms_deviance_limits *limits, const ms_worker *worker, size_t size,
                               size_t rank, double *limit);
