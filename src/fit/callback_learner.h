/* The learner that calls a user's function or command to fit and predict. */
#pragma once

#include "learner/learner.h"

ms_status ms_callback_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                            ms_arena *arena, const ms_learner **learner);
