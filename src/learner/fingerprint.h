/* Random projections of a fitted curve, by which duplicate fits are recognised. */
#pragma once

#include <math.h>
#include <stdbool.h>

enum { MS_CURVE_PROJECTIONS = 3 };

typedef struct ms_fingerprint {
    double projections[MS_CURVE_PROJECTIONS];
    double scale; /* the largest difference between the projections of one curve */
} ms_fingerprint;

static inline bool ms_fingerprints_match(const ms_fingerprint *a, const ms_fingerprint *b)
{
    for (int p = 0; p < MS_CURVE_PROJECTIONS; p++)
        if (!(fabs(a->projections[p] - b->projections[p]) <= a->scale))
            return false;
    return true;
}
