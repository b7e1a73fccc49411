/* Tempered sequential Monte Carlo (Del Moral, Doucet & Jasra 2006), to sample a density that may
 * have many modes. */
#pragma once

#include "numeric/integrate/metropolis.h"

typedef struct ms_population {
    size_t count;             /* 0 where the target was never reached */
    const double *points;     /* stored by rows, equally weighted */
    const double *log_values; /* of the target, at each */
    ms_mixture mixture;       /* fitted to them */
    double log_integral;      /* a rough estimate, with no standard error */
} ms_population;

/* Starts from `reference`, or from `start` where that is NULL. */
ms_status ms_temper(ms_task *task, const ms_density *target, const ms_reference *reference,
                    const ms_mixture *start, uint64_t seed, ms_arena *arena,
                    ms_population *population);

/* The fraction of the particles that lie where their mixture seldom proposes, given the target's
 * integral. Importance sampling may miss that mass without its weights showing it. */
double ms_population_uncovered(const ms_population *population, double log_integral);
