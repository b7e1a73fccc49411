/* Estimates the total work of branch and bound, given the current shortlist. */
#pragma once

#include "search/linear/shortlist.h"

/* With more terms, bounds prune little and probes are costly, so subsets are simply counted. */
enum { MS_MAX_TERMS_TO_PROBE = 200 };

/* Spends about `budget` units of work on making the estimate. */
ms_status ms_subsets_estimate_work(const ms_shortlist *list, ms_task *task, double budget,
                                   double *work);
