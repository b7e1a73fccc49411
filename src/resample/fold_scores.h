/* Aggregates the folds' summed losses into one score and its standard error. */
#pragma once

#include "learner/learner.h"
#include "resample/metric.h"

typedef struct ms_assessment {
    double value;
    double se;
    const char *unavailable; /* why there is no value, and what to do; else NULL */
    /* The loss of each unit (lower is better), for paired comparisons of candidates. Their mean is
     * `value`, or its negative where higher is better. A unit is a row, a batch of rows, a group, a
     * block or a fold, and is the same for every candidate. */
    size_t unit_count;
    const double *unit_losses;
} ms_assessment;

/* Leaves the assessment with no value, and this reason. */
ms_status ms_assessment_refuse(ms_task *task, ms_arena *arena, ms_assessment *assessment,
                               const char *format, ...) MS_PRINTF(4);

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
    double *values; /* each fold's score; the caller sets them for auc */
    /* For r2, the variance of the held-out responses: one if pooled, or else one for each fold. */
    const double *variances;
} ms_fold_scores;

/* Allocates the scores, with every sum 0. */
ms_status ms_fold_scores_new(ms_task *task, const ms_metric *metric, ms_aggregate aggregate,
                             size_t repeat_count, size_t fold_count, ms_arena *arena,
                             ms_fold_scores *scores);

/* Scores each fold and aggregates them, leaving the unit losses unset. A single fold has no
 * standard error. `*derivative` is that of the pooled score with respect to the mean loss. */
ms_status ms_fold_scores_assess(ms_task *task, const ms_fold_scores *scores, ms_arena *arena,
                                ms_assessment *assessment, double *derivative);

typedef struct ms_fold_errors {
    double weight;        /* of the held-out rows */
    double squared_error; /* weighted, and summed over them */
} ms_fold_errors;

/* Gives the score and standard error of ms_assess_split() from summed squared errors, for a metric
 * that ms_metric_is_squared_error() accepts. `folds` holds each repeat's folds in turn. */
ms_status ms_assess_fold_errors(ms_task *task, const ms_metric *metric, ms_aggregate aggregate,
                                size_t repeat_count, size_t fold_count, const ms_fold_errors *folds,
                                ms_arena *arena, ms_assessment *assessment);
