/* A search for peaks that are too narrow for tempering to come upon. */
#pragma once

#include "numeric/integrate/mixture.h"
#include "score/bayes/peak.h"

typedef struct ms_peaks {
    /* Each peak's normal approximation, weighted by its mass; empty where none has a shape. */
    ms_mixture mixture;
    bool thorough; /* the peaks that hold the mass were each reached more than once */
    bool shaped;   /* every start led to a peak with a normal approximation */
} ms_peaks;

/* Points of a posterior, one after another. */
typedef struct ms_starts {
    size_t count;
    double *points;
} ms_starts;

/* The best of many draws from the nonlinear parameters' priors, with the other parameters fitted to
 * them. None where no such prior is proper. */
ms_status ms_starts_from_priors(ms_task *task, const ms_posterior *posterior, const ms_peak *known,
                                uint64_t seed, ms_arena *arena, ms_starts *starts);

/* `known`, and the peaks above the starts, over the posterior's coordinates from `first` up to
 * `first + dimension`. */
ms_status ms_peaks_find(ms_task *task, const ms_posterior *posterior, const ms_peak *known,
                        ms_starts starts, size_t first, size_t dimension, ms_arena *arena,
                        ms_peaks *peaks);
