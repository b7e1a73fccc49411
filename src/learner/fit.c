#include "learner/fit.h"

#include "likelihood/errors.h"

#include <math.h>

ms_fit ms_fit_blank(size_t rows)
{
    return (ms_fit){.rows = rows,
                    .df = NAN,
                    .k = NAN,
                    .nll = NAN,
                    .deviance = NAN,
                    .dispersion = NAN,
                    .vc = NAN,
                    .interval_dof = NAN};
}

ms_status ms_fit_fail(ms_task *task, ms_arena *arena, ms_fit *fit, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = ms_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    const ms_likelihood likelihood = fit->likelihood;
    *fit = ms_fit_blank(fit->rows);
    fit->likelihood = likelihood;
    fit->status = MS_FIT_FAILED;
    MS_NEED(task, fit->message = message);
    return MODSEL_OK;
}

/* A family's dispersion is a function of its first noise parameter. */
static bool estimates_dispersion(const ms_data *data)
{
    return ms_data_estimates_variance(data) ||
           (data->likelihood.family->dispersion && !data->likelihood.fixed[0]);
}

void ms_fit_set_likelihood(ms_fit *fit, const ms_target *target, double deviance, double df)
{
    fit->rows = target->rows.count;
    fit->df = df;
    fit->k = df + (double)ms_data_noise_count(target->data);
    fit->deviance = deviance;
    fit->dispersion = ms_target_dispersion(target, deviance);
    fit->nll = ms_target_nll(target, deviance);
    fit->interval_dof = estimates_dispersion(target->data) ? (double)fit->rows - df : INFINITY;
}

ms_status ms_fit_set_noise(ms_task *task, const ms_noise_estimate *estimate, ms_arena *arena,
                           ms_fit *fit)
{
    const ms_likelihood *likelihood = &estimate->likelihood;
    ms_parameter *noise;
    MS_ALLOC(task, arena, noise, likelihood->family->noise_count);
    for (size_t j = 0; j < likelihood->family->noise_count; j++)
        noise[j] =
            (ms_parameter){likelihood->family->noise[j].name,
                           ms_likelihood_limit(likelihood, j) ? INFINITY : likelihood->noise[j],
                           .se = estimate->se[j]};
    fit->likelihood = *likelihood;
    fit->noise = noise;
    fit->noise_count = likelihood->family->noise_count;
    return MODSEL_OK;
}

double ms_fit_residual_variance(const ms_fit *fit, const ms_data *data)
{
    /* Under random effects the degrees of freedom count groups, and lmer() makes no correction. */
    const ms_errors *errors = data->likelihood.errors;
    if (!isfinite(fit->interval_dof) || (errors && errors->structure->group_count))
        return fit->dispersion;
    const double squares = data->likelihood.family->dispersion ? (double)fit->rows : fit->deviance;
    return fit->interval_dof > 0 ? squares / fit->interval_dof : NAN;
}

bool ms_fit_is_clustered(const ms_fit *fit, const ms_data *data)
{
    ms_data own = *data;
    own.likelihood = fit->likelihood;
    return ms_data_is_clustered(&own);
}

ms_status ms_fit_set_bounds(ms_task *task, ms_arena *arena, ms_fit *fit, size_t parameter,
                            ms_limits bounds)
{
    if (!isfinite(bounds.lower) && !isfinite(bounds.upper))
        return MODSEL_OK;
    if (!fit->bounds)
        MS_ALLOC(task, arena, fit->bounds, fit->parameter_count);
    while (fit->bound_count < fit->parameter_count)
        fit->bounds[fit->bound_count++] = (ms_limits){-INFINITY, INFINITY};
    fit->bounds[parameter] = bounds;
    return MODSEL_OK;
}

ms_limits ms_fit_interval(const ms_fit *fit, size_t parameter, double errors)
{
    const ms_parameter *own = &fit->parameters[parameter];
    ms_limits ends = {own->value - errors * own->se, own->value + errors * own->se};
    if (parameter >= fit->bound_count || isnan(ends.lower))
        return ends;
    return (ms_limits){fmax(ends.lower, fit->bounds[parameter].lower),
                       fmin(ends.upper, fit->bounds[parameter].upper)};
}
