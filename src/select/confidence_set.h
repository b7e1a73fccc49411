/* The model confidence set: the models whose held-out loss is not significantly above the best. */
#pragma once

#include "base/task.h"

/* Hansen, Lunde & Nason (2011). `losses[m]` holds model m's loss on each independent unit (a row,
 * group or fold), best model first. `paired_se[m]` is the standard error of its mean loss minus the
 * first's. `df[m]` is its degrees of freedom, or NaN, and `loss_per_df` is what estimating one
 * parameter adds to the expected loss. */
ms_status ms_confidence_set(ms_task *task, size_t model_count, size_t unit_count,
                            const double *const *losses, const double *df, double loss_per_df,
                            double level, bool *in_set, double *paired_se);
