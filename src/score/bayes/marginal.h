/* The posterior with whatever has a closed form integrated out: the conjugate parameters, or else a
 * variance with an inverse gamma prior. */
#pragma once

#include "score/bayes/posterior.h"

/* The density's coordinates are the posterior's from `*first` on. */
ms_status ms_marginal_make(ms_task *task, const ms_posterior *posterior, ms_arena *arena,
                           ms_density *density, size_t *first);
