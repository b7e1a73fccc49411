/* Fills a shortlist of subsets, by branch and bound or by complete enumeration. */
#pragma once

#include "search/linear/shortlist.h"

#define MS_SUBSETS_ADVICE "limit the number of terms with max=, or use stepwise or lasso"

/* Nothing is pruned if the list must see every subset. The problem must not need learners. A search
 * that would take too long is refused. */
ms_status ms_subsets_branch_and_bound(ms_shortlist *list);

/* Fits and scores every subset independently, in parallel. */
ms_status ms_subsets_enumerate(ms_shortlist *list);

/* Counts the subsets. A count above `max_count` may be only a lower bound. */
ms_status ms_subsets_count(const ms_term_search *search, ms_task *task, double max_count,
                           double *count);
