#include "likelihood/sigma_rows.h"

#include "expr/evaluate.h"

#include <float.h>
#include <math.h>

/* A squared parameter is moved by this, so that at 0 the chain rule is not 0/0. */
static const double SMALLEST_ROOT = 1e-150;

static ms_status gather(ms_task *task, const ms_column *column, ms_rows rows, ms_arena *arena,
                        const double **values)
{
    double *buffer = NULL;
    if (rows.index || !column->values)
        MS_ALLOC(task, arena, buffer, rows.count);
    *values = ms_column_gather(column, rows, buffer);
    return MODSEL_OK;
}

static ms_status bind(ms_task *task, const ms_table *table, ms_rows rows, ms_arena *arena,
                      ms_sigma_rows *at)
{
    const ms_expr sigma = at->function->sigma;
    ms_node *nodes;
    ms_column *columns;
    uint32_t *places, used = 1;
    MS_ALLOC(task, arena, nodes, sigma.count);
    MS_ALLOC(task, arena, columns, sigma.count + 1);
    MS_ALLOC(task, arena, places, table->column_count);
    columns[0].values = at->means;
    for (size_t i = 0; i < sigma.count; i++) {
        ms_node node = sigma.nodes[i];
        if (node.op == MS_OP_VARIABLE) {
            if (!places[node.index]) {
                MS_TRY(
                    gather(task, &table->columns[node.index], rows, arena, &columns[used].values));
                places[node.index] = used++;
            }
            node.index = places[node.index];
        } else if (node.op == MS_OP_PARAMETER && node.index == at->function->errors.count) {
            node = (ms_node){.op = MS_OP_VARIABLE};
        }
        nodes[i] = node;
    }
    at->expr = (ms_expr){nodes, sigma.count};
    at->table = (ms_table){.row_count = rows.count, .column_count = used, .columns = columns};
    return MODSEL_OK;
}

ms_status ms_sigma_rows_new(ms_task *task, const ms_variance_function *function,
                            const ms_data *data, ms_rows rows, ms_arena *arena, ms_sigma_rows *at)
{
    *at = (ms_sigma_rows){.function = function, .count = rows.count};
    MS_ALLOC(task, arena, at->means, rows.count);
    MS_ALLOC(task, arena, at->sigmas, rows.count);
    MS_TRY(ms_matrix_new(task, arena, rows.count, function->errors.count, &at->slopes));
    if (data->sigma_column != MS_NO_COLUMN)
        MS_TRY(gather(task, &data->table->columns[data->sigma_column], rows, arena, &at->replaced));
    return bind(task, data->table, rows, arena, at);
}

ms_status ms_sigma_rows_pick(ms_task *task, const ms_sigma_rows *all, ms_rows rows, ms_arena *arena,
                             ms_sigma_rows *at)
{
    *at = (ms_sigma_rows){.function = all->function, .count = rows.count, .expr = all->expr};
    at->table = (ms_table){.row_count = rows.count, .column_count = all->table.column_count};
    MS_ALLOC(task, arena, at->sigmas, rows.count);
    MS_ALLOC(task, arena, at->table.columns, at->table.column_count);
    for (size_t c = 0; c < at->table.column_count; c++)
        MS_TRY(gather(task, &all->table.columns[c], rows, arena, &at->table.columns[c].values));
    const ms_column replaced = {.values = all->replaced};
    return all->replaced ? gather(task, &replaced, rows, arena, &at->replaced) : MODSEL_OK;
}

ms_status ms_sigma_rows_evaluate(ms_task *task, ms_sigma_rows *at, const double *values,
                                 bool with_slopes)
{
    const ms_variance_function *function = at->function;
    const size_t count = function->errors.count;
    double parameters[MS_MAX_SIGMA_PARAMETERS] = {0};
    for (size_t j = 0; j < count; j++)
        parameters[j] = function->is_squared[j] ? sqrt(values[j]) + SMALLEST_ROOT : values[j];
    MS_TRY(ms_expr_differentiate(task, at->expr, parameters, count, &at->table,
                                 ms_rows_all(at->count), at->sigmas,
                                 with_slopes ? at->slopes.values : NULL, at->slopes.stride));
    for (size_t j = 0; with_slopes && j < count; j++) {
        double *slopes = ms_matrix_column(at->slopes, j);
        double chain = function->is_squared[j] ? 2 * parameters[j] : 1;
        for (size_t i = 0; i < at->count; i++)
            slopes[i] = slopes[i] / chain / at->sigmas[i];
    }
    for (size_t i = 0; i < at->count; i++) {
        double sigma = at->sigmas[i] / ms_weight(at->replaced, i);
        at->sigmas[i] = sigma > 0 && isfinite(sigma) ? sigma : NAN;
    }
    return MODSEL_OK;
}

double ms_sigma_rows_scaled_slopes(const ms_sigma_rows *at, size_t parameter, double *scaled)
{
    const double *slopes = ms_matrix_column(at->slopes, parameter);
    double largest = DBL_MIN;
    for (size_t i = 0; i < at->count; i++)
        largest = fabs(slopes[i]) > largest ? fabs(slopes[i]) : largest;
    for (size_t i = 0; i < at->count; i++)
        scaled[i] = slopes[i] / largest;
    return largest;
}
