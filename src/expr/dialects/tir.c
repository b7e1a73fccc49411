/* TIR: transformation-interaction-rational regression. */
#include "expr/dialects/dialect.h"

static const ms_function functions[] = {
    {"Id", 1, ""},
    {0},
};

const ms_dialect ms_dialect_tir = {
    .name = "tir",
    .syntax = {.functions = functions, .any_case = true},
    .variable_prefix = "x",
};
