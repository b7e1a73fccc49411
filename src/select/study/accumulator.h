/* Accumulates one model's results over the repeats of a study. Each batch of repeats has its own
 * sums, so batches run in parallel and a jackknife over them gives the Monte Carlo error. */
#pragma once

#include "select/study/study.h"

/* Sums over one batch at one test point. A deviation is the prediction minus the true mean. */
typedef struct ms_point_sums {
    double count;
    double deviation;
    double squared_deviation;
    double noise; /* (response - true mean) / variance; for fixed designs only */
} ms_point_sums;

typedef struct ms_accumulator {
    size_t repeats;
    size_t batches;
    /* Indexed [batch][point]. Each batch allocates its own, which avoids false sharing. */
    ms_point_sums **sums;
    /* One for each repeat; NaN where it has none. */
    double *test_errors;
    double *train_errors;
    double *covariances; /* the sum of deviation times noise over the training rows */
    double *traces;      /* of the hat matrix */
    double *predictive_dfs;
    const char **messages; /* the first failure in each batch */
} ms_accumulator;

static inline size_t ms_batch_start(size_t batch, size_t batches, size_t repeats)
{
    return batch * repeats / batches;
}

ms_status ms_accumulator_new(ms_task *task, size_t repeats, size_t batches, ms_arena *arena,
                             ms_accumulator *acc);

/* Fills in everything but `picked`. `noise` is the generator's mean noise variance. */
ms_status ms_accumulator_finish(ms_task *task, const ms_accumulator *acc,
                                const ms_generator *generator, ms_estimate noise,
                                ms_studied_model *model);

/* Finds the mean and median of the values that are not NaN, and returns how many those are. It
 * reorders the values. `median` may be NULL. */
size_t ms_summarise_present(size_t count, double *values, ms_estimate *mean, ms_estimate *median);
