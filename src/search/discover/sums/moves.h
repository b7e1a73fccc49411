/* The neighbours of a model: terms added, swapped or dropped, and exponents, factors or the form
 * changed. */
#pragma once

#include "search/discover/sums/beam.h"
#include "search/discover/sums/screen.h"

/* Offers the beam the promising neighbours of a fitted model. */
ms_status ms_sum_expand(ms_task *task, ms_sum_beam *beam, ms_sum_screen *screen,
                        ms_sum_model model);
