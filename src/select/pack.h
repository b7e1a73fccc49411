/* Serialises a scored model, for the spill file or another process of the same build. The learner,
 * predictor, tuning and the parameters' root information are not stored. */
#pragma once

#include "select/scored.h"

void ms_scored_pack(const ms_scored *scored, size_t criterion_count, ms_text *bytes);

/* The result's text points into `bytes`. */
ms_status ms_scored_unpack(ms_task *task, const char *bytes, ms_arena *arena, ms_scored *scored);
