/* A density over some axes, with what is known of where its mass lies. */
#pragma once

#include "numeric/integrate/tempering.h"
#include "score/bayes/peak_search.h"

typedef struct ms_landscape {
    const ms_density *density;
    const ms_axis *axes;
    ms_peaks peaks;
    bool all_peaks_known; /* there is no other to look for */
    bool nearly_normal;   /* besides, the density is close to their normal approximations */
    bool singular_edges;  /* it may grow without limit towards a bound */
    uint64_t seed;
} ms_landscape;

/* Of a density that is to be integrated, over the posterior's coordinates from `first` on. */
ms_status ms_landscape_for_integral(ms_task *task, const ms_posterior *posterior,
                                    const ms_peak *peak, const ms_density *density, size_t first,
                                    uint64_t seed, ms_arena *arena, ms_landscape *landscape);

/* Of the whole posterior. With nothing but flat priors there is no range to search, and `peak` is
 * taken to be the one that is meant. */
ms_status ms_landscape_for_draws(ms_task *task, const ms_posterior *posterior, const ms_peak *peak,
                                 uint64_t seed, ms_arena *arena, ms_landscape *landscape);

/* Whether each axis has a proper prior, or a peak, to start from. */
bool ms_landscape_has_a_start(const ms_landscape *landscape);

/* The coordinate that lies this many standard deviations from the highest peak's. */
double ms_landscape_near_peak(const ms_landscape *landscape, size_t axis, double deviations);

/* Draws a population from the density, with a mixture fit to serve as a proposal. Sets `*rough`
 * where tempering from the priors missed known peaks, and the search for those may have missed
 * others. */
ms_status ms_landscape_explore(ms_task *task, const ms_landscape *landscape, ms_arena *arena,
                               ms_population *population, bool *rough);

uint64_t ms_bayes_seed(const ms_task *task, const ms_scoring *scoring);
