/* Profile-likelihood intervals (Bates & Watts 1988, section 6.1). The model is refitted with one
 * quantity held, so every noise model that a learner can fit can be profiled. */
#pragma once

#include "learner/learner.h"

/* `tau` is the signed root of the test statistic, which is linear in `value` where the Wald
 * interval is exact. */
typedef struct ms_profile_point {
    double value;
    double tau;
} ms_profile_point;

typedef struct ms_profile {
    bool exists;                      /* false where the Wald interval stands in for it */
    ms_limits ends;                   /* NaN for an end that does not exist */
    MS_LIST(ms_profile_point) points; /* in order of value */
} ms_profile;

typedef struct ms_profiler {
    const ms_learner *learner; /* of a formula, or of terms */
    const ms_request *request;
    const ms_fit *fit;
    double critical_value;
    /* The least nll of any refit, and where it was met. Start it at the fit's. */
    double least_nll;
    const char *least_name;
    double least_value;
} ms_profiler;

ms_status ms_profile_parameter(ms_task *task, ms_profiler *profiler, size_t parameter,
                               ms_arena *arena, ms_profile *profile);

/* Profiles a function of a formula's parameters. `inverse` gives `parameter` in terms of the others
 * and of the function's value, which takes that parameter's own index. The profile does not exist
 * if `parameter` would leave its bounds while others could have moved instead. */
ms_status ms_profile_function(ms_task *task, ms_profiler *profiler, const ms_parameter *estimate,
                              size_t parameter, ms_expr inverse, ms_arena *arena,
                              ms_profile *profile);
