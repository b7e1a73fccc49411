/* Bingo. Its formulas are graphs, so a literal that is printed twice is one parameter. */
#include "expr/dialects/dialect.h"

static const ms_function functions[] = {{"log", 1, "logabs"}, {"sqrt", 1, "sqrtabs"}, {0}};

const ms_dialect ms_dialect_bingo = {
    .name = "bingo",
    .syntax = {.functions = functions, .juxtaposition = true, .bars = true},
    .variable_prefix = "X_",
    .shares_literals = true,
};
