/* Guards `discover` against noise that is larger in some rows than the likelihood says, as relative
 * errors and rounding to significant digits are. Among thousands of terms, some always fit the few
 * noisiest rows well enough to shorten the description. */
#pragma once

#include "search/discover/archive.h"

/* If the leader's residuals grow with its fitted values, finds the best formula under weights that
 * allow for that, and removes the longer ones that are ahead of it. The archive must be in order.
 * Only least squares with an estimated variance is affected. */
ms_status ms_archive_drop_fits_to_noise(const ms_discovery *problem, ms_task *task,
                                        ms_archive *archive);
