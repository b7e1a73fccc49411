/* The record of one fit. A number that does not exist is NaN. */
#pragma once

#include "base/warnings.h"
#include "language/description.h"
#include "learner/predictor.h"
#include "likelihood/noise.h"

#include <float.h>

typedef enum ms_fit_status {
    MS_FIT_OK,
    MS_FIT_NOT_CONVERGED,
    MS_FIT_FAILED,
    MS_FIT_INVALID /* a line of a file that does not parse */
} ms_fit_status;

/* How many distinct optima a multi-start search found. */
typedef enum ms_optima { MS_OPTIMA_NOT_SEARCHED, MS_OPTIMA_ONE, MS_OPTIMA_SEVERAL } ms_optima;

typedef struct ms_parameter {
    const char *name;
    double value;
    double se;
    double root_information; /* see ms_estimates */
} ms_parameter;

typedef struct ms_limits {
    double lower;
    double upper;
} ms_limits;

typedef struct ms_path_point {
    double lambda; /* for `descent`, 1/(rate steps): the ridge penalty that it resembles */
    double df;
    size_t nonzero;
    double score;
    double score_se;
    /* The non-zero coefficients on the original scale, with their indices in `column_names`. They
     * are set only in a request for detail. */
    size_t coefficient_count;
    const uint32_t *columns;
    const double *coefficients;
} ms_path_point;

typedef struct ms_setting {
    const char *name;
    double value;
} ms_setting;

typedef struct ms_tuning {
    const char *criterion; /* that chose lambda; NULL where it was given */
    double lambda;
    double lambda_min;
    double lambda_1se;
    size_t setting_count;
    const ms_setting *settings; /* others that were chosen or derived: gamma, steps, rate */
    size_t point_count;
    const ms_path_point *points; /* from the largest penalty down */
    size_t column_count;
    const char *const *column_names;
} ms_tuning;

typedef struct ms_smooth_summary {
    const char *name;
    size_t knots;
    double df; /* effective; 0 for a term that is shrunk to nothing */
} ms_smooth_summary;

typedef struct ms_fit {
    ms_fit_status status;
    const char *message; /* why it failed or did not converge */

    ms_likelihood likelihood; /* with the fitted noise parameters */
    size_t rows;
    double df;
    double k;
    double nll;        /* NaN for a learner with no likelihood */
    double deviance;   /* the rss, for the Gaussian family */
    double dispersion; /* that nll was computed with */
    size_t columns;    /* s of ebic: the columns in use, the intercept aside */
    double vc;         /* infinite or NaN where it has no finite or known one */
    ms_structure structure;
    ms_optima optima;
    bool shrunken;       /* penalised estimates, which have no description length */
    bool picked_on_data; /* tuning or terms were chosen on these rows */

    size_t parameter_count;
    const ms_parameter *parameters;
    size_t smooth_count; /* penalised splines, whose coefficients are not among the parameters */
    const ms_smooth_summary *smooths;
    size_t noise_count;
    const ms_parameter *noise;
    size_t bound_count; /* 0 where no parameter is bounded; else one for each */
    ms_limits *bounds;
    double interval_dof; /* for the parameters' t intervals; infinite for normal ones */

    const ms_predictor *predictor;
    const ms_tuning *tuning;
    ms_warnings warnings;
    const void *state; /* private to the learner, for warm starts and shortcuts */
} ms_fit;

/* Returns a fit of `rows` rows with status MS_FIT_OK and every number NaN. */
ms_fit ms_fit_blank(size_t rows);

static inline bool ms_fit_usable(const ms_fit *fit)
{
    return fit->status == MS_FIT_OK || fit->status == MS_FIT_NOT_CONVERGED;
}

/* Whether no penalty bears on its `parameters`, though one may on its smooth terms. */
static inline bool ms_fit_has_free_parameters(const ms_fit *fit)
{
    return !fit->shrunken || fit->smooth_count > 0;
}

/* Marks the fit as failed. That is a result, so this returns MODSEL_OK unless memory runs out. */
ms_status ms_fit_fail(ms_task *task, ms_arena *arena, ms_fit *fit, const char *format, ...)
    MS_PRINTF(4);

/* Sets rows, df, k, nll, deviance, dispersion and interval_dof: the only place that does, so that
 * every learner is on one scale. */
void ms_fit_set_likelihood(ms_fit *fit, const ms_target *target, double deviance, double df);

/* Records the likelihood and its noise parameters. One that stands for infinity is shown so. */
ms_status ms_fit_set_noise(ms_task *task, const ms_noise_estimate *estimate, ms_arena *arena,
                           ms_fit *fit);

/* Where the j-th noise parameter is infinite, returns what the family then is; else NULL. */
static inline const char *ms_fit_noise_limit(const ms_fit *fit, size_t j)
{
    const ms_family *family = fit->likelihood.family;
    return j < family->noise_count && fit->noise[j].value > DBL_MAX ? family->noise[j].limit : NULL;
}

/* Returns the dispersion that standard errors and intervals use. An estimated one is corrected for
 * the degrees of freedom, and is NaN where none are left. */
double ms_fit_residual_variance(const ms_fit *fit, const ms_data *data);

/* Whether the standard errors of this fit to `data` are cluster-robust. */
bool ms_fit_is_clustered(const ms_fit *fit, const ms_data *data);

/* Records the bounds of one of the fit's parameters, at which its interval is cut. */
ms_status ms_fit_set_bounds(ms_task *task, ms_arena *arena, ms_fit *fit, size_t parameter,
                            ms_limits bounds);

/* Returns the Wald interval of `errors` standard errors, truncated at the parameter's bounds. */
ms_limits ms_fit_interval(const ms_fit *fit, size_t parameter, double errors);
