/* The start sampler: random starting values that suit the scale of the data. */
#pragma once

#include "base/random.h"
#include "fit/nonlinear/shape.h"

typedef struct ms_sampler ms_sampler;

/* A pattern in the residuals that some term might fit: a local peak or a sinusoid. */
typedef struct ms_feature {
    ms_rows rows;  /* those that it spans, sorted by the scanned variable */
    double cycles; /* of a sinusoid across those rows; 0 for a local peak */
    /* The predicted gain in log-likelihood, less the log of the number of positions searched (a
     * Bonferroni correction). The highest that pure noise gives is near 0. */
    double significance;
    double partner; /* the cycles of another sinusoid, with which it may beat; or 0 */
} ms_feature;

/* `target` should have few rows: a sample of `all_rows`, whose spacing bounds the frequencies. */
ms_status ms_sampler_new(ms_task *task, const ms_shape *shape, const double *lower,
                         const double *upper, const ms_target *target, ms_rows all_rows,
                         ms_arena *arena, ms_sampler **sampler);

/* Draws the values that are NaN, conditionally on the others. */
void ms_sampler_draw(ms_sampler *sampler, ms_random *random, bool bounded, double *values);

/* Later samples often put peaks and steps where these fitted values have large residuals. */
void ms_sampler_focus(ms_sampler *sampler, const double *fitted);

/* Restricts sampling to the feature's rows and frequency, until it is called with NULL. */
void ms_sampler_set_feature(ms_sampler *sampler, const ms_feature *feature);

/* While this is on, no frequency is drawn so low that it could imitate a trend. */
void ms_sampler_exclude_low_frequencies(ms_sampler *sampler, bool exclude);

/* Returns the highest frequency drawn at random, in cycles across the rows; 0 with no sinusoid. */
double ms_sampler_max_cycles(const ms_sampler *sampler);

/* Returns the Nyquist frequency of the rows' typical spacing, in cycles across them. */
double ms_sampler_nyquist(const ms_sampler *sampler);

/* Counts the cycles that a sinusoid makes at these values, over the range of its variables. */
double ms_sampler_count_cycles(ms_sampler *sampler, size_t sinusoid, const double *values);
