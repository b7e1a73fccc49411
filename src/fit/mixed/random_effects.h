/* Gaussian random effects of one grouping column, as a structure of the errors. The working
 * parameters are the rows of the lower triangle L, where the effects have the covariance
 * dispersion L L'. */
#pragma once

#include "design/basis.h"
#include "likelihood/errors.h"

/* Learns the effects' columns, such as the levels of a factor, from all the rows of `data`. */
ms_status ms_random_effects_of_term(ms_task *task, const ms_random_term *term, const ms_data *data,
                                    ms_arena *arena, const ms_errors **errors);

/* Where `group` is MS_NO_COLUMN, as in a saved model, the errors can only give variances. */
ms_status ms_random_effects_new(ms_task *task, const char *text, size_t group,
                                const ms_basis *effects, ms_arena *arena, const ms_errors **errors);

/* Returns the columns of the effects, or NULL if these errors have another structure. */
const ms_basis *ms_random_effects_basis(const ms_errors *errors);
