#include "report/result_access.h"

#include "base/number.h"
#include "expr/evaluate.h"
#include "expr/print.h"
#include "learner/predictor.h"
#include "numeric/distributions.h"
#include "numeric/sort.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* Rounds the constants of a fitted expression for typesetting, without spoiling its fit. */

/* Chooses each constant's digits from the derivative of the predictions with respect to it. */

/* Rows spread evenly over the data are enough to tell the size of a derivative. */
enum { MIN_DIGITS = 4, SAMPLE_ROWS = 64 };

static const double RESIDUAL_FRACTION = 0.01; /* A smaller change does not harm the fit. */

static double round_within(double value, double tolerance)
{
    for (int digits = MIN_DIGITS; digits <= DBL_DIG; digits++) {
        char text[MS_NUMBER_SIZE];
        double rounded;
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (ms_number_parse(text, &rounded) && fabs(rounded - value) <= tolerance)
            return rounded;
    }
    return value;
}

/* Copies the sampled rows, with every dummy variable at 1 so that each term contributes. */
static ms_status sample_table(ms_task *task, const ms_table *names, const ms_data *data,
                              ms_rows sample, ms_arena *arena, ms_table *table)
{
    *table = (ms_table){.row_count = sample.count, .column_count = names->column_count};
    MS_ALLOC(task, arena, table->columns, table->column_count);
    for (size_t j = 0; j < table->column_count; j++) {
        const double *source = j < data->table->column_count ? names->columns[j].values : NULL;
        double *values;
        MS_ALLOC(task, arena, values, sample.count);
        for (size_t i = 0; i < sample.count; i++)
            values[i] = source ? source[ms_rows_at(sample, i)] : 1;
        table->columns[j].values = values;
    }
    return MODSEL_OK;
}

/* Sets each row's error scale to its absolute residual, or to the median one if that is larger. */
static ms_status find_scales(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                             ms_rows sample, double *scales)
{
    double sorted[SAMPLE_ROWS];
    MS_TRY(ms_predict(task, predictor, data, sample, scales));
    for (size_t i = 0; i < sample.count; i++)
        sorted[i] = scales[i] = fabs(data->y[ms_rows_at(sample, i)] - scales[i]);
    ms_sort_doubles(sample.count, sorted);
    for (size_t i = 0; i < sample.count; i++)
        scales[i] = fmax(scales[i], sorted[sample.count / 2]);
    return MODSEL_OK;
}

/* `expr` predicts the response on `rows`, and has no parameters. Each of its numbers keeps four
 * digits, or as many more as keep the predictions within a hundredth of the residuals' size.
 * `names` is the table of ms_predictor_expr_with_dummies(). */
static ms_status round_constants(ms_task *task, ms_expr expr, const ms_table *names,
                                 const ms_data *data, ms_rows rows, const ms_predictor *predictor,
                                 ms_arena *arena, ms_expr *rounded)
{
    MS_SCRATCH(scratch);
    uint32_t index[SAMPLE_ROWS];
    ms_rows sample = {index, 0, rows.count < SAMPLE_ROWS ? rows.count : SAMPLE_ROWS};
    for (size_t i = 0; i < sample.count; i++)
        index[i] = (uint32_t)ms_rows_at(rows, i * rows.count / sample.count);
    ms_table table;
    double scales[SAMPLE_ROWS], predictions[SAMPLE_ROWS], *constants, *jacobian;
    MS_TRY(sample_table(task, names, data, sample, &scratch, &table));
    MS_TRY(find_scales(task, predictor, data, sample, scales));

    ms_node *nodes = ms_arena_copy(arena, expr.nodes, expr.count, sizeof *nodes);
    MS_NEED(task, nodes);
    *rounded = (ms_expr){nodes, expr.count};
    MS_ALLOC(task, &scratch, constants, expr.count);
    size_t count = 0;
    for (ms_node *node = nodes; node < nodes + expr.count; node++) {
        if (node->op != MS_OP_NUMBER)
            continue;
        constants[count] = node->value;
        *node = (ms_node){.op = MS_OP_PARAMETER, .index = (uint32_t)count++};
    }
    MS_ALLOC(task, &scratch, jacobian, count * sample.count);
    MS_TRY(ms_expr_differentiate(task, *rounded, constants, count, &table,
                                 ms_rows_all(sample.count), predictions, jacobian, sample.count));
    for (ms_node *node = nodes; node < nodes + expr.count; node++) {
        if (node->op != MS_OP_PARAMETER)
            continue;
        double sensitivity = 0;
        for (size_t i = 0; i < sample.count; i++)
            sensitivity =
                fmax(sensitivity, fabs(jacobian[node->index * sample.count + i]) / scales[i]);
        /* Independent errors add in quadrature. A threshold has derivative 0, and stays exact. */
        double tolerance =
            sensitivity > 0 ? RESIDUAL_FRACTION / sensitivity / sqrt((double)count) : 0;
        *node =
            (ms_node){.op = MS_OP_NUMBER, .value = round_within(constants[node->index], tolerance)};
    }
    return MODSEL_OK;
}

enum { ROWS_BETWEEN_POLLS = 256 };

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
    MS_TRY(round_constants(task, expr, &names, ranking->data, ranking->request.rows, predictor,
                           arena, &expr));
    return print(task, expr, style, arena, &expressions->latex);
}
