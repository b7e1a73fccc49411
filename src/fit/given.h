/* The learner whose predictions were made elsewhere, and are given as a column of the data. */
#pragma once

#include "learner/learner.h"

ms_status ms_given_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                         ms_arena *arena, const ms_learner **learner);
