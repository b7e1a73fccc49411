/* The text formats of a result. `format` is "table", "json", "csv", "markdown" or "latex". */
#pragma once

#include "report/result.h"

/* These three write the result of rank or fit. A page is any format but JSON and CSV. */
ms_status ms_write_ranking_json(ms_task *task, const ms_result *result, ms_text *out);
ms_status ms_write_ranking_csv(ms_task *task, const ms_result *result, ms_text *out);

ms_status ms_write_ranking_page(ms_task *task, const ms_result *result, const char *format,
                                ms_text *out);

ms_status ms_write_split(ms_task *task, const ms_result *result, const char *format, ms_text *out);
ms_status ms_write_predictions(ms_task *task, const ms_result *result, const char *format,
                               ms_text *out);

/* Writes one line for each non-zero coefficient at each penalty. */
ms_status ms_write_path_csv(ms_task *task, const ms_result *result, ms_text *text);
