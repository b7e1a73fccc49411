#include "likelihood/transform_steps.h"

#include "expr/evaluate.h"

#include <math.h>

static ms_chain_step ratio(double a, double b, double c, double d)
{
    return c == 0 ? (ms_chain_step){MS_OP_DIV, a / d, b / d, 0, 1}
                  : (ms_chain_step){MS_OP_DIV, a, b, c, d};
}

static bool append(ms_step_chain *chain, ms_chain_step step)
{
    if (chain->count == MS_MAX_CHAIN_STEPS)
        return false;
    chain->steps[chain->count++] = step;
    return true;
}

/* Ratios compose as 2 by 2 matrices multiply. */
static bool then_ratio(ms_step_chain *chain, double a, double b, double c, double d)
{
    ms_chain_step step = ratio(a, b, c, d);
    if (chain->count > 0 && chain->steps[chain->count - 1].op == MS_OP_DIV) {
        ms_chain_step inner = chain->steps[--chain->count];
        step = ratio(a * inner.a + b * inner.c, a * inner.b + b * inner.d,
                     c * inner.a + d * inner.c, c * inner.b + d * inner.d);
    }
    double determinant = step.a * step.d - step.b * step.c;
    bool identity = step.c == 0 && step.a == 1 && step.b == 0;
    return isfinite(determinant) && determinant != 0 && (identity || append(chain, step));
}

static bool then_affine(ms_step_chain *chain, double scale, double shift)
{
    return then_ratio(chain, scale, shift, 0, 1);
}

static bool then_function(ms_step_chain *chain, ms_op op)
{
    return append(chain, (ms_chain_step){.op = op});
}

static bool then_power(ms_step_chain *chain, double exponent)
{
    if (exponent == -1)
        return then_ratio(chain, 0, 1, 1, 0);
    return exponent == 1 || (isfinite(exponent) && exponent != 0 &&
                             append(chain, (ms_chain_step){.op = MS_OP_POW, .a = exponent}));
}

/* The log of a power or a reciprocal is a multiple of a log, and so has a mean by smearing. */
static bool then_log(ms_step_chain *chain, double scale)
{
    ms_chain_step *inner = chain->count > 0 ? &chain->steps[chain->count - 1] : NULL;
    if (inner && inner->op == MS_OP_POW) {
        chain->count--;
        return then_log(chain, scale * inner->a);
    }
    if (inner && inner->op == MS_OP_DIV && inner->a == 0) {
        *inner = ratio(inner->c, inner->d, 0, inner->b);
        scale = -scale;
    }
    return then_function(chain, MS_OP_LOG) && then_affine(chain, scale, 0);
}

static bool then_unary(ms_step_chain *chain, ms_op op)
{
    switch (op) {
    case MS_OP_NEG:
        return then_affine(chain, -1, 0);
    case MS_OP_INV:
        return then_power(chain, -1);
    case MS_OP_SQRT:
        return then_power(chain, 0.5);
    case MS_OP_SQUARE:
        return then_power(chain, 2);
    case MS_OP_CUBE:
        return then_power(chain, 3);
    case MS_OP_LOG:
        return then_log(chain, 1);
    case MS_OP_LOG10:
        return then_log(chain, M_LOG10E);
    case MS_OP_LOG2:
        return then_log(chain, M_LOG2E);
    case MS_OP_EXP:
    case MS_OP_LOG1P:
    case MS_OP_EXPM1:
    case MS_OP_CBRT:
    case MS_OP_ASIN:
    case MS_OP_ACOS:
    case MS_OP_ATAN:
    case MS_OP_SINH:
    case MS_OP_TANH:
    case MS_OP_ASINH:
    case MS_OP_ATANH:
    case MS_OP_LOGISTIC:
        return then_function(chain, op);
    default:
        return false;
    }
}

static bool then_with_constant(ms_step_chain *chain, ms_op op, double constant, bool constant_first)
{
    switch (op) {
    case MS_OP_ADD:
        return then_affine(chain, 1, constant);
    case MS_OP_SUB:
        return constant_first ? then_affine(chain, -1, constant) : then_affine(chain, 1, -constant);
    case MS_OP_MUL:
        return then_affine(chain, constant, 0);
    case MS_OP_DIV:
        return constant_first ? then_ratio(chain, 0, constant, 1, 0)
                              : then_ratio(chain, 1, 0, 0, constant);
    case MS_OP_POW:
        return constant_first
                   ? then_affine(chain, log(constant), 0) && then_function(chain, MS_OP_EXP)
                   : then_power(chain, constant);
    default:
        return false;
    }
}

static bool affine_of(ms_expr expr, ms_chain_step *step)
{
    ms_step_chain chain;
    if (!ms_step_chain_of(expr, &chain) || chain.count > 1)
        return false;
    *step = chain.count > 0 ? chain.steps[0] : ratio(1, 0, 0, 1);
    return ms_step_is_affine(*step);
}

/* The response may appear twice in odds, y/(1 - y), and in log(y) - log(1 - y). */
static bool chain_of_odds(ms_op op, ms_expr first, ms_expr second, ms_step_chain *chain)
{
    bool logs = op == MS_OP_SUB && ms_expr_root(first).op == MS_OP_LOG &&
                ms_expr_root(second).op == MS_OP_LOG;
    if (logs) {
        first.count--;
        second.count--;
    }
    ms_chain_step top, bottom;
    return (logs || op == MS_OP_DIV) && affine_of(first, &top) && affine_of(second, &bottom) &&
           then_ratio(chain, top.a, top.b, bottom.a, bottom.b) && (!logs || then_log(chain, 1));
}

bool ms_step_chain_of(ms_expr expr, ms_step_chain *chain)
{
    chain->count = 0;
    if (expr.count == 0 || expr.count > MS_MAX_CHAIN_NODES)
        return false;
    ms_op op = ms_expr_root(expr).op;
    if (ms_op_arity(op) == 0)
        return op == MS_OP_VARIABLE;
    ms_expr last = ms_expr_last_operand(expr);
    if (ms_op_arity(op) == 1)
        return ms_step_chain_of(last, chain) && then_unary(chain, op);
    ms_expr first = ms_expr_first_operand(expr);
    double before = ms_expr_constant(first);
    double after = ms_expr_constant(last);
    if (!isnan(before))
        return ms_step_chain_of(last, chain) && then_with_constant(chain, op, before, true);
    if (!isnan(after))
        return ms_step_chain_of(first, chain) && then_with_constant(chain, op, after, false);
    return chain_of_odds(op, first, last, chain);
}
