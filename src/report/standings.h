/* The table of models and their scores, for a page or the report. */
#pragma once

#include "report/shown.h"

/* What the table prints where a terminal has fewer characters than a browser. */
typedef struct ms_standing_signs {
    const char *delta;
    const char *error;
    const char *marks[2][2]; /* [in the confidence set][on the Pareto front] */
} ms_standing_signs;

enum { MS_STANDINGS_NAME_COLUMN = 1 };

/* What a legend must explain. */
typedef struct ms_standings_listed {
    bool has_front;
    bool has_errors;
} ms_standings_listed;

/* Fills and finishes an empty grid. */
ms_status ms_list_standings(ms_task *task, const ms_ranking *ranking, const ms_shown *shown,
                            const ms_standing_signs *signs, ms_grid *grid,
                            ms_standings_listed *listed);
