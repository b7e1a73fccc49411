/* The final model that --final asks for: a refit, an ensemble of fold fits, or a model average. */
#pragma once

#include "select/ranking.h"

/* The task's options must be the ranking's. The predictor may point into the ranking. */
ms_status ms_final_predictor(ms_task *task, const ms_ranking *ranking, ms_arena *arena,
                             const ms_predictor **predictor);
