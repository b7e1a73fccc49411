/* The sections of the readable output of rank and fit. */
#pragma once

#include "report/shown.h"

/* Writes nothing if no criterion has parts. */
void ms_write_score_parts(ms_page *page, const ms_ranking *ranking, const ms_shown *shown);

/* The ranking must have a `nested` result. */
void ms_write_nested(ms_page *page, const ms_ranking *ranking);

/* Writes each failure, warning and unavailable criterion once, with the models that it concerns.
 * Without --verbose, a routine warning is written only where it changes what to believe. */
ms_status ms_write_warnings(ms_task *task, ms_page *page, const ms_ranking *ranking,
                            const ms_shown *shown);

/* Likewise, for one screen. Unless `of_all`, other models than the chosen one are mentioned only
 * if they failed or have no score; `left_out` counts the warnings that this omits. */
ms_status ms_write_main_warnings(ms_task *task, ms_page *page, const ms_ranking *ranking,
                                 const ms_shown *shown, bool of_all, size_t *left_out);

enum { MS_TERMS_LISTED = 15 };

/* Writes a table of the most important terms, at most MS_TERMS_LISTED of them. */
ms_status ms_write_importance(ms_task *task, ms_page *page, const ms_ranking *ranking);

/* Writes the result of rank on one screen of a terminal. */
ms_status ms_write_summary(ms_task *task, const ms_result *result, ms_text *out);

/* Writes a model's text and up to `max_count` of its estimates, with their errors. */
ms_status ms_write_winner(ms_task *task, ms_page *page, const ms_result *result, ms_shown_row shown,
                          size_t max_count);

/* Writes the table of the parameters at `indices`, or of the first `count` if that is NULL. */
void ms_write_estimates(ms_page *page, const ms_result *result, const ms_model_result *model,
                        const size_t *indices, size_t count);

/* The class against which a multinomial model gives its log-odds; or NULL. */
const char *ms_baseline_class(const ms_data *data, const ms_fit *fit);

ms_status ms_write_detail(ms_task *task, ms_page *page, const ms_result *result,
                          ms_shown_row shown);

/* Writes nothing if there are no coefficients. */
ms_status ms_write_averaged(ms_task *task, ms_page *page, const ms_averaged *averaged);

ms_status ms_write_tuning(ms_task *task, ms_page *page, const ms_tuning *tuning);

/* Appends which names were read as data, and the parameters, with their values or without. */
void ms_describe_names(const ms_model_result *model, bool with_values, ms_text *out);

/* Whether a score is the sum of its parts. DIC's are not: one of them counts twice. */
bool ms_parts_add_up(const ms_criterion *criterion, const ms_score *score);
