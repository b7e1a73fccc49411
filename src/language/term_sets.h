/* The algebra of Wilkinson & Rogers (1973) on sets of terms, each term being a set of atoms. */
#pragma once

#include "base/hash_table.h"
#include "language/terms.h"

/* An ordered list of indices into the pool's terms, perhaps with duplicates. */
typedef MS_LIST(uint32_t) ms_term_set;

/* Every atom and term met so far, each once. Set the first two fields and zero the rest. */
typedef struct ms_term_pool {
    ms_task *task;
    ms_arena *scratch;
    MS_LIST(ms_atom) atoms;
    MS_LIST(struct ms_pooled_term) terms;
    ms_hash_table index; /* of the terms */
    uint32_t mark;
    size_t steps;
} ms_term_pool;

ms_status ms_term_set_add_atom(ms_term_pool *pool, ms_term_set *set, ms_atom atom);

/* These replace `a` by a + b, a - b, a:b and a^degree. `*found` says whether any of b was in a. */
ms_status ms_term_set_add(ms_term_pool *pool, ms_term_set *a, ms_term_set b);
ms_status ms_term_set_remove(ms_term_pool *pool, ms_term_set *a, ms_term_set b, bool *found);
ms_status ms_term_set_interact(ms_term_pool *pool, ms_term_set *a, ms_term_set b);
ms_status ms_term_set_power(ms_term_pool *pool, ms_term_set *a, size_t degree);

/* Makes the single interaction of all the set's atoms, and says whether any is a factor. */
ms_status ms_term_set_join(ms_term_pool *pool, ms_term_set set, ms_term_set *joined,
                           bool *has_factor);

/* Fills `count` and `items`, ordered by their number of atoms. */
ms_status ms_term_set_finish(ms_term_pool *pool, ms_term_set set, ms_arena *arena, ms_terms *terms);
