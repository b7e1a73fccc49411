/* From the folds' summed losses to one score and its error, by the metric and the aggregate. */
#pragma once

#include "resample/assess.h"

typedef struct ms_loss_sum {
    double loss;
    double weight;
} ms_loss_sum;

typedef struct ms_fold_scores {
    const ms_metric *metric;
    ms_aggregate aggregate;
    size_t repeat_count;
    size_t count; /* of folds, over all repeats */
    ms_loss_sum *sums;
    double *values; /* each fold's own; the caller sets them for auc */
    /* For r2, the variance of the held-out responses: of all where pooled, else of each fold. */
    const double *variances;
} ms_fold_scores;

/* With every sum 0. */
ms_status ms_fold_scores_new(ms_task *task, const ms_metric *metric, ms_aggregate aggregate,
                             size_t repeat_count, size_t fold_count, ms_arena *arena,
                             ms_fold_scores *scores);

/* Sets the folds' values, and gives an assessment with no units; one fold has no error either.
 * `*slope` is the derivative of the pooled value by the mean loss. */
ms_status ms_fold_scores_assess(ms_task *task, const ms_fold_scores *scores, ms_arena *arena,
                                ms_assessment *assessment, double *slope);
