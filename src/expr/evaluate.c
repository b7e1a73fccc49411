#include "expr/evaluate.h"

#include "expr/kernels/kernels.h"
#include "expr/tape.h"

#include <math.h>

ms_status ms_expr_differentiate(ms_task *task, ms_expr expr, const double *parameters,
                                size_t parameter_count, const ms_table *table, ms_rows rows,
                                double *values, double *jacobian, size_t stride)
{
    MS_SCRATCH(scratch);
    const ms_tape *tape;
    ms_evaluator *evaluator;
    MS_TRY(ms_tape_compile(task, expr, parameter_count, &scratch, &tape));
    MS_TRY(ms_evaluator_new_once(task, tape, table, rows, &scratch, &evaluator));
    ms_evaluator_run(evaluator, parameters, values, jacobian, stride);
    return MODSEL_OK;
}

ms_status ms_expr_evaluate(ms_task *task, ms_expr expr, const double *parameters,
                           const ms_table *table, ms_rows rows, double *values)
{
    return ms_expr_differentiate(task, expr, parameters, 0, table, rows, values, NULL, 0);
}

enum { MAX_NODES = 64 }; /* ample for a typed constant, and needs no allocation */

/* The portable kernels are used so that a constant has the same value on every processor. */
static double apply(ms_node node, double a, double b)
{
    if (ms_op_arity(node.op) == 0)
        return node.op == MS_OP_NUMBER ? node.value : M_PI;
    return node.op == MS_OP_POWABS ? pow(fabs(a), b)
                                   : ms_kernels_apply(&ms_kernels_portable, node.op, a, b);
}

double ms_expr_constant(ms_expr expr)
{
    if (expr.count == 0 || expr.count > MAX_NODES)
        return NAN;
    double stack[MAX_NODES + 1] = {0};
    size_t size = 0;
    for (size_t i = 0; i < expr.count; i++) {
        const ms_op op = expr.nodes[i].op;
        if (op == MS_OP_VARIABLE || op == MS_OP_PARAMETER)
            return NAN;
        if (op == MS_OP_PAIR)
            continue;
        size -= (size_t)ms_op_arity(op) + ms_op_takes_pair(op);
        double *top = &stack[size++];
        *top = ms_op_takes_pair(op) ? ms_apply_ternary(op, top[0], top[1], top[2])
                                    : apply(expr.nodes[i], top[0], top[1]);
    }
    return size == 1 ? stack[0] : NAN;
}

/* Whether an infinite result of these finite operands is too large a number, and not a pole. */
static bool is_overflow(ms_op op, double a, double b)
{
    if (op == MS_OP_DIV)
        return b != 0;
    if (op == MS_OP_GAMMA || op == MS_OP_LGAMMA)
        return a > 0;
    return a != 0 && op != MS_OP_ATANH && op != MS_OP_LOG1P;
}

ms_status ms_expr_find_overflow(ms_task *task, ms_expr expr, const double *parameters,
                                const ms_table *table, size_t row, ms_op *overflowed)
{
    MS_SCRATCH(scratch);
    double *values;
    ms_op *causes; /* of each value that is not finite */
    MS_ALLOC(task, &scratch, values, expr.count + 1);
    MS_ALLOC(task, &scratch, causes, expr.count + 1);
    size_t size = 0;
    for (const ms_node *at = expr.nodes; at < expr.nodes + expr.count; at++) {
        if (at->op == MS_OP_PAIR)
            continue;
        const size_t arity = (size_t)ms_op_arity(at->op) + ms_op_takes_pair(at->op);
        size -= arity;
        const double *operands = values + size;
        const double value =
            at->op == MS_OP_VARIABLE    ? ms_column_at(&table->columns[at->index], row)
            : at->op == MS_OP_PARAMETER ? parameters[at->index]
            : arity == 3 ? ms_apply_ternary(at->op, operands[0], operands[1], operands[2])
                         : apply(*at, operands[0], operands[1]);
        size_t source = at->op == MS_OP_IFELSE && operands[0] == 0 ? 2 : 0;
        while (source < arity && isfinite(operands[source]))
            source++;
        causes[size] = source < arity ? causes[size + source]
                       : arity > 0 && isinf(value) && is_overflow(at->op, operands[0], operands[1])
                           ? at->op
                           : MS_OP_COUNT;
        values[size++] = value;
    }
    *overflowed = isfinite(values[0]) ? MS_OP_COUNT : causes[0];
    return MODSEL_OK;
}
