/* Cross-validation of any learner. */
#pragma once

#include "resample/assess.h"

typedef struct ms_fold {
    size_t repeat;
    size_t index;
    ms_request request; /* its training rows, inner split and random stream */
    ms_rows held_out;
} ms_fold;

/* Runs `visit` for every fold of every repeat of `request->split`, on the task's threads. The
 * folds' requests have no warm start and ask for no detail. What `visit` allocates in its arena is
 * moved to `arena`, but the fold's rows, imputed data and inner split last only for the visit. */
ms_status ms_folds_visit(ms_task *task, const ms_request *request, bool needs_split,
                         ms_status (*visit)(ms_task *task, const ms_fold *fold, ms_arena *arena,
                                            void *state),
                         void *state, ms_arena *arena);

/* Writes those of ms_metric_predict() for the held-out rows, laid out like `split->fold_of`. */
ms_status ms_fold_predict(ms_task *task, const ms_split *split, const ms_fold *fold,
                          const ms_metric *metric, const ms_fit *fit, double *predictions);

/* Cross-validates over `request->split`. `fit` is the learner's fit to all the request's rows, or
 * NULL. Problems in the folds, such as an unseen level, are added to `warnings`. */
ms_status ms_cross_validate(ms_task *task, const ms_learner *learner, const ms_request *request,
                            const ms_fit *fit, ms_arena *arena, ms_warnings *warnings,
                            ms_assessment *assessment);

/* Adds the warning `unseen_class`, of a held-out row whose class the training rows lack. */
ms_status ms_warn_unseen_class(ms_task *task, const ms_data *data, size_t row, ms_arena *arena,
                               ms_warnings *warnings);

/* Adds the warning `unseen_level` where some fold holds out a level of a factor of `terms` (which
 * may be NULL) that its training rows lack, and likewise `unseen_class`. ms_cross_validate() calls
 * it. */
ms_status ms_warn_unseen_levels(ms_task *task, const ms_learner *learner, const ms_data *data,
                                const ms_split *split, ms_arena *arena, ms_warnings *warnings);
