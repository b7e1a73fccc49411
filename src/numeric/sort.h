/* Sorting of numbers and strings. */
#pragma once

#include <stddef.h>

/* -1, 0 or 1, as qsort() expects. */
#define MS_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For qsort() and bsearch() on an array of strings, in the order of their bytes. */
int ms_compare_texts(const void *first, const void *second);

/* Ascending. No value may be NaN. */
void ms_sort_doubles(size_t count, double *values);

/* Returns the value that sorting would put at `rank`. It moves it there, with no larger value
 * before it and no smaller one after. No value may be NaN. */
double ms_order_statistic(size_t count, double *values, size_t rank);
