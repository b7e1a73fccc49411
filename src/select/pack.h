/* A judged model as flat bytes, for another process of the same build or for the shelf. Its
 * learner, predictor and tuning are left behind, and so is its parameters' sharpness. */
#pragma once

#include "select/entry.h"

void ms_judged_pack(const ms_judged *judged, size_t criterion_count, ms_text *bytes);

/* The result's text points into `bytes`. */
ms_status ms_judged_unpack(ms_task *task, const char *bytes, ms_arena *arena, ms_judged *judged);
