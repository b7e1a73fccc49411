/* Prepares the data and candidates of a run from a table, options and model texts (sources). */
#pragma once

#include "language/source.h"
#include "select/candidate_set.h"

extern const ms_model_kind ms_model_kinds[];

struct modsel_candidates {
    ms_sources sources;
    modsel_learner_fn run_external;
    ms_arena arena;
};

/* The columns that options name; MS_NO_COLUMN for an option not given. */
typedef struct ms_roles {
    size_t weights;
    size_t sigma;
    size_t offset;
    size_t group;
    size_t folds;
    size_t trains;
    size_t time; /* unlike the others, it stays in `.` */
} ms_roles;

typedef struct ms_run {
    const ms_table *table;    /* the input table, followed by the rows of any test table */
    size_t own_rows;          /* the number of rows from the input table */
    const bool *filtered_out; /* by row of `table`, where dense columns are missing; or NULL */
    size_t rows_filtered_out;
    size_t own_rows_filtered_out; /* not counting those of a test table */
    ms_roles roles;
    ms_scope scope; /* its response is MS_NO_COLUMN only for a split that names none */
    ms_sources sources;
    modsel_learner_fn run_external;

    /* ms_table_row_number() of its table gives each row's number in `table`, from 1. */
    ms_data data;
    ms_likelihood default_likelihood; /* from the options, for a model with no `with` clause */
    size_t rows_dropped;
    bool imputes; /* the gaps of predictors are filled, and drop no row */
    ms_candidate_set candidates;
    bool assumes_counts;  /* the line-up chose the family, and may try others for counts */
    bool prefers_logloss; /* squared errors would be ruled by a few rows */
    ms_op_set operators;  /* a bit for each ms_op that a candidate uses */
    ms_warnings notes;    /* each is also given to the note callback as it arises */
} ms_run;

typedef struct ms_run_input {
    const ms_table *table;
    const ms_table *test_table;          /* or NULL, for the `test` option's file if any */
    const modsel_candidates *candidates; /* may be NULL */
    bool split_only;                     /* no default models or response are needed */
    bool is_study;                       /* which draws its samples from complete rows */
} ms_run_input;

/* The run lies in `arena`, and refers to the input's tables and candidates. */
ms_status ms_run_prepare(ms_task *task, const ms_run_input *input, ms_arena *arena,
                         ms_run **result);

/* Whether --time, a column of rising dates or a rising predictor puts these rows in an order. */
ms_status ms_run_is_ordered(const ms_run *run, ms_task *task, ms_rows rows, bool *is_ordered);

/* The remaining functions are the steps of ms_run_prepare(). */

/* Records a note, and passes it to the note callback. */
ms_status ms_run_note(ms_run *run, ms_task *task, ms_arena *arena, const char *name,
                      const char *format, ...) MS_PRINTF(5);

/* Applies --filter, and adds the columns that options and models derive. */
ms_status ms_run_derive_columns(ms_run *run, ms_task *task, ms_arena *arena);

/* Checks the derived columns against the response. A cbind() gives the weights, and its columns are
 * marked as `taken`. */
ms_status ms_run_check_derived(ms_run *run, ms_task *task, bool *taken, ms_arena *arena);

/* Finds the roles, the response, and what `.` stands for. */
ms_status ms_run_find_scope(ms_run *run, ms_task *task, bool needs_response, ms_arena *arena);

/* Recodes the response as --success says, if it is given. */
ms_status ms_run_apply_success(ms_run *run, ms_task *task, ms_arena *arena);

/* Sets `marked[column]` for the response and each column that has a role. */
void ms_run_mark_roles(const ms_run *run, bool *marked);

/* For a run with no model: takes the family and the groups from the data, where options leave them
 * open. Like ms_line_up_write(), it may give the task other options, which lie in `arena`. */
ms_status ms_line_up_assume(ms_run *run, ms_task *task, ms_arena *arena);

/* For a run with no model: sets `used[column]` for those columns of `.` that are worth trying. */
ms_status ms_line_up_choose_columns(ms_run *run, ms_task *task, ms_arena *arena, bool *used);

/* Adds the line-up: default candidates that suit those columns and the run's data. */
ms_status ms_line_up_write(ms_run *run, ms_task *task, const bool *used, ms_arena *arena);

/* Parses every source, and sets `used[column]` for each column that one reads. */
ms_status ms_run_read_models(ms_run *run, ms_task *task, ms_arena *arena, bool *used);

/* Makes the data from the rows that are complete in the `used` columns and those with a role. */
ms_status ms_run_make_data(ms_run *run, ms_task *task, bool *used, ms_arena *arena);

/* Makes the response of the data a column of levels, for a categorical family. */
ms_status ms_run_make_classes(ms_run *run, ms_task *task, ms_arena *arena);

/* Fails unless every value of the response is possible in this family. */
ms_status ms_run_check_response(const ms_run *run, ms_task *task, const ms_family *family);

/* Combines the statement's `with` clause with the defaults, and refuses what does not suit. */
ms_status ms_run_candidate_likelihood(const ms_run *run, ms_task *task,
                                      const ms_statement *statement, ms_arena *arena,
                                      const ms_likelihood **result);

/* Finds what the likelihoods of the built candidates have in common. */
void ms_run_compare_likelihoods(ms_run *run);

/* Notes an offset of the form log(exposure) that is added to counts under the default link. */
ms_status ms_run_check_exposure(ms_run *run, ms_task *task, ms_arena *arena);

/* Gives a parsed candidate its likelihood, and its learner or search. */
ms_status ms_run_build_candidate(const ms_run *run, ms_task *task, ms_arena *arena,
                                 ms_candidate *candidate);

/* Builds the learners and searches, and counts the columns and operators available to them. */
ms_status ms_run_build_candidates(ms_run *run, ms_task *task, ms_arena *arena);

/* Counts the rows in which a column of the run's table has a value, and that --filter keeps. */
size_t ms_run_count_present(const ms_run *run, const ms_column *column, bool with_test_rows);
