/* Step halving, the line search that damps a Newton or Fisher scoring step. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

enum { MS_MAX_HALVINGS = 40 }; /* A step of 2^-40 of the full one makes no progress. */

/* Sets `trial` to `point` plus `step` halved so many times; false once the halvings run out. */
static inline bool ms_halved_step(int halvings, size_t count, const double *point,
                                  const double *step, double *trial)
{
    for (size_t j = 0; halvings < MS_MAX_HALVINGS && j < count; j++)
        trial[j] = point[j] + ldexp(step[j], -halvings);
    return halvings < MS_MAX_HALVINGS;
}
