/* Chooses each constant's digits from the derivative of the predictions with respect to it. */
#include "report/round_constants.h"

#include "base/number.h"
#include "expr/evaluate.h"
#include "numeric/sort.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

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
static ms_status sample_table(ms_task *task, ms_expr expr, const ms_table *names,
                              const ms_data *data, ms_rows sample, ms_arena *arena, ms_table *table)
{
    *table = (ms_table){.row_count = sample.count, .column_count = names->column_count};
    MS_ALLOC(task, arena, table->columns, table->column_count);
    bool *used;
    MS_ALLOC(task, arena, used, table->column_count);
    ms_expr_mark_columns(expr, used);
    for (size_t j = 0; j < table->column_count; j++) {
        if (!used[j])
            continue;
        const bool has_values =
            j < data->table->column_count && ms_column_has_values(&names->columns[j]);
        double *values;
        MS_ALLOC(task, arena, values, sample.count);
        for (size_t i = 0; i < sample.count; i++)
            values[i] = has_values ? ms_column_at(&names->columns[j], ms_rows_at(sample, i)) : 1;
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

ms_status ms_round_constants(ms_task *task, ms_expr expr, const ms_table *names,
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
    MS_TRY(sample_table(task, expr, names, data, sample, &scratch, &table));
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
