/* Scores held-out predictions by a metric, which an aggregate combines over the folds. */
#pragma once

#include "resample/fold_scores.h"

/* Adjacent units are merged beyond this many, to bound the memory of each model's losses. */
enum { MS_MAX_UNITS = 2000 };

/* `predictions` are laid out like `split->fold_of`. */
ms_status ms_assess_split(ms_task *task, const ms_metric *metric, ms_aggregate aggregate,
                          const ms_data *data, const ms_split *split, const double *predictions,
                          ms_arena *arena, ms_assessment *assessment);

/* Scores a single set of held-out rows. */
ms_status ms_assess_rows(ms_task *task, const ms_metric *metric, const ms_data *data, ms_rows rows,
                         const double *predictions, ms_arena *arena, ms_assessment *assessment);
