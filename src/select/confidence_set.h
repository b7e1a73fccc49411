/* The model confidence set: the models whose held-out loss is not significantly above the best. */
#pragma once

#include "base/task.h"

/* Hansen, Lunde & Nason (2011). `losses[m]` holds the unit losses of model m, and the models come
 * best first. `paired_se[m]` is the error of its mean loss less the first's. */
ms_status ms_confidence_set(ms_task *task, size_t model_count, size_t unit_count,
                            const double *const *losses, double level, bool *in_set,
                            double *paired_se);
