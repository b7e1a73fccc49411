/* SymPy, through which many tools export. */
#include "expr/dialects/dialect.h"

static const ms_function functions[] = {
    {"Abs", 1, "abs"},
    {"Min", 2, "min"},
    {"Max", 2, "max"},
    {"ceiling", 1, "ceil"},
    {"Mod", 2, "mod"},
    {"Heaviside", 1, "sign 1 add 2 div"},
    {"factorial", 1, "1 add gamma"},
    {"cot", 1, "tan inv"},
    {"sec", 1, "cos inv"},
    {"csc", 1, "sin inv"},
    {"coth", 1, "tanh inv"},
    {"sech", 1, "cosh inv"},
    {"csch", 1, "sinh inv"},
    {"acot", 1, "inv atan"},
    {"asec", 1, "inv acos"},
    {"acsc", 1, "inv asin"},
    {"acoth", 1, "inv atanh"},
    {"asech", 1, "inv acosh"},
    {"acsch", 1, "inv asinh"},
    /* Printed where SymPy was not told that its symbols are real. */
    {"re", 1, ""},
    {"im", 1, "0 mul"},
    {0},
};

const ms_dialect ms_dialect_sympy = {
    .name = "sympy",
    .syntax = {.functions = functions},
    .variable_prefix = "x",
    .prints_names = true,
    .free_names = true,
};
