/* The residuals of one fit, which its diagnostics and the checks share. */
#pragma once

#include "learner/learner.h"

/* Arrays have a value for each of the target's rows. */
typedef struct ms_fit_residuals {
    ms_target target; /* its data hold the fit's likelihood */
    double *means;    /* of the transformed response */
    /* Pearson residuals, whitened where the errors have a structure. NULL for a fit that has no
     * residuals, or some that are not finite. */
    double *pearson;
} ms_fit_residuals;

ms_status ms_fit_residuals_find(ms_task *task, const ms_learner *learner, const ms_request *request,
                                const ms_fit *fit, ms_arena *arena, ms_fit_residuals *residuals);
