/* A priority sample of weighted subsets (Duffield, Lund & Thorup 2007). It holds them all while
 * they fit. Past that it holds the heaviest and a random choice of the rest, with weights that keep
 * every weighted sum unbiased. */
#pragma once

#include "search/linear/term_search.h"

typedef struct ms_sampled_subset {
    ms_term_list terms;
    double log_weight;
    double log_priority;
} ms_sampled_subset;

typedef struct ms_subset_sample {
    MS_LIST(ms_sampled_subset); /* a heap, the lowest priority first */
    size_t limit;               /* 0 where no sample is wanted */
    double log_threshold;       /* the highest priority that was left out; -INFINITY for none */
} ms_subset_sample;

ms_subset_sample ms_subset_sample_of(size_t limit);

/* `visit` tells apart the offers of one subset. The terms may be in any order. */
ms_status ms_subset_sample_offer(ms_task *task, ms_subset_sample *sample, ms_term_list terms,
                                 double log_weight, uint64_t visit, ms_arena *arena);

ms_status ms_subset_sample_merge(ms_task *task, ms_subset_sample *sample,
                                 const ms_subset_sample *more, ms_arena *arena);

/* Leaves each subset once, with its final weight, in the order of ms_term_list_compare(). */
void ms_subset_sample_finish(ms_subset_sample *sample);
