/* Estimates the total weight of all subsets, and each term's inclusion probability, by Markov chain
 * Monte Carlo. It serves where the subsets are too many to enumerate. */
#pragma once

#include "search/linear/weights.h"

typedef struct ms_sampled_weights {
    double log_total;
    double *inclusion;        /* by term */
    double error;             /* the largest Monte Carlo standard error of `inclusion` */
    ms_subset_sample visited; /* weighted by the holding times */
} ms_sampled_weights;

/* `weights` gives the problem, the criterion and the prior. The chain starts at `mode`, which must
 * have a finite weight. */
ms_status ms_sample_subsets(ms_task *task, const ms_subset_weights *weights, const ms_subset *mode,
                            ms_arena *arena, ms_sampled_weights *sampled);
