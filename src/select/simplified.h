/* Restates a fitted formula from another tool, or from a search, in its shortest spelling. */
#pragma once

#include "search/search.h"
#include "select/ranking.h"

/* Replaces the result's learner, fit and text, and the name of a search's member, if a spelling of
 * the same curve has the same df and no longer a description. `search` is NULL for an imported
 * formula. A fit without detail has no description length, and is left. */
ms_status ms_result_simplify(ms_task *task, const ms_request *request, const ms_search *search,
                             ms_arena *arena, ms_model_result *result);
