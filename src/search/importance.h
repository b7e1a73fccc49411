/* A term's importance: the summed weight of the members that hold it. Members that are returned
 * count as their own fits say, so that importance agrees with the table's weights. */
#pragma once

#include "search/search.h"

typedef struct ms_importance {
    const char *name;
    double weight;
} ms_importance;

/* For findings that have a `census`. Each member has a score, by the census's criterion, and a
 * leader, which is one member for all its twins. Leaves `*importance` NULL where nothing has
 * weight.
 */
ms_status ms_importance_sum(const ms_findings *findings, ms_task *task, const double *scores,
                            const size_t *leaders, ms_arena *arena,
                            const ms_importance **importance);
