/* The interface of model searches. A search returns its best models as ordinary learners, which are
 * then fitted and scored like any other. It is immutable and reads only its request's rows. */
#pragma once

#include "score/criterion.h"
#include "search/averaged.h"

typedef struct ms_search_goal {
    /* The run's ranking criterion. A search that cannot order by it (a held-out loss, say) uses its
     * own default, and reports that in `ordered_by`. */
    const ms_criterion *criterion;
    double reference_variance;
    bool mixed_transforms;
    bool best_of_size_only; /* set in folds, which need no other member */
    size_t largest_size;    /* the largest size that a fold needs */
    bool simulated;         /* one of many replicates, so a rare missed optimum is harmless */
} ms_search_goal;

typedef struct ms_member {
    const char *name;
    const char *text; /* the model in the model language */
    const ms_learner *learner;
    size_t size; /* terms or nodes */
    bool best_of_size;
    bool is_fixed; /* it is a member whatever the rows, so it is scored like a typed model */
    const ms_fit
        *start; /* a warm start for the fit to the request's rows, never for a fold; or NULL */
} ms_member;

typedef struct ms_weighted_member {
    const uint32_t *terms; /* as many as its size */
    size_t rank;           /* summed over the linear predictors */
    double score;
    double log_prior;
    double log_weight;     /* its prior included, and shared with its duplicates */
    double returned_share; /* the returned fraction of the weight of its duplicate fits */
} ms_weighted_member;

/* The model weights from which the terms' inclusion probabilities are summed. */
typedef struct ms_inclusion_weights {
    const ms_terms *terms;
    const ms_criterion *criterion; /* `ordered_by`, or BIC where that has no weights */
    const ms_weighted_member *members;
    double log_remainder;              /* the log weight of the subsets that were not returned */
    const double *remainder_inclusion; /* by term: the fraction of that weight that includes it */
} ms_inclusion_weights;

/* What the averaged coefficients need besides the fits of the members. */
typedef struct ms_averaging {
    const ms_criterion *criterion; /* as for ms_inclusion_weights */
    const double *weights;         /* by member: its share of the weight of all the models */
    ms_coefficient_sums sums;      /* of the models that were not returned, on the same scale */
    double sampled_share;          /* their share, if a sample stood for them; else 0 */
    size_t sample_size;
} ms_averaging;

typedef struct ms_search_result {
    size_t count;
    const ms_member *members;
    bool lists_all; /* every model is a member, so the data chose none of them */
    const ms_criterion *ordered_by;
    /* The log of the summed weights, by `ordered_by` and with ms_criterion_log_prior(), of the
     * members that were seen but not returned; -INFINITY for none. */
    double log_weight_left_out;
    const ms_inclusion_weights *inclusion; /* NULL for a search that gives no importance */
    ms_averaging *averaging;               /* NULL for one that gives no averaged coefficients */
    ms_warnings warnings;                  /* for the run: `truncated`, `interrupted` */
    ms_warnings notes;
} ms_search_result;

/* Each kind of search embeds this as the first field of its own struct. */
typedef struct ms_search {
    ms_status (*run)(const struct ms_search *search, ms_task *task, const ms_request *request,
                     const ms_search_goal *goal, ms_arena *arena, ms_search_result *result);
    ms_transform left;
    const ms_terms *terms;
    size_t min_size;         /* how many terms every member holds */
    size_t size_limit;       /* the largest size that it tries; SIZE_MAX where none is larger */
    ms_op_set operators;     /* ms_op bits; not 0 only for a search over formulas */
    bool covers_all_subsets; /* of its terms, up to `size_limit`, whether or not it returns them */
    bool is_sampled;         /* it tries only some of its formulas, so a better one may exist */
    const ms_varied *varied; /* of `vary`, whose members are these models in order; or NULL */
    const ms_learner *full_model; /* see ms_learner */
} ms_search;
