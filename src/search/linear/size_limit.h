/* EBIC is consistent only among models that are small beside the rows (Chen & Chen 2008). Where
 * the variance is estimated, n ln(rss) falls without bound as a subset nears interpolation, and
 * outruns the penalty; and a few columns can separate a binary response by chance. This finds the
 * sizes at which that has happened. */
#pragma once

#include "search/linear/shortlist.h"

/* The most terms that a search should allow, given the best of each size: one fewer than the
 * smallest subset that would win, or rival the winner, by a gain that chance explains. Where there
 * is no such subset, it is the search's own limit. */
size_t ms_credible_size(const ms_shortlist *list);

/* Notes that the search was held to its `most_terms`. */
ms_status ms_note_size_limit(ms_task *task, const ms_term_search *search, ms_arena *arena,
                             ms_findings *findings);
