/* The probability, or density, of each row's response. */
#pragma once

#include "likelihood/target.h"

/* Writes -ln p(y) of the untransformed response for each of the target's rows, given the means of
 * the transformed one. `nll` may be `means`. Correlated rows get their marginal densities. A row
 * whose mean or response is impossible gets a value that is not finite. */
ms_status ms_target_row_nll(ms_task *task, const ms_target *target, const ms_transform *transform,
                            double dispersion, const double *means, double *nll);

/* As in R, a discrete family's mean at an end of its range is moved one epsilon inside, so that one
 * confident error has a large but finite loss. A mean outside the range gives NaN. */
void ms_means_for_loss(const ms_family *family, size_t count, const double *predictions,
                       double *means);
