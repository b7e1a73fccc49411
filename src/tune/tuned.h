/* The learner of the penalised methods, which tunes its penalty on the rows of each fit. */
#pragma once

#include "learner/learner.h"

ms_status ms_tuned_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                         ms_arena *arena, const ms_learner **learner);
