/* Givens' plane rotation. */
#pragma once

#include <math.h>
#include <stddef.h>

/* Rotates two rows to eliminate `lower[0]`, which is itself left unwritten. */
static inline void ms_givens_rotate(size_t count, double *restrict upper, double *restrict lower)
{
    double length = sqrt(upper[0] * upper[0] + lower[0] * lower[0]);
    if (lower[0] == 0 || length == 0)
        return;
    double cosine = upper[0] / length, sine = lower[0] / length;
    upper[0] = length;
    for (size_t i = 1; i < count; i++) {
        double above = upper[i], below = lower[i];
        upper[i] = cosine * above + sine * below;
        lower[i] = cosine * below - sine * above;
    }
}
