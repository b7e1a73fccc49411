/* Accumulates the model weights of subsets, in total and for each term. */
#pragma once

#include "search/linear/problem.h"
#include "search/linear/subset_sample.h"

typedef struct ms_subset {
    ms_subset_fit fit;
    ms_term_list terms; /* ascending, once it is kept */
    bool set;
} ms_subset;

typedef MS_LIST(ms_subset) ms_subset_array;

typedef struct ms_subset_weights {
    const ms_subset_problem *problem;
    const ms_criterion *criterion; /* the problem's, or BIC where that has no weights */
    double *log_priors;            /* by size */
    double scale;                  /* the sums are relative to exp(scale) */
    double total;
    double *by_term;
    size_t count;
    /* With collinear columns, several subsets may have the same fit and must share one weight. Such
     * subsets are stored until all are known. */
    ms_subset_array stored;
    ms_subset_sample sample; /* for the averaged coefficients */
} ms_subset_weights;

static inline bool ms_criterion_has_weights(const ms_criterion *criterion)
{
    return criterion->scale == MS_SCALE_DEVIANCE || criterion->scale == MS_SCALE_NATS;
}

ms_status ms_subset_weights_init(ms_subset_weights *weights, ms_task *task,
                                 const ms_subset_problem *problem, ms_arena *arena);

/* The log of a subset's weight, its prior included; not finite where it has none. */
ms_status ms_subset_log_weight(const ms_subset_weights *weights, ms_task *task, size_t size,
                               ms_subset_fit fit, double *value);

ms_status ms_subset_weights_add(ms_subset_weights *weights, ms_task *task, ms_term_list terms,
                                ms_subset_fit fit, ms_arena *arena);

/* Adds the part of an estimated total weight, and of estimated inclusion probabilities, that
 * `members` do not account for. The members must have been added already. */
ms_status ms_subset_weights_add_remainder(ms_subset_weights *weights, ms_task *task,
                                          const ms_subset *members, size_t count, double log_total,
                                          const double *inclusion);

/* Adds the sums of `more`, and borrows its stored subsets. */
ms_status ms_subset_weights_merge(ms_subset_weights *weights, ms_task *task,
                                  const ms_subset_weights *more, ms_arena *arena);

/* Sets the result's inclusion weights, and the weight of the subsets not among `members`. */
ms_status ms_subset_weights_finish(ms_subset_weights *weights, ms_task *task,
                                   const ms_subset *members, ms_arena *arena,
                                   ms_search_result *result);
