/* Shared code of the learners that are fitted externally: callbacks and given predictions. */
#pragma once

#include "learner/learner.h"

#define MS_MAX_COMPLEXITY 1e15 /* for df= and vc=; doubles hold every count up to it */

/* Reads the statement's VC dimension, `vc=`, or NaN if it has none. */
ms_status ms_outside_read_vc(ms_task *task, const ms_statement *statement, double *vc);

/* Gives the fit a predictor that calls `predict` with `state`. */
ms_status ms_outside_predictor(ms_task *task, const ms_data *data,
                               ms_status (*predict)(ms_task *, const void *state, const ms_data *,
                                                    ms_rows, double *means),
                               const void *state, ms_arena *arena, ms_fit *fit);

/* Sets the fit's deviance from its predictions of the training rows, and its likelihood too unless
 * `df` is NaN. The fit fails if a prediction is missing or is not a possible mean. */
ms_status ms_outside_measure(ms_task *task, const ms_request *request, double df, ms_arena *arena,
                             ms_fit *fit);
