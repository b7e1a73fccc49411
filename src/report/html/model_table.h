/* The report's table of models. */
#pragma once

#include "report/ranking_table.h"

extern const ms_ranking_symbols ms_html_symbols;

/* A run with a single model gets only its formula. */
ms_status ms_write_model_table(ms_task *task, const ms_ranking *ranking, const ms_shown *shown,
                               ms_text *out);
