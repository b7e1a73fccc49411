/* Limits the subset size where EBIC fails. It is consistent only among models that are small
 * relative to n (Chen & Chen 2008): with an estimated variance, n ln(RSS) falls without bound near
 * interpolation and outweighs the penalty, and a few columns can separate a binary response by
 * chance. */
#pragma once

#include "search/linear/shortlist.h"

/* Returns the maximum size to allow, given the best subset of each size: one less than the smallest
 * size that wins or nearly wins by an insignificant gain, or else the search's own limit. */
size_t ms_significant_size(const ms_shortlist *list);

/* Adds a note that the search was limited to its maximum size. */
ms_status ms_note_size_limit(ms_task *task, const ms_term_search *search, ms_arena *arena,
                             ms_search_result *result);
