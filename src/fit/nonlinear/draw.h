/* Random starts that suit the data's scale, found by walking the tree from its root. */
#pragma once

#include "base/random.h"
#include "fit/nonlinear/shape.h"

typedef struct ms_drawer ms_drawer;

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
ms_status ms_drawer_new(ms_task *task, const ms_shape *shape, const double *lower,
                        const double *upper, const ms_target *target, ms_rows all_rows,
                        ms_arena *arena, ms_drawer **drawer);

/* Draws the values that are NaN, to suit those that are not. */
void ms_draw(ms_drawer *drawer, ms_random *random, bool bounded, double *values);

/* From now on, peaks and steps are often put where these fitted values miss the most. */
void ms_drawer_focus(ms_drawer *drawer, const double *fitted);

/* Until this is called with NULL, draws suit the feature in place of the whole range of the data.
 */
void ms_drawer_set_feature(ms_drawer *drawer, const ms_feature *feature);

/* While this is on, no wave is drawn so slow that it could pass for a trend. */
void ms_drawer_keep_waves_fast(ms_drawer *drawer, bool fast);

/* The most cycles that a wave is drawn with at random; 0 for a tree with no wave. */
double ms_drawer_cycles(const ms_drawer *drawer);

/* The Nyquist limit of the rows' typical spacing, in cycles across them. */
double ms_drawer_nyquist(const ms_drawer *drawer);

/* How many cycles a wave makes at these values, between the ends of its variables. */
double ms_drawer_count_cycles(ms_drawer *drawer, size_t wave, const double *values);
