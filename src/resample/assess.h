/* Turning held-out predictions into a score, by the task's metric and aggregate. */
#pragma once

#include "learner/learner.h"
#include "resample/metric.h"

/* Beyond this many, neighbouring units are merged. */
enum { MS_MAX_UNITS = 2000 };

typedef struct ms_assessment {
    double value;
    double se;
    const char *unavailable; /* why there is no value, and what to do; else NULL */
    /* For comparing candidates pairwise: losses (lower is better) of the same units for every
     * candidate, whose mean is `value`, or minus it where higher is better. A unit is a row, a
     * batch of rows, a group, a block or a fold. */
    size_t unit_count;
    const double *unit_losses;
} ms_assessment;

/* `predictions` are laid out like `split->fold_of`. */
ms_status ms_assess_split(ms_task *task, const ms_data *data, const ms_split *split,
                          const double *predictions, ms_arena *arena, ms_assessment *assessment);

typedef struct ms_fold_errors {
    double weight;        /* of the held-out rows */
    double squared_error; /* weighted, and summed over them */
} ms_fold_errors;

/* The value and error of ms_assess_split(), with no units, where ms_metric_is_squared_error().
 * `folds` holds each repeat's folds in turn. */
ms_status ms_assess_fold_errors(ms_task *task, const ms_data *data, size_t repeat_count,
                                size_t fold_count, const ms_fold_errors *folds, ms_arena *arena,
                                ms_assessment *assessment);

/* One set of held-out rows. */
ms_status ms_assess_rows(ms_task *task, const ms_data *data, ms_rows rows,
                         const double *predictions, ms_arena *arena, ms_assessment *assessment);

/* As ms_assess_rows(), whatever --metric says. */
ms_status ms_assess_rows_by(ms_task *task, const ms_metric *metric, const ms_data *data,
                            ms_rows rows, const double *predictions, ms_arena *arena,
                            ms_assessment *assessment);

/* Leaves the assessment with no value, and this reason. */
ms_status ms_assessment_refuse(ms_task *task, ms_arena *arena, ms_assessment *assessment,
                               const char *format, ...) MS_PRINTF(4);
