/* Finds a formula's poles, and the gaps in its domain, between the rows of a table. */
#pragma once

#include "search/discover/draft.h"

/* Points along the edges of the rows' minimum spanning tree. That joins all the rows, so a divisor
 * that changes sign among them does so on an edge, and it keeps close to them, so a law need not
 * hold where there are no data. */
typedef struct ms_row_paths {
    ms_table points;
    size_t per_edge; /* consecutive points, of which the first and the last are rows */
} ms_row_paths;

/* Uses the table's first `variable_count` columns, none of which may be constant. */
ms_status ms_row_paths_init(ms_row_paths *paths, ms_task *task, const ms_table *table,
                            size_t variable_count, ms_arena *arena);

/* A removable singularity, such as that of sin(x)/x, does not count. A wave that is too fast for
 * the rows does. */
ms_status ms_draft_is_singular(const ms_row_paths *paths, ms_task *task, const ms_draft *draft,
                               bool *is_singular);
