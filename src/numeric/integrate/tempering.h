/* Tempered sequential Monte Carlo (Del Moral, Doucet & Jasra 2006): finds where a density's mass
 * lies, however many modes hold it. */
#pragma once

#include "numeric/integrate/metropolis.h"

typedef struct ms_population {
    size_t count;             /* 0 where the target was never reached */
    const double *points;     /* one after another, equally weighted */
    const double *log_values; /* of the target, at each */
    ms_mixture mixture;       /* fitted to them */
    double log_integral;      /* rough, and with no error */
} ms_population;

/* Starts from `reference`, or from `start` where that is NULL. */
ms_status ms_temper(ms_task *task, const ms_density *target, const ms_reference *reference,
                    const ms_mixture *start, uint64_t seed, ms_arena *arena,
                    ms_population *population);

/* The share of the population that its mixture seldom proposes, given the target's integral: mass
 * that importance sampling may miss without its weights showing it. */
double ms_population_uncovered(const ms_population *population, double log_integral);
