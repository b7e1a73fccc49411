/* Expands ranges of degrees: poly(x, 1..3) stands for three models. */
#pragma once

#include "language/source.h"

enum { MS_MAX_RANGE_MODELS = 1000 };

/* Appends `source` as it is, or one copy for each choice of degrees from its ranges. Where it has a
 * name, the copies are named NAME[3] or NAME[3,1]. */
ms_status ms_sources_expand(ms_task *task, ms_source source, ms_arena *arena, ms_sources *sources);
