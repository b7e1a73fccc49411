/* The scoring of held-out predictions, which cv, loo, validation and test share. */
#pragma once

#include "resample/assess.h"
#include "score/criterion.h"

/* The assessment's unit losses and reason must be in the scoring's arena. */
void ms_score_from_assessment(const ms_assessment *assessment, ms_score *score);

/* Scores the fit's predictions for `rows`, which it has not seen. */
ms_status ms_score_held_out(ms_task *task, ms_scoring *scoring, ms_rows rows, ms_score *score);
