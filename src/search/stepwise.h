/* Stepwise selection: forward, backward or in both directions. */
#pragma once

#include "search/search.h"

ms_status ms_stepwise_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                            ms_arena *arena, const ms_search **search);
