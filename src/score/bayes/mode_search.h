/* A multi-start search for modes that are too narrow for tempering to find. A fit's search seeks
 * one optimum; this one draws from the priors and keeps every mode that holds posterior mass. */
#pragma once

#include "numeric/integrate/mixture.h"
#include "score/bayes/mode.h"

typedef struct ms_modes {
    /* Each mode's normal approximation, weighted by its mass; empty where none has one. */
    ms_mixture mixture;
    bool well_covered;   /* the modes that hold the mass were each reached more than once */
    bool has_covariance; /* every start led to a mode with a normal approximation */
} ms_modes;

/* Starting points in the posterior's coordinates, stored by rows. */
typedef struct ms_starts {
    size_t count;
    double *points;
} ms_starts;

/* Picks the best of many draws from the nonlinear parameters' priors, with the other parameters
 * fitted to each. Gives none where no such prior is proper. */
ms_status ms_starts_from_priors(ms_task *task, const ms_posterior *posterior, const ms_mode *known,
                                uint64_t seed, ms_arena *arena, ms_starts *starts);

/* Collects `known` and the modes reached from the starts, in `dimension` of the posterior's
 * coordinates from `first` on. */
ms_status ms_modes_find(ms_task *task, const ms_posterior *posterior, const ms_mode *known,
                        ms_starts starts, size_t first, size_t dimension, ms_arena *arena,
                        ms_modes *modes);
