#include "expr/expr.h"

#include <string.h>

static const char *const op_names[MS_OP_COUNT] = {
    [MS_OP_NUMBER] = "number",
    [MS_OP_PI] = "pi",
    [MS_OP_VARIABLE] = "variable",
    [MS_OP_PARAMETER] = "parameter",
    [MS_OP_NEG] = "neg",
    [MS_OP_EXP] = "exp",
    [MS_OP_LOG] = "log",
    [MS_OP_LOG10] = "log10",
    [MS_OP_LOG2] = "log2",
    [MS_OP_LOG1P] = "log1p",
    [MS_OP_EXPM1] = "expm1",
    [MS_OP_SQRT] = "sqrt",
    [MS_OP_CBRT] = "cbrt",
    [MS_OP_SQUARE] = "square",
    [MS_OP_CUBE] = "cube",
    [MS_OP_INV] = "inv",
    [MS_OP_ABS] = "abs",
    [MS_OP_SIGN] = "sign",
    [MS_OP_SIN] = "sin",
    [MS_OP_COS] = "cos",
    [MS_OP_TAN] = "tan",
    [MS_OP_ASIN] = "asin",
    [MS_OP_ACOS] = "acos",
    [MS_OP_ATAN] = "atan",
    [MS_OP_SINH] = "sinh",
    [MS_OP_COSH] = "cosh",
    [MS_OP_TANH] = "tanh",
    [MS_OP_ASINH] = "asinh",
    [MS_OP_ACOSH] = "acosh",
    [MS_OP_ATANH] = "atanh",
    [MS_OP_ERF] = "erf",
    [MS_OP_ERFC] = "erfc",
    [MS_OP_LOGISTIC] = "logistic",
    [MS_OP_RELU] = "relu",
    [MS_OP_LGAMMA] = "lgamma",
    [MS_OP_LAMBERTW] = "lambertw",
    [MS_OP_J0] = "j0",
    [MS_OP_J1] = "j1",
    [MS_OP_LOGABS] = "logabs",
    [MS_OP_SQRTABS] = "sqrtabs",
    [MS_OP_GPLEARN_LOG] = "gplearn_log",
    [MS_OP_GPLEARN_INV] = "gplearn_inv",
    [MS_OP_GOMEA_LOG] = "gomea_log",
    [MS_OP_GAMMA] = "gamma",
    [MS_OP_SINC] = "sinc",
    [MS_OP_ROUND] = "round",
    [MS_OP_FLOOR] = "floor",
    [MS_OP_CEIL] = "ceil",
    [MS_OP_ADD] = "add",
    [MS_OP_SUB] = "sub",
    [MS_OP_MUL] = "mul",
    [MS_OP_DIV] = "div",
    [MS_OP_POW] = "pow",
    [MS_OP_POWABS] = "powabs",
    [MS_OP_AQ] = "aq",
    [MS_OP_MIN] = "min",
    [MS_OP_MAX] = "max",
    [MS_OP_LESS] = "less",
    [MS_OP_LESS_EQUAL] = "less_equal",
    [MS_OP_GREATER] = "greater",
    [MS_OP_GREATER_EQUAL] = "greater_equal",
    [MS_OP_EQUAL] = "equal",
    [MS_OP_NOT_EQUAL] = "not_equal",
    [MS_OP_GPLEARN_DIV] = "gplearn_div",
    [MS_OP_GOMEA_DIV] = "gomea_div",
    [MS_OP_MOD] = "mod",
    [MS_OP_COND] = "cond",
    [MS_OP_ATAN2] = "atan2",
    [MS_OP_PAIR] = "pair",
    [MS_OP_IFELSE] = "ifelse",
    [MS_OP_VOIGT] = "voigt",
};

const char *ms_op_name(ms_op op)
{
    return op_names[op];
}

ms_op ms_op_find(const char *name)
{
    ms_op op = 0;
    while (op < MS_OP_COUNT && (op_names[op][0] != name[0] || strcmp(op_names[op], name) != 0))
        op++;
    return op;
}

ms_expr ms_expr_subtree(ms_expr expr, size_t root)
{
    size_t first = root;
    for (int missing = ms_op_arity(expr.nodes[root].op); missing > 0;)
        missing += ms_op_arity(expr.nodes[--first].op) - 1;
    return (ms_expr){expr.nodes + first, root - first + 1};
}

static bool same_node(ms_node a, ms_node b)
{
    if (a.op != b.op)
        return false;
    if (a.op == MS_OP_NUMBER)
        return a.value == b.value;
    return (a.op != MS_OP_VARIABLE && a.op != MS_OP_PARAMETER) || a.index == b.index;
}

bool ms_expr_equal(ms_expr a, ms_expr b)
{
    if (a.count != b.count)
        return false;
    for (size_t i = 0; i < a.count; i++)
        if (!same_node(a.nodes[i], b.nodes[i]))
            return false;
    return true;
}

void ms_expr_mark_columns(ms_expr expr, bool *used)
{
    for (size_t i = 0; i < expr.count; i++)
        if (expr.nodes[i].op == MS_OP_VARIABLE)
            used[expr.nodes[i].index] = true;
}
