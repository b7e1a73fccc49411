/* Gives a ranking the averaged coefficients of a search. */
#pragma once

#include "select/ranking.h"

/* `rows` are those of the members of `found`, and `search` is its text. Only the first search that
 * has an average gives one. */
ms_status ms_ranking_average(ms_task *task, ms_ranking *ranking, const char *search,
                             const ms_search_result *found, const ms_ranking_row *rows,
                             ms_arena *arena);
