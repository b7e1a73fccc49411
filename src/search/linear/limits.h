/* The pruning thresholds of branch and bound: the deviance needed to enter the shortlist. */
#pragma once

#include "base/parallel.h"
#include "search/linear/shortlist.h"

/* One thread's cache of thresholds. The values do not depend on the order of queries. */
typedef struct ms_deviance_limits {
    const ms_shortlist *list;
    struct ms_deviance_limit **known; /* by size, all NULL at first; then by rank */
} ms_deviance_limits;

/* Gives the deviance above which no subset of this size and rank can enter the shortlist. */
ms_status ms_deviance_limit_at(ms_deviance_limits *limits, const ms_worker *worker, size_t size,
                               size_t rank, double *limit);
