/* Variable importance: the summed weight of the models that include a term. Returned members are
 * weighted by their refitted scores, so that importance agrees with the ranking's weights. */
#pragma once

#include "search/search.h"

typedef struct ms_importance {
    const char *name;
    double weight;
} ms_importance;

/* A lone column has no back-ticks. */
static inline const char *ms_importance_name(const ms_term *term)
{
    return term->atom_count == 1 && term->text[0] == '`' ? term->atoms->label : term->text;
}

typedef struct ms_importance_sums {
    const ms_importance *terms; /* NULL until some model has weight */
    double log_total;           /* of the weights of all the models so far */
} ms_importance_sums;

/* Adds a search's models to the sums, which are zeroed or come from searches of the same terms. The
 * result must have inclusion weights, by whose criterion `scores` are given. Duplicate fits share
 * one index in `representatives`. */
ms_status ms_importance_add(const ms_search_result *result, ms_task *task, const double *scores,
                            const size_t *representatives, ms_arena *arena,
                            ms_importance_sums *importance);
