/* The report's table of models. */
#pragma once

#include "report/shown.h"

/* A model with no rival gets only its formula. */
ms_status ms_write_model_table(ms_task *task, const ms_ranking *ranking, const ms_shown *shown,
                               ms_text *out);
