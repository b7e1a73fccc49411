/* Vectors rounded to 16-bit integers, whose inner products bound the true ones at a quarter of the
 * memory traffic and of the instructions. Integer sums are the same on every processor. */
#pragma once

#include "base/task.h"

#include <stdint.h>

/* The rounding error grows as the root of the length, and is 0.2% of the norms' product here. */
enum { MS_MAX_QUANTISED_LENGTH = 4096 };

typedef struct ms_quantised {
    size_t length;
    size_t stride;
    int16_t *values;
    double *units; /* for each vector, the value of 1; NaN if it could not be rounded */
} ms_quantised;

ms_status ms_quantised_new(ms_task *task, size_t length, size_t count, ms_arena *arena,
                           ms_quantised *vectors);

/* Stores `values`, divided by `divisor`, as vector `j`. */
void ms_quantised_set(ms_quantised *vectors, size_t j, const double *values, double divisor);

/* bounds[j] is at least |a_(first + j) . b_k| for every k below `b_count`, or else NaN. */
void ms_quantised_bound_products(const ms_quantised *a, size_t first, size_t count,
                                 const ms_quantised *b, size_t b_count, double *bounds);
