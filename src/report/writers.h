/* The text formats of a result. `format` is "table", "json", "csv", "markdown" or "latex". */
#pragma once

#include "report/result.h"

/* Of rank and fit. */
ms_status ms_write_ranking_json(ms_task *task, const ms_result *result, ms_text *out);
ms_status ms_write_ranking_csv(ms_task *task, const ms_result *result, ms_text *out);

/* Of rank and fit, in the formats that people read: all but JSON and CSV. */
ms_status ms_write_ranking_page(ms_task *task, const ms_result *result, const char *format,
                                ms_text *out);

ms_status ms_write_split(ms_task *task, const ms_result *result, const char *format, ms_text *out);
ms_status ms_write_predictions(ms_task *task, const ms_result *result, const char *format,
                               ms_text *out);

/* One line for each non-zero coefficient at each penalty. */
ms_status ms_write_path_csv(ms_task *task, const ms_result *result, ms_text *text);
