/* Reads from a ranking the values that every output format needs. */
#pragma once

#include "report/result.h"

/* Returns a view of the result in which the ranking is that of the models as typed. */
ms_result ms_result_as_typed(const ms_result *result);

/* The default of --top for the formats that people read. */
enum { MS_ROWS_SHOWN = 20 };

/* The model result is valid only during the call. */
typedef ms_status (*ms_row_visitor)(ms_task *task, void *state, const ms_ranking_row *row,
                                    const ms_model_result *model);

/* Returns the number of leading rows to show: --top, or else `default_count`. */
size_t ms_result_top(const ms_result *result, size_t default_count);

/* Visits the first `count` rows in order, and then the selected one if it lies beyond them. */
ms_status ms_visit_rows(ms_task *task, const ms_ranking *ranking, size_t count,
                        ms_row_visitor visit, void *state);

/* The row that `fit` shows in detail: the selected one, or else the first. */
static inline const ms_ranking_row *ms_detailed_row(const ms_ranking *ranking)
{
    return ranking->selected ? ranking->selected : ranking->rows;
}

/* Reports a failed append without flushing, so that output to a closed pipe stops early. */
static inline ms_status ms_output_check(ms_text *out, ms_task *task)
{
    return out->status == MODSEL_OK ? MODSEL_OK : ms_text_finish(out, task);
}

const char *ms_fit_status_name(ms_fit_status status);
const char *ms_unit_name(ms_unit unit);

const char *ms_response_name(const ms_data *data);

/* The level of a two-level text response whose probability is modelled; else NULL. */
const char *ms_success_level(const ms_data *data);

/* Whether a coefficient is the intercept, or that of a class. */
bool ms_is_intercept_name(const char *name);

/* Returns the t quantile for two-sided intervals at `level`, or NaN if no standard error exists. */
double ms_critical_value(const ms_fit *fit, double level);

/* The fitted model's prediction as one expression; all NULL where it has none. */
typedef struct ms_expressions {
    const char *python;
    const char *c;
    const char *latex;
    const char *dummy; /* one of the variables that stand for levels of factors; or NULL */
    /* Duan's smearing estimate: a factor for a log response, a term for a root; else NaN. */
    double smearing_factor;
    double smearing_term;
} ms_expressions;

ms_status ms_fitted_expressions(ms_task *task, const ms_ranking *ranking,
                                const ms_model_result *model, ms_arena *arena,
                                ms_expressions *expressions);
