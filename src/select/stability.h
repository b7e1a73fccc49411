/* Stability selection (Meinshausen & Buehlmann 2010): how often a penalised model chooses each term
 * when it is tuned and fitted on a random half of the rows. */
#pragma once

#include "select/ranking.h"

/* Makes those shares the ranking's importance. The learner has terms and a `stability`. */
ms_status ms_ranking_stability(ms_task *task, ms_ranking *ranking, const ms_learner *learner,
                               const ms_likelihood *likelihood, ms_arena *arena);
