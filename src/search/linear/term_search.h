/* The specification that `subsets` and `stepwise` share: terms, marginality and size limits. */
#pragma once

#include "search/search.h"

enum { MS_MAX_MEMBERS = 1 << 17 /* bounds the memory of the returned models */ };

/* Whether there are so many candidate columns that BIC would select some by chance. */
static inline bool ms_is_wide(size_t columns, size_t rows)
{
    return 2 * columns > rows;
}

typedef MS_LIST(uint32_t) ms_term_list;

typedef struct ms_term_search {
    ms_search base;
    const char *kind;
    size_t keep;      /* SIZE_MAX for all */
    size_t max_terms; /* in a member, the forced ones included */
    bool *forced;     /* by `always`, or as marginal to such a term */
    ms_term_list forced_terms;
    ms_term_list *margins; /* for each term, its lower-order terms */
    bool has_margins;
} ms_term_search;

/* Reads `keep`, `max` and `always`, and leaves `base.run` to the caller. */
ms_status ms_term_search_init(ms_term_search *search, ms_task *task, const ms_statement *statement,
                              ms_arena *arena);

/* Whether all the terms marginal to `term` are `present`. */
bool ms_term_search_supports(const ms_term_search *search, const bool *present, size_t term);

/* Makes the learner of a subset, whose indices must be ascending. */
ms_status ms_term_search_learner(const ms_term_search *search, ms_task *task, ms_term_list subset,
                                 ms_arena *arena, const ms_learner **learner);

ms_status ms_term_search_member(const ms_term_search *search, ms_task *task, const ms_data *data,
                                ms_term_list subset, ms_arena *arena, ms_member *member);

/* Orders sorted lists by their number of terms, and then lexicographically. */
int ms_term_list_compare(ms_term_list a, ms_term_list b);

void ms_term_list_sort(ms_term_list list);
