/* eggp. Some versions print t0, t1, ... and keep their values in a column of their own; others
 * print each value in full wherever its parameter is used. */
#include "expr/dialects/dialect.h"

static const ms_function functions[] = {
    {"Id", 1, ""},
    {"Recip", 1, "inv"},
    {"PowerAbs", 2, "powabs"},
    {0},
};

const ms_dialect ms_dialect_eggp = {
    .name = "eggp",
    .syntax = {.functions = functions, .any_case = true, .signed_literals = true},
    .file = {.separator = ',',
             .formula_heading = "Expression",
             .other_heading = "theta",
             .other_holds_values = true},
    .variable_prefix = "x",
    .prints_names = true,
    .parameter_prefix = "t",
    .shares_literals = true,
    .spells_out_operators = true,
};
