/* The table of models and their scores, for a page or the report. */
#pragma once

#include "report/shown.h"

/* The symbols, which are ASCII for a terminal and Unicode for HTML. */
typedef struct ms_ranking_symbols {
    const char *delta;
    const char *error;
    const char *marks[2][2]; /* [in the confidence set][on the Pareto front] */
    bool is_brief;           /* only the ranking criterion, and those that were asked for */
} ms_ranking_symbols;

enum { MS_RANKING_NAME_COLUMN = 1 };

/* What a legend must explain. */
typedef struct ms_ranking_legend {
    bool has_front;
    bool has_errors;
} ms_ranking_legend;

/* Writes the best few of the models as typed, where a recheck has replaced their ranking. */
ms_status ms_write_typed_table(ms_task *task, ms_page *page, const ms_result *result,
                               const ms_ranking_symbols *symbols);

/* Fills and finishes an empty grid. */
ms_status ms_write_ranking_table(ms_task *task, const ms_ranking *ranking, const ms_shown *shown,
                                 const ms_ranking_symbols *symbols, ms_grid *grid,
                                 ms_ranking_legend *legend);
