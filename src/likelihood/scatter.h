/* A known covariance plus an independent scatter, whose standard deviation a variance function
 * gives. */
#pragma once

#include "likelihood/variance_function.h"

/* `covariance` is from covariance.h. Fails if the function reads the means or has more than one
 * parameter. */
ms_status ms_scatter_errors_new(ms_task *task, const ms_errors *covariance,
                                const ms_variance_function *function, ms_arena *arena,
                                const ms_errors **errors);
