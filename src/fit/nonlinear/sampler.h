/* The start sampler: random starting values that suit the scale of the data. */
#pragma once

#include "base/random.h"
#include "fit/nonlinear/shape.h"

typedef struct ms_sampler ms_sampler;

/* A pattern in the residuals that some term might fit. */
typedef struct ms_feature {
    ms_rows rows;  /* that it spans, in order along it */
    double cycles; /* of a wave across those rows; 0 for a bump */
    /* The gain in nll that it promises, less the log of the number of places searched. The best
     * that pure noise offers is near 0. */
    double significance;
    double partner; /* the cycles of another peak, with which this one may form a beat; or 0 */
} ms_feature;

/* `target` should have few rows: a sample of `all_rows`, whose spacing bounds the frequencies. */
ms_status ms_sampler_new(ms_task *task, const ms_shape *shape, const double *lower,
                         const double *upper, const ms_target *target, ms_rows all_rows,
                         ms_arena *arena, ms_sampler **sampler);

/* Draws the values that are NaN, to suit those that are not. */
void ms_sampler_draw(ms_sampler *sampler, ms_random *random, bool bounded, double *values);

/* Later samples often put peaks and steps where these fitted values have large residuals. */
void ms_sampler_focus(ms_sampler *sampler, const double *fitted);

/* Restricts sampling to the feature's rows and frequency, until it is called with NULL. */
void ms_sampler_set_feature(ms_sampler *sampler, const ms_feature *feature);

/* While this is on, no wave is drawn so slow that it could pass for a trend. */
void ms_sampler_exclude_low_frequencies(ms_sampler *sampler, bool fast);

/* The most cycles that a wave is drawn with at random; 0 for a tree with no wave. */
double ms_sampler_max_cycles(const ms_sampler *sampler);

/* The Nyquist limit of the rows' typical spacing, in cycles across them. */
double ms_sampler_nyquist(const ms_sampler *sampler);

/* How many cycles a wave makes at these values, between the ends of its variables. */
double ms_sampler_count_cycles(ms_sampler *sampler, size_t wave, const double *values);
