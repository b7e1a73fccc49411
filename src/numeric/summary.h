/* Sums and ranges, and summaries of independent draws with their Monte Carlo errors. */
#pragma once

#include <stddef.h>

double ms_sum(size_t count, const double *values);

/* If `weights` is NULL, every weight is 1. */
double ms_weighted_mean(size_t count, const double *values, const double *weights);

/* The geometric mean of the distances |values - centres| that are not 0, which an outlier hardly
 * moves; 0 if there are none. If `centres` is NULL, they are 0. */
double ms_geometric_distance(size_t count, const double *values, const double *centres);

typedef struct ms_range {
    double low, high;
} ms_range;

/* Ignores NaN. With no other value it is from infinity to minus infinity. */
ms_range ms_range_of(size_t count, const double *values);

typedef struct ms_estimate {
    double value;
    double se;
} ms_estimate;

ms_estimate ms_mean_of(size_t count, const double *values);

/* Sorts `values`, none of which may be NaN. */
ms_estimate ms_median_of(size_t count, double *values);
