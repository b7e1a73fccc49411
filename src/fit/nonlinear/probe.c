#include "fit/nonlinear/probe.h"

#include "fit/nonlinear/sample.h"
#include "numeric/sort.h"

#include <math.h>

enum { MAX_SPACED_ROWS = 16384 }; /* more are taken as evenly spaced, to avoid a sort */
#define MAX_CYCLES_PER_GAP 8.0    /* limits the frequency for tightly clustered rows */

/* Raises `cycles` to the column's Nyquist frequency. That is taken from the lower quartile of the
 * gaps, since unevenly spaced rows resolve higher frequencies than even ones. */
static ms_status raise_to_nyquist(ms_task *task, const ms_column *column, ms_rows rows,
                                  double *cycles)
{
    if (rows.count > MAX_SPACED_ROWS) {
        *cycles = (double)rows.count / 2;
        return MODSEL_OK;
    }
    MS_SCRATCH(scratch);
    double *x;
    MS_ALLOC(task, &scratch, x, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        x[i] = ms_column_at(column, ms_rows_at(rows, i));
    ms_sort_doubles(rows.count, x);
    double span = x[rows.count - 1] - x[0];
    size_t gaps = 0;
    for (size_t i = 1; i < rows.count; i++)
        if (x[i] > x[i - 1])
            x[gaps++] = x[i] - x[i - 1];
    ms_sort_doubles(gaps, x);
    double resolved = gaps ? fmin(span / x[gaps / 4] / 2, MAX_CYCLES_PER_GAP * (double)gaps) : 0;
    *cycles = fmax(*cycles, fmax(resolved, 1));
    return MODSEL_OK;
}

static bool is_in_sinusoid(const ms_shape *shape, size_t column)
{
    for (size_t k = 0; k < shape->sinusoids.count; k++)
        for (size_t i = shape->branches[shape->sinusoids.items[k]].first;
             i < shape->sinusoids.items[k]; i++)
            if (shape->expr.nodes[i].op == MS_OP_VARIABLE && shape->expr.nodes[i].index == column)
                return true;
    return false;
}

ms_status ms_probe_init(ms_probe *probe, ms_task *task, const ms_shape *shape,
                        const ms_target *target, ms_rows all_rows, ms_arena *arena)
{
    ms_rows rows = target->rows;
    *probe = (ms_probe){.shape = shape, .target = target, .kernels = ms_kernels_at(0)};
    MS_ALLOC(task, arena, probe->values, shape->expr.count);
    MS_ALLOC(task, arena, probe->cumulative, rows.count);
    const ms_column *columns = target->data->table->columns;
    uint32_t variables[MS_PROBE_VARIABLES];
    probe->variable_count = ms_list_variables(shape->expr, MS_PROBE_VARIABLES, variables);
    for (size_t k = 0; k < probe->variable_count; k++) {
        ms_find_ends(&columns[variables[k]], rows, probe->ends[k]);
        if (is_in_sinusoid(shape, variables[k]))
            MS_TRY(raise_to_nyquist(task, &columns[variables[k]], all_rows, &probe->nyquist));
    }
    ms_probe_focus(probe, NULL);
    return MODSEL_OK;
}

void ms_probe_focus(ms_probe *probe, const double *fitted)
{
    size_t count = probe->target->rows.count;
    double mean = 0, largest = 0, sum = 0;
    for (size_t i = 0; i < count; i++) {
        double response = ms_working_response(probe->target, i);
        response = probe->cumulative[i] = isfinite(response) ? response : 0;
        largest = fabs(response) > largest ? fabs(response) : largest;
        mean += response;
    }
    mean /= (double)count;
    probe->response = largest > 0 ? largest : 1;
    for (size_t i = 0; i < count; i++) {
        double residual = (probe->cumulative[i] - (fitted ? fitted[i] : mean)) / probe->response;
        probe->cumulative[i] = sum += residual * residual;
    }
}

/* Picks a row with probability proportional to its squared residual, by inverting their sums. */
static size_t row_by_residual(const ms_probe *probe, double quantile)
{
    size_t low = 0, high = probe->target->rows.count - 1;
    double wanted = quantile * probe->cumulative[high];
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (probe->cumulative[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void ms_probe_pick(ms_probe *probe, ms_random *random)
{
    ms_rows rows = probe->target->rows;
    uint64_t bits = 0; /* Each random word gives four 16-bit uniform deviates. */
    for (size_t lane = 0; lane < MS_PROBE_RANDOM; lane++, bits >>= 16) {
        if (lane % 4 == 0)
            bits = ms_random_bits(random);
        size_t position = lane < MS_PROBE_FOCUSED
                              ? row_by_residual(probe, ((double)(bits & 0xffff) + 0.5) / 0x10000)
                              : (bits & 0xffff) * rows.count >> 16;
        probe->rows[lane] = ms_rows_at(rows, position);
    }
    const size_t *ends = probe->ends[(bits & 0xffff) * probe->variable_count >> 16];
    probe->rows[MS_PROBE_RANDOM] = ms_rows_at(rows, ends[0]);
    probe->rows[MS_PROBE_RANDOM + 1] = ms_rows_at(rows, ends[1]);
}

void ms_probe_pick_within(ms_probe *probe, ms_random *random, ms_rows rows)
{
    for (size_t lane = 0; lane < MS_PROBE_RANDOM; lane++) {
        size_t margin = lane < MS_PROBE_FOCUSED ? rows.count / 3 : 0;
        probe->rows[lane] =
            ms_rows_at(rows, margin + ms_random_below(random, rows.count - 2 * margin));
    }
    probe->rows[MS_PROBE_RANDOM] = ms_rows_at(rows, 0);
    probe->rows[MS_PROBE_RANDOM + 1] = ms_rows_at(rows, rows.count - 1);
}

void ms_probe_evaluate(ms_probe *probe, size_t node, const double *parameters)
{
    const ms_node *at = &probe->shape->expr.nodes[node];
    double *out = probe->values[node];
    if (at->op == MS_OP_VARIABLE) {
        const ms_column *column = &probe->target->data->table->columns[at->index];
        for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++)
            out[lane] = ms_column_at(column, probe->rows[lane]);
        return;
    }
    if (ms_op_arity(at->op) == 0) {
        out[0] = at->op == MS_OP_PARAMETER ? parameters[at->index]
                 : at->op == MS_OP_PI      ? M_PI
                                           : at->value;
    } else if (ms_op_takes_pair(at->op)) {
        const double *a = probe->values[ms_shape_left(probe->shape, node)];
        const double *b = probe->values[ms_shape_left(probe->shape, node - 1)];
        for (size_t lane = 0; lane < MS_PROBE_ROWS; lane++)
            out[lane] = ms_apply_ternary(at->op, a[lane], b[lane], probe->values[node - 2][lane]);
        return;
    } else {
        const ms_op_kernels *ops = probe->kernels->ops;
        bool varies = probe->shape->branches[node].has_variable;
        size_t count = varies ? MS_PROBE_ROWS : 1;
        double *slots[] = {out, probe->values[ms_shape_left(probe->shape, node)],
                           probe->values[node - 1]};
        ms_instruction step = {.a = {1, -1}, .b = {2, -1}};
        ms_op op = at->op;
        if (op == MS_OP_POWABS) {
            ops[MS_OP_ABS].value(&step, slots, count);
            step.a.slot = 0;
            op = MS_OP_POW;
        }
        bool squares = op == MS_OP_POW && at[-1].op == MS_OP_NUMBER && at[-1].value == 2;
        ops[squares ? MS_OP_SQUARE : op].value(&step, slots, count);
        if (varies)
            return;
    }
    for (size_t lane = 1; lane < MS_PROBE_ROWS; lane++)
        out[lane] = out[0];
}
