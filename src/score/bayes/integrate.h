/* Integrates a density by quadrature in up to two dimensions, and otherwise by importance
 * sampling. */
#pragma once

#include "score/bayes/integrand.h"

/* An integral that could not be computed has an infinite error. */
ms_status ms_integrand_integrate(ms_task *task, const ms_integrand *integrand,
                                 ms_integral *integral);

/* Sets the score's error, and warns of or refuses an integral that is not to be trusted. */
ms_status ms_integral_check(ms_task *task, ms_scoring *scoring, const char *name,
                            const ms_integral *integral, ms_score *score);

ms_status ms_warn_of_narrow_modes(ms_task *task, ms_scoring *scoring);
