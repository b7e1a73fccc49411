/* The weights of subsets, summed in all and by term. */
#pragma once

#include "search/linear/problem.h"

typedef struct ms_listed {
    ms_verdict verdict;
    ms_term_list terms; /* ascending, once it is kept */
    bool set;
} ms_listed;

typedef struct ms_subset_weights {
    const ms_subset_problem *problem;
    const ms_criterion *criterion; /* the problem's, or BIC where that has no weights */
    double *log_priors;            /* by size */
    double scale;                  /* the sums are relative to exp(scale) */
    double total;
    double *by_term;
    size_t count;
    /* Among collinear columns, subsets may be twins with one fit, which share one weight. They are
     * then held until all are known. */
    struct {
        ms_listed *items;
        size_t count;
        size_t capacity;
    } held;
} ms_subset_weights;

static inline bool ms_criterion_has_weights(const ms_criterion *criterion)
{
    return criterion->scale == MS_SCALE_DEVIANCE || criterion->scale == MS_SCALE_NATS;
}

ms_status ms_subset_weights_init(ms_subset_weights *weights, ms_task *task,
                                 const ms_subset_problem *problem, ms_arena *arena);

/* The log of a subset's weight, its prior included; not finite where it has none. */
ms_status ms_subset_log_weight(const ms_subset_weights *weights, ms_task *task, size_t size,
                               ms_verdict verdict, double *value);

ms_status ms_subset_weights_add(ms_subset_weights *weights, ms_task *task, ms_term_list terms,
                                ms_verdict verdict, ms_arena *arena);

/* Adds what `members`, which have been added, leave of an estimate for all the subsets: of their
 * total weight, and of the share of it that holds each term. */
ms_status ms_subset_weights_add_remainder(ms_subset_weights *weights, ms_task *task,
                                          const ms_listed *members, size_t count, double log_total,
                                          const double *inclusion);

/* Adds all that `more` was given, and borrows its memory. */
ms_status ms_subset_weights_merge(ms_subset_weights *weights, ms_task *task,
                                  const ms_subset_weights *more, ms_arena *arena);

/* Sets the census, and the weight of what was added but is not among the findings' `members`. */
ms_status ms_subset_weights_finish(ms_subset_weights *weights, ms_task *task,
                                   const ms_listed *members, ms_arena *arena,
                                   ms_findings *findings);
