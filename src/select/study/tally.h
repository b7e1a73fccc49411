/* What the repeats of a study leave of one model, and the figures that follow from it.
 *
 * Repeats are cut into batches, each with its own sums: batches run in parallel, and leaving out
 * one at a time gives the Monte Carlo error of bias and variance. */
#pragma once

#include "select/study/study.h"

/* Over one batch's repeats, at one test point. A miss is the prediction less the truth. */
typedef struct ms_point_sums {
    double count;
    double miss;
    double squared_miss;
    double noise; /* the response less the truth, over its variance; fixed designs only */
} ms_point_sums;

typedef struct ms_tally {
    size_t repeats;
    size_t batches;
    /* [batch][point]. Each batch allocates its own, so that threads write far apart. */
    ms_point_sums **sums;
    /* One for each repeat; NaN where it has none. */
    double *test_errors;
    double *train_errors;
    double *covariances; /* the sum of miss times noise over the training rows */
    double *traces;      /* of the hat matrix */
    double *predictive_dfs;
    const char **messages; /* for each batch, why its first failure failed */
} ms_tally;

static inline size_t ms_batch_start(size_t batch, size_t batches, size_t repeats)
{
    return batch * repeats / batches;
}

ms_status ms_tally_new(ms_task *task, size_t repeats, size_t batches, ms_arena *arena,
                       ms_tally *tally);

/* Fills in everything but `picked`. `noise` is the world's mean noise. */
ms_status ms_tally_conclude(ms_task *task, const ms_tally *tally, const ms_world *world,
                            ms_estimate noise, ms_studied_model *model);

/* The mean and the median of those of `count` values that are not NaN; returns how many they are.
 * Reorders the values. `median` may be NULL. */
size_t ms_summarise_present(size_t count, double *values, ms_estimate *mean, ms_estimate *median);
