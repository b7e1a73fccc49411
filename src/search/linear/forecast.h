/* How much work a whole branch and bound will be, with the shortlist as it stands. */
#pragma once

#include "search/linear/shortlist.h"

/* With more terms than this, bounds hardly help and probing is dear: subsets are simply counted. */
enum { MS_MAX_TERMS_TO_PROBE = 200 };

/* Spends about `allowance` on finding out. */
ms_status ms_subsets_forecast(const ms_shortlist *list, ms_task *task, double allowance,
                              double *work);
