/* The posterior's mode nearest the fit, and its normal approximation there. Unlike a GLM's Fisher
 * scoring, the ascent includes the priors and the variance, works in unbounded coordinates, and
 * keeps collinear columns, which a prior identifies. */
#pragma once

#include "score/bayes/posterior.h"

enum { MS_MAX_ASCENT_STEPS = 100 };

typedef struct ms_mode {
    double *point;
    double log_value;    /* minus infinity where no possible point was found */
    ms_matrix precision; /* upper triangular; the inverse covariance is precision' precision */
    double *sds;         /* each coordinate's standard deviation; infinite where there is none */
    bool has_covariance; /* all the standard deviations are finite */
} ms_mode;

ms_status ms_mode_find(ms_task *task, const ms_posterior *posterior, ms_arena *arena,
                       ms_mode *mode);

/* The mode that Fisher scoring reaches from another start. */
ms_status ms_mode_from(ms_task *task, const ms_posterior *posterior, size_t worker,
                       const double *start, ms_arena *arena, ms_mode *mode);

/* The triangular root of the covariance of `count` coordinates from `first`, if the mode has
 * one. */
ms_status ms_mode_covariance(ms_task *task, const ms_mode *mode, size_t first, size_t count,
                             ms_arena *arena, ms_matrix *root);

typedef struct ms_ascent {
    size_t worker;
    size_t first_fixed; /* a range of coordinates that are held fixed */
    size_t fixed_count;
    const double *max_sds; /* caps each coordinate's standard deviation; may be NULL */
    int max_steps;
} ms_ascent;

/* Maximises the posterior from `point` by Fisher scoring with step halving. `precision` is square,
 * with one more row than the posterior has dimensions, and ends as the factor at the mode. */
ms_status ms_posterior_maximise(ms_task *task, const ms_posterior *posterior,
                                const ms_ascent *ascent, double *point, ms_matrix precision,
                                double *log_value);
