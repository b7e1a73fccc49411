/* Variable importance: the summed weight of the models that include a term. Returned members are
 * weighted by their refitted scores, so that importance agrees with the ranking's weights. */
#pragma once

#include "search/search.h"

typedef struct ms_importance {
    const char *name;
    double weight;
} ms_importance;

/* The result must have inclusion weights, by whose criterion `scores` are given. Duplicate fits
 * share one index in `representatives`. `*importance` is NULL if no model has weight. */
ms_status ms_importance_sum(const ms_search_result *result, ms_task *task, const double *scores,
                            const size_t *representatives, ms_arena *arena,
                            const ms_importance **importance);
