/* Functions shared by the families for count data. */
#pragma once

#include "likelihood/family.h"

/* Above this variance, a count differs from a rounded normal by less than any simulation sees. */
#define MS_NORMAL_COUNT_VARIANCE 1e8

/* An ms_family's `check` and `starting_mean`, for an unbounded count. */
const char *ms_count_check(double y, double weight);
double ms_count_starting_mean(double y, double weight);

/* Returns -ln p(y) for a Poisson count whose mean is y. */
double ms_count_saturated_nll(double y);

/* Draws a count with p(k + 1)/p(k) = (rise - fall k)/(k + 1), by inversion outwards from the mode
 * (Kemp 1986). The cost is proportional to the standard deviation. */
double ms_count_draw(ms_random *random, double mode, double at_mode, double rise, double fall);

/* Returns a quantile of a Poisson count whose mean has a gamma distribution with these moments. */
double ms_count_quantile(double probability, double mean, double mean_variance);
