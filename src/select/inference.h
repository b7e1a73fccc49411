/* What is said of a model's parameters once it has been ranked: profile intervals, derived
 * quantities and correlations. */
#pragma once

#include "select/profile.h"
#include "select/ranking.h"

typedef struct ms_derived_estimate {
    ms_parameter estimate; /* with the delta method's standard error */
    ms_profile interval;   /* its ends are Wald's unless the profile exists */
} ms_derived_estimate;

typedef struct ms_inference {
    double critical_value;
    const ms_profile *profiles; /* one for each parameter; NULL where all intervals are Wald's */
    const char *not_profiled;   /* why a model that is profiled by default was not; or NULL */
    MS_LIST(ms_derived_estimate) derived;
    ms_matrix correlations; /* empty unless they were wanted; NaN where there is no error */
} ms_inference;

/* Fails if a --derive cannot be parsed, which is worth knowing before any model is fitted. */
ms_status ms_inference_check(ms_task *task);

/* Gives the ranking's results their `inference`. `in_detail` adds the correlations of the selected
 * model, and allows its profiles more work. */
ms_status ms_infer(ms_task *task, ms_ranking *ranking, bool in_detail, ms_arena *arena);

static inline bool ms_is_profiled(const ms_model_result *model, size_t parameter)
{
    return model->inference && model->inference->profiles &&
           model->inference->profiles[parameter].exists;
}

/* Returns the profile interval, or else the Wald interval of `errors` standard errors. */
static inline ms_limits ms_model_interval(const ms_model_result *model, size_t parameter,
                                          double errors)
{
    return ms_is_profiled(model, parameter) ? model->inference->profiles[parameter].ends
                                            : ms_fit_interval(&model->fit, parameter, errors);
}
