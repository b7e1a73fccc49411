/* Whether the data, and not the width of a flat prior, decide a posterior. */
#pragma once

#include "score/bayes/mode.h"

/* Where a flat prior with no bound is taken to end, in standard deviations from the mode. */
enum { MS_FLAT_PRIOR_SDS = 1024 };

typedef struct ms_tails {
    /* Parameters with flat priors whose posterior still has mass far from the mode. */
    bool improper[MS_MAX_DIMENSIONS];
    bool any_improper;
    /* One whose mass there is negligible, but has stopped falling; NULL for none. */
    const char *level;
} ms_tails;

ms_status ms_tails_probe(ms_task *task, const ms_posterior *posterior, const ms_mode *mode,
                         bool redundant, ms_tails *tails);
