/* The rows that every candidate of a run shares, and what the likelihood needs to know of them. No
 * value that any candidate uses is missing. */
#pragma once

#include "likelihood/family.h"
#include "table/table.h"

typedef struct ms_data {
    const ms_table *table;
    size_t count;
    size_t response; /* its column */
    const double *y; /* untransformed; 0 or 1 for two-level text */
    const ms_family *family;
    const ms_link *link;

    /* Positive, or NULL for all 1: precisions for the Gaussian family (a column of sigmas is part
     * of them, as 1/sigma^2), trials for the binomial. */
    const double *weights;
    const double *offset; /* added to the linear predictor; may be NULL */
    /* The Gaussian variance at unit weight: sigma^2, or 1 with a column of sigmas; 0 where it is
     * to be estimated. */
    double known_variance;
    /* Sigma and the weights are those of y, so a transform g(y) has the weights w/g'(y)^2. */
    bool propagates_sigma;

    const double *groups;      /* rows with equal values are never split; may be NULL */
    const double *given_folds; /* the fold column's values; may be NULL */
    const double *trains;      /* 1 trains and 0 tests; may be NULL */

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

static inline double ms_data_weight(const ms_data *data, size_t row)
{
    return data->weights ? data->weights[row] : 1.0;
}

static inline bool ms_is_least_squares(const ms_data *data)
{
    return data->family == &ms_gaussian && data->link == &ms_link_identity;
}

static inline bool ms_data_estimates_variance(const ms_data *data)
{
    return data->family->has_dispersion && data->known_variance == 0;
}
