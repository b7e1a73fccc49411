/* The rows of a run under one likelihood. Every candidate has the same rows, with no missing
 * values, and sees them through a copy of this that holds its own likelihood. The run's own copy
 * holds the family and link that the candidates share, if they do. */
#pragma once

#include "likelihood/mix.h"
#include "table/table.h"

typedef struct ms_data {
    const ms_table *table;
    size_t count;
    size_t response; /* its column */
    const double *y; /* untransformed; for text, the place of the level */
    ms_likelihood likelihood;
    ms_likelihood_mix mix;
    /* The family that gives every candidate the same held-out deviance and folds. */
    const ms_family *loss_family;

    /* Positive, or NULL for all 1: precisions for the Gaussian family (a column of sigmas is part
     * of them, as 1/sigma^2), trials for the binomial. */
    const double *weights;
    const double *offset; /* added to the linear predictor; may be NULL */

    const double *groups;      /* rows with equal values are never split; may be NULL */
    const double *given_folds; /* the fold column's values; may be NULL */
    const double *trains;      /* 1 trains and 0 tests; may be NULL */
    /* Each row's time within its group, in whole steps; NULL where the row numbers are that. */
    const double *steps;

    /* Some predictor's gaps are filled, so a fit to fewer rows needs ms_data_impute(). */
    bool has_gaps;

    /* The columns that options name, or MS_NO_COLUMN: a saved model needs them again. */
    size_t weights_column;
    size_t sigma_column;
    size_t offset_column;

    size_t dot_count;
    const size_t *dot; /* the columns that `.` stands for */

    /* The sizes of the search space, by which some criteria penalise a selection. */
    size_t available_columns;   /* P of ebic: the maximum number of columns of a candidate */
    size_t available_variables; /* for --alphabet all: the table's columns in `.` */
    size_t available_operators; /* for --alphabet all: the distinct operators of all candidates */
} ms_data;

/* Replaces `*data`, if it has gaps, by a copy in which what fills them is learnt from `rows` alone.
 */
ms_status ms_data_impute(ms_task *task, ms_rows rows, ms_arena *arena, const ms_data **data);

/* Returns the number of classes, which are the levels of the response's column; 0 unless the family
 * is categorical. */
static inline size_t ms_data_class_count(const ms_data *data)
{
    return data->likelihood.family->is_categorical
               ? data->table->columns[data->response].level_count
               : 0;
}

/* Adds the offsets of `rows` to `eta`: the run's, and that of a candidate with this likelihood. */
static inline void ms_data_add_offsets(const ms_data *data, const ms_likelihood *likelihood,
                                       ms_rows rows, double *eta)
{
    for (size_t i = 0; data->offset && i < rows.count; i++)
        eta[i] += data->offset[ms_rows_at(rows, i)];
    for (size_t i = 0; likelihood->offset && i < rows.count; i++)
        eta[i] += ms_column_at(&data->table->columns[likelihood->offset], ms_rows_at(rows, i));
}

static inline bool ms_data_estimates_variance(const ms_data *data)
{
    return data->likelihood.family->is_quadratic && data->likelihood.known_variance == 0;
}

/* Returns how many noise parameters a fit estimates, the variance included. */
static inline size_t ms_data_noise_count(const ms_data *data)
{
    return ms_data_estimates_variance(data) + ms_likelihood_free_count(&data->likelihood);
}
