/* Gaussian errors whose whole covariance matrix is known. */
#pragma once

#include "likelihood/errors.h"

/* The matrix and its Cholesky factor then take 400 MB, and each fold factors its own part. */
enum { MS_MAX_COVARIANCE_ROWS = 5000 };

/* `matrix` is indexed by the row numbers of the data's table, so it includes the dropped rows. It
 * is borrowed, and made exactly symmetric. Fails unless it is symmetric, and positive definite on
 * the data's rows. `name` is for messages. */
ms_status ms_covariance_errors_new(ms_task *task, const char *name, ms_matrix matrix,
                                   const ms_data *data, ms_arena *arena, const ms_errors **errors);

/* Writes the covariance of some rows. `errors` must come from the function above. */
void ms_covariance_copy(const ms_errors *errors, const ms_data *data, ms_rows rows, ms_matrix part);
