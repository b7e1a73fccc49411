/* Diagnostics of a fitted formula: leverages, smearing, warnings and the cause of a failure. */
#pragma once

#include "fit/nonlinear/precision.h"
#include "learner/fit.h"

typedef struct ms_fitted_formula {
    const ms_formula *formula;
    const ms_target *target;
    const double *values;
} ms_fitted_formula;

/* Fails the fit, naming a row in which the formula or the likelihood is not finite. */
ms_status ms_explain_failure(ms_task *task, const ms_fitted_formula *fitted, ms_arena *arena,
                             ms_fit *fit);

/* Finds Duan's (1983) smearing estimate for back-transforming the response, or 0 if none
 * applies. */
ms_status ms_find_smearing(ms_task *task, const ms_fitted_formula *fitted, double *smearing);

/* `root` is that of ms_precision, at unit dispersion. */
ms_status ms_find_leverages(ms_task *task, const ms_fitted_formula *fitted, ms_matrix root,
                            double *leverages);

/* Adds the warnings redundant_parameters and at_bound. */
ms_status ms_warn_of_parameters(ms_task *task, const ms_formula *formula, const double *values,
                                const ms_precision *precision, ms_arena *arena, ms_fit *fit);

/* Adds the warnings redundant_parameters, at_bound and separation. Under the last, it marks the
 * parameters that have no finite estimate as undetermined. */
ms_status ms_diagnose_fit(ms_task *task, const ms_fitted_formula *fitted,
                          const ms_precision *precision, ms_arena *arena, ms_fit *fit);
