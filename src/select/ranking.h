/* The outcome of a run: every model, scored and in order. A number that does not exist is NaN. */
#pragma once

#include "base/spill_file.h"
#include "learner/fingerprint.h"
#include "resample/assess.h"
#include "search/importance.h"

/* A test of a model against one nested in it. There is none where `p` is NaN. */
typedef struct ms_nested_test {
    double statistic;
    double df;
    double residual_df; /* of an F test; NaN for a likelihood-ratio test */
    double p;
} ms_nested_test;

typedef struct ms_group_differences {
    const ms_varied *varied;
    size_t subset;       /* a bit for each of its parameters that differs */
    ms_nested_test test; /* against `shared` */
} ms_group_differences;

/* The result of one model, independent of the other candidates. A field that is added here, or to
 * the fit or a score, must be added to pack.c. */
typedef struct ms_model_result {
    const char *name;
    const char *text;
    const char *as_written; /* an imported formula's text in its own dialect; or NULL */
    const char *kind;       /* the statement's; a member has its search's */
    ms_names data_names;    /* the columns that a formula reads */
    /* In a long file of models, only the best rows keep the learner and the fit's predictor. */
    const ms_learner *learner;
    ms_fit fit;             /* its warnings include those of the criteria */
    const ms_score *scores; /* one for each criterion of the ranking */
    size_t posterior_count;
    const ms_posterior_summary *posterior;
    const struct ms_inference *inference;    /* added after ranking, so never packed; may be NULL */
    const ms_group_differences *differences; /* of a member of `vary`, which is never packed */
} ms_model_result;

/* A ranking row compares one model with the others. */
typedef struct ms_ranking_row {
    const char *name;
    size_t candidate; /* the index of its candidate */
    size_t rank;      /* from 1; 0 when unranked */
    double *values;   /* one for each criterion of the ranking */
    double delta;     /* the distance from the best score */
    double delta_se;  /* the paired standard error of `delta`, for a held-out loss */
    double weight;
    double posterior;
    double log_bayes_factor;
    bool in_set;
    bool pareto;
    bool exact;          /* its residuals are rounding errors, though df is below n */
    const char *same_as; /* the name of a better row with the same fit; they split one weight */

    /* For a member of a search. */
    size_t search_size; /* in terms or nodes */
    bool scores_search; /* its held-out score or edf comes from repeating the search */
    bool at_size_limit; /* larger models exist, and the search was not allowed to try them */
    bool is_sampled;    /* the search tried only some of its models */

    double nll;
    double df;
    double size;      /* df, or k where the noise models differ: what makes a model the simpler */
    size_t nodes;     /* 0 unless it is a formula */
    size_t tree_size; /* the nodes of a formula or of a terms model's sum; breaks ties */
    size_t terms;     /* its size, on the scale of the members of `subsets` */
    double log_prior; /* under --model-prior; set only where evidence is computed */
    int basis;        /* of its evidence: see ms_score */
    ms_fingerprint fingerprint;

    /* Read these through ms_ranking_result(). */
    const ms_model_result *result;
    ms_spill_extent packed;
    const ms_likelihood *likelihood; /* the candidate's, without the estimates */
} ms_ranking_row;

typedef struct ms_win_count {
    const char *name;
    size_t count;
} ms_win_count;

/* The prediction error of the selection procedure, by nested cross-validation. */
typedef struct ms_nested {
    double score;
    double se;
    const char *unavailable;
    size_t count;
    const ms_win_count *chosen; /* most often first */
} ms_nested;

typedef struct ms_ranking {
    const ms_data *data;
    ms_parts parts;
    ms_request request; /* that made the fits */
    const ms_options *options;
    const ms_metric *metric;

    size_t criterion_count;
    const ms_criterion *const *criteria;
    size_t by; /* the one that ranks */
    /* For each criterion, the row that it puts first; NULL where it ranks none. */
    const ms_ranking_row *const *winners;

    size_t row_count;
    ms_ranking_row *rows; /* in rank order, the unranked last */
    size_t ranked_count;
    const ms_ranking_row *selected; /* may be NULL; see --rule */
    bool is_line_up;
    bool is_readable_first; /* the first row ties with the second, which has the best score */
    bool has_set;           /* the ranking criterion gives a confidence set */
    bool size_is_nodes;     /* the Pareto front measures size in nodes rather than df */

    size_t importance_count;
    const ms_importance *importance;
    const ms_criterion *importance_by; /* whose weights it sums */
    bool importance_of_parameters;     /* those of `vary`, rather than terms */
    size_t half_samples;  /* if not 0, importance is the share of these that chose each term */
    ms_averaged averaged; /* has no coefficients if no search gave them */
    const ms_nested *nested;
    ms_warnings warnings;
    ms_warnings notes;
    ms_spill_file spill; /* holds the packed results; close it when done */
} ms_ranking;

/* Returns a row's model result, unpacked into `arena` if it was spilled. Description lengths here
 * and in the row are in the run's --unit. */
ms_status ms_ranking_result(ms_task *task, const ms_ranking *ranking, const ms_ranking_row *row,
                            ms_arena *arena, const ms_model_result **result);

/* Returns the criterion's index in the ranking, or SIZE_MAX. */
size_t ms_ranking_criterion(const ms_ranking *ranking, const char *name);
size_t ms_ranking_criterion_with(const ms_ranking *ranking, ms_trait trait);

/* Whether a search is repeated in each of the criterion's folds or simulations. `ranks` says that
 * the criterion ranks models that were selected on the same data. */
bool ms_criterion_repeats_search(const ms_criterion *criterion, bool ranks);

/* Whether the rows have groups, and the likelihood of the selected model takes them as independent.
 */
bool ms_ranking_ignores_groups(const ms_ranking *ranking);

bool ms_ranking_higher_is_better(const ms_ranking *ranking, size_t criterion);

/* Returns the factor that converts a criterion to --unit, which is 1 except for mdl. */
double ms_unit_factor(const ms_criterion *criterion, const ms_options *options);
