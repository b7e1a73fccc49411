/* The parsed options of a run. docs/reference/options.md says what each means. */
#pragma once

#include "base/arena.h"
#include "modsel/modsel.h"

#include <stdint.h>

typedef MS_LIST(const char *) ms_names;

typedef MS_LIST(double) ms_numbers;

/* A choice's values follow the order of its words in the option table; 0 means not given. */
typedef enum { MS_GOAL_UNSET, MS_GOAL_INFER, MS_GOAL_PREDICT } ms_goal;
typedef enum { MS_RULE_UNSET, MS_RULE_MIN, MS_RULE_1SE } ms_rule;
typedef enum { MS_INTERVALS_UNSET, MS_INTERVALS_WALD, MS_INTERVALS_PROFILE } ms_intervals;
typedef enum { MS_SIGMA_UNSET, MS_SIGMA_RESPONSE, MS_SIGMA_TRANSFORMED } ms_sigma_units;
typedef enum {
    MS_DATE_ORDER_UNSET,
    MS_DATE_ORDER_DMY,
    MS_DATE_ORDER_MDY,
    MS_DATE_ORDER_YMD
} ms_date_order;
typedef enum { MS_MISSING_DROP = 1, MS_MISSING_IMPUTE } ms_missing;
typedef enum { MS_UNSEEN_REFUSE = 1, MS_UNSEEN_MEAN } ms_unseen;
typedef enum { MS_ALPHABET_USED = 1, MS_ALPHABET_ALL } ms_alphabet;
typedef enum { MS_MODEL_PRIOR_UNIFORM = 1, MS_MODEL_PRIOR_SIZE } ms_model_prior;
typedef enum { MS_UNIT_NATS = 1, MS_UNIT_BITS, MS_UNIT_DITS } ms_unit;
typedef enum { MS_FINAL_REFIT = 1, MS_FINAL_ENSEMBLE, MS_FINAL_AVERAGE } ms_final;
typedef enum {
    MS_SCHEME_RANDOM = 1,
    MS_SCHEME_INTERLEAVED,
    MS_SCHEME_BLOCKS,
    MS_SCHEME_FORWARD
} ms_scheme;
typedef enum {
    MS_AGGREGATE_POOLED = 1,
    MS_AGGREGATE_MEAN,
    MS_AGGREGATE_MEDIAN,
    MS_AGGREGATE_WORST
} ms_aggregate;

/* Text is NULL and a count is 0 where the option was not given and has no fixed default. */
typedef struct ms_options {
    const char *response;
    const char *separator;
    const char *decimal;
    const char *encoding;
    int64_t skip_rows; /* -1 when not given */
    int64_t max_rows;
    ms_names columns;
    ms_date_order date_order;
    ms_names na_values;
    ms_missing missing;
    const char *filter;
    ms_names drop;

    const char *family;
    const char *success;
    const char *link;
    const char *sigma; /* a number or a column */
    ms_sigma_units sigma_units;
    const char *weights;
    const char *offset;
    const char *time;
    const char *covariance;

    const char *dialect;
    const char *models_encoding;
    ms_names variables;
    bool no_refit;
    bool no_simplify;
    bool formulas_unseen;

    ms_names criteria;
    const char *by;
    ms_goal goal;
    double level;
    ms_intervals intervals;
    ms_names derive;
    ms_rule rule;
    ms_alphabet alphabet;
    ms_model_prior model_prior;
    ms_unit unit;
    bool no_recheck;

    int64_t folds; /* 0 when not given: 10, or as many as there are rows or groups */
    ms_scheme scheme;
    bool scheme_is_given;
    const char *fold_column;
    const char *group;
    bool stratify;
    bool no_stratify;
    int64_t repeats;
    const char *metric;
    ms_aggregate aggregate;
    ms_numbers holdout;
    const char *train_column;
    const char *test;
    bool nested;

    int64_t top;
    bool verbose;
    ms_final final;
    const char *command; /* how to repeat the run, for the report */
    ms_unseen unseen;

    int64_t threads;
    int64_t seed;
    int64_t starts;
    const char *checkpoint;

    const char *truth;
    ms_numbers rows;
    ms_names draw;
} ms_options;

struct ms_task;

ms_options ms_options_default(void);

/* Text is copied into `arena`. */
modsel_status ms_options_set(ms_options *options, struct ms_task *task, ms_arena *arena,
                             const char *name, const char *value);

/* Makes a deep copy, so that a result keeps the options that it was made with. */
modsel_status ms_options_copy(const ms_options *options, struct ms_task *task, ms_arena *arena,
                              ms_options *copy);

/* Returns NULL past the last option. */
const modsel_option *ms_option_at(size_t index);
