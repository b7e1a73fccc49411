/* The text formats of a study. */
#pragma once

#include "report/page.h"
#include "report/result.h"
#include "select/study/study.h"

/* `format` is "table", "json", "csv", "markdown" or "latex". */
ms_status ms_write_study(ms_task *task, const ms_result *result, const char *format, ms_text *out);

void ms_write_study_json(const ms_result *result, ms_text *out);

/* Writes the first `top` models, or all of them if it is 0. */
void ms_write_study_tables(ms_page *page, const ms_study *study, size_t top);

/* These append plain sentences on what was simulated, and on which model and criterion did best. */
void ms_study_describe(const ms_study *study, ms_text *out);
void ms_study_verdict(const ms_study *study, ms_text *out);
