/* The rank of an analytic model does not depend on where its variables lie, so if it rises when
 * they are moved near 0, rounding has lowered it. Both ranks are taken with each variable permuted
 * independently, since the move would also break a true relation, such as z = log(t). */
#include "fit/origin.h"

#include "base/random.h"
#include "expr/print.h"

#include <math.h>

/* Within this many half-widths of 0, even a tenth power loses fewer digits than a double has. */
#define MIN_REMOTENESS 20.0

enum { EXTRA_ROWS = 64, ROWS_PER_PARAMETER = 4 }; /* so that the rows do not limit the rank */

ms_range ms_column_range(const ms_table *table, size_t column, ms_rows rows)
{
    ms_range range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < rows.count; i++) {
        double value = ms_column_at(&table->columns[column], ms_rows_at(rows, i));
        range.low = value < range.low ? value : range.low;
        range.high = value > range.high ? value : range.high;
    }
    return range;
}

double ms_range_remoteness(ms_range range)
{
    double half = range.high / 2 - range.low / 2;
    return half > 0 ? fabs(range.low + half) / half : 0;
}

double ms_range_origin(ms_range range)
{
    double half = range.high / 2 - range.low / 2, digits = floor(log10(half));
    double middle = range.low + half, scale = pow(10, fabs(digits));
    return digits < 0 ? rint(middle * scale) / scale : rint(middle / scale) * scale;
}

size_t ms_remote_column(const ms_expr *exprs, size_t count, const ms_table *table, ms_rows rows)
{
    size_t column = MS_NO_COLUMN;
    double farthest = MIN_REMOTENESS;
    for (const ms_expr *expr = exprs; expr < exprs + count; expr++)
        for (const ms_node *at = expr->nodes; at < expr->nodes + expr->count; at++) {
            if (at->op != MS_OP_VARIABLE || at->index == column)
                continue;
            double remoteness = ms_range_remoteness(ms_column_range(table, at->index, rows));
            if (remoteness > farthest) {
                farthest = remoteness;
                column = at->index;
            }
        }
    return column;
}

/* Whether the operator can be constant or linear on one range of data and not on another, as abs(t
 * - 2) is, or cos(2*pi*t) on whole numbers. Its variables must not be moved. */
static bool depends_on_origin(ms_op op)
{
    return ms_op_compares(op) || ms_op_rounds(op) || op == MS_OP_ABS || op == MS_OP_SIGN ||
           op == MS_OP_RELU || op == MS_OP_MIN || op == MS_OP_MAX || op == MS_OP_MOD ||
           op == MS_OP_COND || op == MS_OP_IFELSE || op == MS_OP_SIN || op == MS_OP_COS ||
           op == MS_OP_TAN;
}

static void mark_fixed_columns(ms_expr expr, bool *fixed)
{
    for (size_t node = 0; node < expr.count; node++) {
        if (!depends_on_origin(expr.nodes[node].op))
            continue;
        ms_expr part = ms_expr_subtree(expr, node);
        bool has_parameter = false;
        for (size_t i = 0; i < part.count; i++)
            has_parameter |= part.nodes[i].op == MS_OP_PARAMETER;
        if (!has_parameter)
            ms_expr_mark_columns(part, fixed);
    }
}

/* Fills `values` with evenly spaced rows of a column, in random order. */
static ms_status shuffle_column(ms_task *task, const ms_column *column, ms_rows rows, size_t count,
                                ms_random *random, ms_arena *arena, double **values)
{
    uint32_t *order;
    MS_ALLOC(task, arena, order, count);
    MS_ALLOC(task, arena, *values, count);
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)ms_rows_at(rows, i * rows.count / count);
    ms_random_shuffle(random, order, count);
    for (size_t i = 0; i < count; i++)
        (*values)[i] = ms_column_at(column, order[i]);
    return MODSEL_OK;
}

ms_status ms_origin_costs_rank(ms_task *task, const ms_rank_test *test, const ms_table *table,
                               ms_rows rows, size_t *column)
{
    *column = ms_remote_column(test->exprs, test->expr_count, table, rows);
    if (*column == MS_NO_COLUMN)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    size_t count = ms_min_size(EXTRA_ROWS + ROWS_PER_PARAMETER * test->parameter_count, rows.count);
    bool *used, *fixed;
    double **values, *y;
    MS_ALLOC(task, &scratch, used, table->column_count);
    MS_ALLOC(task, &scratch, fixed, table->column_count);
    MS_ALLOC(task, &scratch, values, table->column_count);
    MS_ALLOC(task, &scratch, y, count);
    for (size_t k = 0; k < test->expr_count; k++) {
        ms_expr_mark_columns(test->exprs[k], used);
        mark_fixed_columns(test->exprs[k], fixed);
    }
    ms_table synthetic = {.row_count = count, .column_count = table->column_count};
    MS_NEED(task, synthetic.columns = ms_arena_copy(&scratch, table->columns, table->column_count,
                                                    sizeof *synthetic.columns));
    ms_random random = ms_random_stream(0, "origin", 0);
    for (size_t i = 0; i < count; i++)
        y[i] = 1 + ms_random_uniform(&random);
    for (size_t c = 0; c < table->column_count; c++) {
        if (used[c])
            MS_TRY(shuffle_column(task, &table->columns[c], rows, count, &random, &scratch,
                                  &values[c]));
        synthetic.columns[c].values = values[c];
        synthetic.columns[c].sparse = NULL;
    }
    const ms_data data = {.table = &synthetic,
                          .count = count,
                          .y = y,
                          .likelihood = ms_likelihood_of(ms_family_default(false))};
    size_t far_rank, near_rank;
    MS_TRY(test->rank(task, &data, test->state, &far_rank));

    /* The variables are moved to magnitudes from 1 to 3 in turn, to find which raises the rank. */
    for (*column = 0; *column < table->column_count; ++*column) {
        if (!used[*column] || fixed[*column])
            continue;
        ms_range range = ms_column_range(table, *column, rows);
        if (ms_range_remoteness(range) <= MIN_REMOTENESS)
            continue;
        for (double *at = values[*column]; at < values[*column] + count; at++)
            *at = copysign(1 + 2 * (*at - range.low) / (range.high - range.low), *at);
        MS_TRY(test->rank(task, &data, test->state, &near_rank));
        if (near_rank > far_rank)
            return MODSEL_OK;
    }
    *column = MS_NO_COLUMN;
    return MODSEL_OK;
}

ms_status ms_fit_fail_by_origin(ms_task *task, ms_arena *arena, ms_fit *fit, const char *symptom,
                                const ms_table *table, size_t column, ms_rows rows)
{
    MS_TEXT(text);
    ms_name_print(table->columns[column].name, MS_NOTATION_MODSEL, &text);
    MS_TRY(ms_text_finish(&text, task));
    const char *name = ms_text_string(&text);
    double origin = ms_range_origin(ms_column_range(table, column, rows));
    return ms_fit_fail(task, arena, fit,
                       "%s, since the values of %s are far from 0 for their spread; subtract an "
                       "origin, as in (%s %c %.16g)",
                       symptom, name, name, origin < 0 ? '+' : '-', fabs(origin));
}
