/* The dot product of vectors so short that a call to ms_dot() would cost more than the sum. */
#pragma once

#include <stddef.h>

static inline double ms_short_dot(size_t count, const double *x, const double *y)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += x[i] * y[i];
    return sum;
}
