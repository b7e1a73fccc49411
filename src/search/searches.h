/* Builds the model searches: best subsets, stepwise selection, `vary` and symbolic regression. */
#pragma once

#include "search/search.h"

ms_status ms_subsets_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                           ms_arena *arena, const ms_search **search);

ms_status ms_stepwise_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                            ms_arena *arena, const ms_search **search);

ms_status ms_vary_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                        ms_arena *arena, const ms_search **search);

ms_status ms_exhaustive_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                              ms_arena *arena, const ms_search **search);

ms_status ms_discover_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                            ms_arena *arena, const ms_search **search);
