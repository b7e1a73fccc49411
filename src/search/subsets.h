/* Best-subset selection among the terms of a linear or generalised linear model. */
#pragma once

#include "search/search.h"

ms_status ms_subsets_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                           ms_arena *arena, const ms_search **search);
