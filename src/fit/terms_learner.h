/* The learner that fits a linear or generalised linear model. */
#pragma once

#include "learner/learner.h"

ms_status ms_terms_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                         ms_arena *arena, const ms_learner **learner);

/* `terms` must outlive the learner. */
ms_status ms_terms_learner_new(ms_task *task, const ms_terms *terms, ms_arena *arena,
                               const ms_learner **learner);
