#include "report/result_access.h"

#include "expr/print.h"
#include "numeric/distributions.h"
#include "report/round_constants.h"

#include <math.h>
#include <string.h>

enum { ROWS_BETWEEN_POLLS = 256 };

ms_result ms_result_as_typed(const ms_result *result)
{
    ms_result typed = *result;
    const ms_recheck *recheck = result->checking.recheck;
    if (recheck) {
        typed.ranking = recheck->typed;
        typed.diagnostics = recheck->typed_diagnostics;
    }
    return typed;
}

size_t ms_result_top(const ms_result *result, size_t default_count)
{
    size_t top = result->options.top > 0 ? (size_t)result->options.top : default_count;
    return top < result->ranking.row_count ? top : result->ranking.row_count;
}

ms_status ms_visit_rows(ms_task *task, const ms_ranking *ranking, size_t count,
                        ms_row_visitor visit, void *state)
{
    bool adds_selected = ranking->selected && ranking->selected >= ranking->rows + count;
    for (size_t i = 0; i < count + adds_selected; i++) {
        MS_SCRATCH(scratch);
        const ms_ranking_row *row = i < count ? &ranking->rows[i] : ranking->selected;
        const ms_model_result *model;
        if (i % ROWS_BETWEEN_POLLS == 0)
            MS_TRY(ms_task_poll(task));
        MS_TRY(ms_ranking_result(task, ranking, row, &scratch, &model));
        MS_TRY(visit(task, state, row, model));
    }
    return MODSEL_OK;
}

const char *ms_fit_status_name(ms_fit_status status)
{
    static const char *const NAMES[] = {[MS_FIT_OK] = "ok",
                                        [MS_FIT_NOT_CONVERGED] = "not_converged",
                                        [MS_FIT_FAILED] = "failed",
                                        [MS_FIT_INVALID] = "invalid"};
    return NAMES[status];
}

const char *ms_unit_name(ms_unit unit)
{
    return unit == MS_UNIT_BITS ? "bits" : unit == MS_UNIT_DITS ? "dits" : "nats";
}

const char *ms_response_name(const ms_data *data)
{
    return data->table->columns[data->response].name;
}

const char *ms_success_level(const ms_data *data)
{
    const ms_column *response = &data->table->columns[data->response];
    return response->level_count == 2 ? response->levels[1] : NULL;
}

bool ms_is_intercept_name(const char *name)
{
    const char *colon = strrchr(name, ':');
    return strcmp(colon ? colon + 1 : name, "(Intercept)") == 0;
}

double ms_critical_value(const ms_fit *fit, double level)
{
    /* A quantile costs more than writing a whole row, and many rows have no errors. */
    for (size_t i = 0; i < fit->parameter_count; i++)
        if (isfinite(fit->parameters[i].se))
            return ms_student_quantile(0.5 + level / 2, fit->interval_dof);
    return NAN;
}

static ms_status print(ms_task *task, ms_expr expr, ms_print_style style, ms_arena *arena,
                       const char **text)
{
    MS_TEXT(printed);
    ms_expr_print(expr, &style, &printed);
    return ms_text_keep(&printed, task, arena, text);
}

ms_status ms_fitted_expressions(ms_task *task, const ms_ranking *ranking,
                                const ms_model_result *model, ms_arena *arena,
                                ms_expressions *expressions)
{
    ms_expr expr = {0};
    ms_table names;
    *expressions = (ms_expressions){0};
    const ms_predictor *predictor = model->fit.predictor;
    if (predictor)
        MS_TRY(
            ms_predictor_expr_with_dummies(task, predictor, ranking->data, arena, &expr, &names));
    if (expr.count == 0)
        return MODSEL_OK;
    bool smeared = predictor->smearing != 0, is_log = predictor->transform.kind == MS_TRANSFORM_LOG;
    expressions->smearing_factor = smeared && is_log ? exp(predictor->smearing) : NAN;
    expressions->smearing_term = smeared && !is_log ? predictor->smearing : NAN;
    if (names.column_count > ranking->data->table->column_count)
        expressions->dummy = names.columns[ranking->data->table->column_count].name;
    ms_print_style style = {.notation = MS_NOTATION_PYTHON, .table = &names};
    MS_TRY(print(task, expr, style, arena, &expressions->python));
    style.notation = MS_NOTATION_C;
    MS_TRY(print(task, expr, style, arena, &expressions->c));
    style.notation = MS_NOTATION_LATEX;
    MS_TRY(ms_round_constants(task, expr, &names, ranking->data, ranking->request.rows, predictor,
                              arena, &expr));
    return print(task, expr, style, arena, &expressions->latex);
}
