/* Finds duplicate fits: models with the same fitted values and degrees of freedom. */
#pragma once

#include "select/ranking.h"

ms_status ms_fingerprint_take(ms_task *task, const ms_request *request,
                              const ms_predictor *predictor, ms_fingerprint *fingerprint);

/* Sets `originals[i]` to the first row of which row i is a duplicate, or to i itself. */
ms_status ms_duplicates_find(ms_task *task, const ms_ranking_row *rows, size_t count,
                             size_t *originals);
