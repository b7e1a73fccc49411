/* What the files of the line-up share. The line-up is the candidates of a run that names none. */
#pragma once

#include "base/text.h"
#include "plan/run.h"

enum {
    FEW_LEVELS = 12,        /* A factor with no more levels is always tried. */
    MIN_ROWS_PER_COLUMN = 4 /* A wider model, or a factor's levels, would overfit with fewer. */
};

/* The facts that decide what suits a column. None but `whole` depends on its units. */
typedef struct column_summary {
    size_t distinct; /* counted up to FEW_LEVELS + 1; 0 for text */
    bool whole;
    bool positive;      /* never a date, whose zero is arbitrary */
    bool skewed;        /* to the right, and much less so on a log scale */
    bool spans_decades; /* skewed, with a wide spread on that scale */
    double low, high;
    double skewness;
} column_summary;

typedef struct line_up_predictor {
    size_t column;
    size_t levels; /* 0 for a quantity */
    bool is_code;  /* numbers that stand for levels */
    column_summary summary;
    bool takes_root; /* in place of the log that its zeros forbid */
} line_up_predictor;

typedef struct line_up {
    ms_run *run;
    ms_task *task;
    ms_arena *arena;
    const bool *used;
    ms_rows train;
    bool gaussian;
    bool categorical;
    size_t rows; /* for classes, divided among the linear predictors */
    column_summary response;
    bool may_log_response;
    size_t count;                  /* of predictors */
    size_t quantities;             /* how many of them are not factors */
    size_t columns;                /* of their design, without the intercept */
    line_up_predictor *predictors; /* the quantities first */
    bool tries_poisson;            /* beside the negative binomial that was assumed */
    const char *by_level;          /* the parameters that differ between the levels of the factor */
    ms_text *printed;
} line_up;

/* Only the shape of the distribution is taken from `train`; the rest holds for all `rows`. */
column_summary ms_line_up_summarise(const ms_column *column, size_t rows, ms_rows train);

/* Whether a column's numbers are the codes of a factor. */
bool ms_line_up_holds_codes(const ms_column *column, const column_summary *summary);

/* What unquoted numbers stand for. ROW_NUMBERS count the rows within groups. */
typedef enum bare_codes { NOT_CODES, FEW_CODES, MANY_CODES, ROW_NUMBERS } bare_codes;

/* `column` is of the run's table, before any row is dropped. */
ms_status ms_line_up_read_bare_codes(const ms_run *run, ms_task *task, const ms_column *column,
                                     bare_codes *kind);

/* Whether one of the `words`, which are separated by '|', is a word of the name. */
bool ms_line_up_name_has(const char *name, const char *words);
bool ms_line_up_is_named_as_identifier(const char *name);

/* Gives the task a copy of its options, for the caller to change. Returns NULL without memory. */
ms_options *ms_line_up_own_options(ms_task *task, ms_arena *arena);

ms_status ms_line_up_assume_family(ms_run *run, ms_task *task, ms_arena *arena);
ms_status ms_line_up_assume_groups(ms_run *run, ms_task *task, ms_arena *arena);
ms_status ms_line_up_assume_order(const line_up *list);

/* These fill in the line-up's description of the response and the predictors. */
ms_status ms_line_up_read_response(line_up *list);
ms_status ms_line_up_read_predictors(line_up *list, ms_arena *scratch);

void ms_line_up_write_column(const line_up *list, size_t column, ms_text *out);
void ms_line_up_write_from_origin(const line_up *list, size_t column, ms_text *out);

/* In a pattern, @ is the response, # the first predictor, % that predictor from its origin, and
 * { the last predictor as a term. & is all the predictors, ! the same with the logs of those that
 * are skewed, and ? with the logs of all that are positive. $ starts a parameter's name. */
void ms_line_up_write_pattern(const line_up *list, const char *pattern, ms_text *out);

/* Whether the pattern ! (or ?, for `all_positive`) takes the log or root of this predictor. */
bool ms_line_up_takes_log(const line_up_predictor *predictor, bool all_positive);

/* Gives a large table fewer folds, unless the options set them. */
ms_status ms_line_up_choose_folds(const line_up *list);

/* Rewrites a model that is too costly as a smaller one, or clears `*is_kept`, with a note. */
ms_status ms_line_up_fit_budget(line_up *list, ms_text *model, bool *is_kept);

/* These add a candidate to the run, and to the list that is printed. */
ms_status ms_line_up_add_text(line_up *list, ms_text *model);
ms_status ms_line_up_add(line_up *list, const char *pattern);

/* The same for a model that is cheap enough to try under each of the families that suit. */
ms_status ms_line_up_add_in_families(line_up *list, const char *pattern);

/* For one quantity, and perhaps one factor. */
ms_status ms_line_up_add_curves(line_up *list);

/* Adds a short `discover`, if the data are precise enough to show a formula. */
ms_status ms_line_up_add_discover(line_up *list, bool *is_added);
