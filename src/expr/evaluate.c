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
        return node.op == MS_OP_NUMBER ? node.value : node.op == MS_OP_PI ? M_PI : NAN;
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
        size -= (size_t)ms_op_arity(expr.nodes[i].op);
        stack[size] = apply(expr.nodes[i], stack[size], stack[size + 1]);
        if (isnan(stack[size++]))
            return NAN;
    }
    return stack[0];
}
