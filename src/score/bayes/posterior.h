/* The unnormalised posterior density, over the unconstrained coordinates of the parameters. */
#pragma once

#include "score/bayes/axis.h"
#include "score/bayes/pass.h"

/* The default range of a noise parameter that has no units and is no dispersion. */
#define MS_MIN_DEFAULT_NOISE 1e-3
#define MS_MAX_DEFAULT_NOISE 1e4

typedef struct ms_posterior {
    const ms_bayes_model *model;
    const ms_axis *axes; /* one for each of the density's dimensions */
    ms_pass **passes;
    ms_density density;                 /* points back here, so a posterior is never copied */
    const struct ms_ordering *ordering; /* see ordering.h; or NULL */
} ms_posterior;

/* `flat_variance` is the variance's default prior, as in ms_axis_make(). Refuses `score` where a
 * prior and its bounds conflict, or where an exact fit lets the variance go to 0. Noise parameters
 * take the same default. */
ms_status ms_posterior_make(ms_task *task, const ms_scoring *scoring, const ms_bayes_model *model,
                            ms_prior_kind flat_variance, ms_arena *arena, ms_posterior *posterior,
                            ms_score *score);

/* Makes a posterior with the axes of another that has the same parameters. */
ms_status ms_posterior_on_axes(ms_task *task, const ms_bayes_model *model, const ms_axis *axes,
                               ms_arena *arena, ms_posterior *posterior);

/* Writes the parameters at `point`, the dispersion or the noise after them; returns the log of the
 * prior. */
double ms_posterior_values(const ms_posterior *posterior, const double *point, double *values);

/* Whether the variance, if it is a parameter, has a prior that is log-concave in its logarithm, as
 * the likelihood is. Any other may conflict with the data, and add a mode. */
bool ms_variance_is_unimodal(const ms_posterior *posterior);

/* Whether the posterior is known to have a single mode, whatever the data. */
bool ms_posterior_is_unimodal(const ms_posterior *posterior);

/* Refuses `score` with "a, b have no NEED; add, for example: where ...", naming each parameter that
 * is `missing`. The example gives bounds around the estimates. */
ms_status ms_refuse_missing(ms_task *task, const ms_scoring *scoring, const ms_bayes_model *model,
                            const bool *missing, const char *need, const char *advice,
                            ms_score *score);
