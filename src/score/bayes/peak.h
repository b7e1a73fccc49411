/* The posterior's peak nearest the fit, and its normal approximation there. */
#pragma once

#include "score/bayes/posterior.h"

enum { MS_MAX_CLIMBING_STEPS = 100 };

typedef struct ms_peak {
    double *point;
    double log_value;    /* minus infinity where no possible point was found */
    ms_matrix precision; /* upper triangular; the inverse covariance is precision' precision */
    double *spreads;     /* each coordinate's standard deviation; infinite where there is none */
    bool shaped;         /* all the spreads are finite */
} ms_peak;

ms_status ms_peak_find(ms_task *task, const ms_posterior *posterior, ms_arena *arena,
                       ms_peak *peak);

/* The peak above another start. */
ms_status ms_peak_from(ms_task *task, const ms_posterior *posterior, size_t worker,
                       const double *start, ms_arena *arena, ms_peak *peak);

/* For a shaped peak: the triangular root of the covariance of `count` coordinates from `first`. */
ms_status ms_peak_covariance(ms_task *task, const ms_peak *peak, size_t first, size_t count,
                             ms_arena *arena, ms_matrix *root);

typedef struct ms_climb {
    size_t worker;
    size_t first_held; /* a run of coordinates that do not move */
    size_t held_count;
    const double *widest; /* caps each coordinate's standard deviation; may be NULL */
    int most_steps;
} ms_climb;

/* Moves `point` uphill by Fisher scoring. `precision` is square, with one more row than the
 * posterior has dimensions, and is left as at the top. */
ms_status ms_posterior_climb(ms_task *task, const ms_posterior *posterior, const ms_climb *climb,
                             double *point, ms_matrix precision, double *log_value);
