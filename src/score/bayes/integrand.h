/* An integrand: a density over transformed parameters, with the modes known so far. */
#pragma once

#include "numeric/integrate/tempering.h"
#include "score/bayes/mode_search.h"

typedef struct ms_integrand {
    const ms_density *density;
    const ms_axis *axes;
    ms_modes modes;
    bool all_modes_known;
    bool nearly_normal;  /* the density is close to the mixture of their normal approximations */
    bool singular_edges; /* it may grow without limit towards a bound */
    uint64_t seed;
} ms_integrand;

/* Finds the modes of `density`, whose coordinates are the posterior's from `first` on. */
ms_status ms_integrand_for_integral(ms_task *task, const ms_posterior *posterior,
                                    const ms_mode *mode, const ms_density *density, size_t first,
                                    uint64_t seed, ms_arena *arena, ms_integrand *integrand);

/* Finds the modes of the whole posterior. If every prior is improper there is no region to search,
 * and `mode` is taken to be the only one. */
ms_status ms_integrand_for_draws(ms_task *task, const ms_posterior *posterior, const ms_mode *mode,
                                 uint64_t seed, ms_arena *arena, ms_integrand *integrand);

/* Whether each axis has a proper prior, or a mode, to start from. */
bool ms_integrand_has_start(const ms_integrand *integrand);

/* The coordinate that lies this many standard deviations from the highest mode's. */
double ms_integrand_near_mode(const ms_integrand *integrand, size_t axis, double deviations);

/* Samples the density by tempering, and fits a mixture to serve as a proposal. Sets
 * `*may_miss_modes` where tempering from the priors missed known modes, and the multistart search
 * may have missed others. */
ms_status ms_integrand_sample(ms_task *task, const ms_integrand *integrand, ms_arena *arena,
                              ms_population *population, bool *may_miss_modes);

uint64_t ms_bayes_seed(const ms_task *task, const ms_scoring *scoring);
