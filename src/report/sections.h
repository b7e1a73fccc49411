/* The sections of the readable output of rank and fit. */
#pragma once

#include "report/shown.h"

/* Writes nothing if no criterion has parts. */
void ms_write_score_parts(ms_page *page, const ms_ranking *ranking, const ms_shown *shown);

/* The ranking must have a `nested` result. */
void ms_write_nested(ms_page *page, const ms_ranking *ranking);

/* Writes each failure, warning and unavailable criterion once, with the models that it concerns. */
ms_status ms_write_warnings(ms_task *task, ms_page *page, const ms_ranking *ranking,
                            const ms_shown *shown);

ms_status ms_write_detail(ms_task *task, ms_page *page, const ms_result *result,
                          ms_shown_row shown);

/* Writes nothing if there are no coefficients. */
ms_status ms_write_averaged(ms_task *task, ms_page *page, const ms_averaged *averaged);

ms_status ms_write_tuning(ms_task *task, ms_page *page, const ms_tuning *tuning);

/* Appends which names were read as data, and the parameters, with their values or without. */
void ms_describe_names(const ms_model_result *model, bool with_values, ms_text *out);

/* Whether a score is the sum of its parts. DIC's are not: one of them counts twice. */
bool ms_parts_add_up(const ms_criterion *criterion, const ms_score *score);
