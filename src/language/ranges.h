/* Expands ranges of degrees and lists of settings: poly(x, 1..3) stands for three models, and
 * `with family=[poisson, negbin]` for two. */
#pragma once

#include "language/source.h"

enum { MS_MAX_RANGE_MODELS = 1000 };

/* Appends `source` as it is, or one copy for each choice from its ranges and lists. Where it has a
 * name, the copies are named NAME[3] or NAME[3,negbin]. */
ms_status ms_sources_expand(ms_task *task, ms_source source, ms_arena *arena, ms_sources *sources);
