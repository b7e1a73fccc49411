/* Operon, which spells its protected functions out: log(abs(a)), a / (sqrt(1 + b ^ 2)). */
#include "expr/dialects/dialect.h"

static const ms_function functions[] = {{"fmin", 2, "min"}, {"fmax", 2, "max"}, {0}};

const ms_dialect ms_dialect_operon = {
    .name = "operon",
    .syntax = {.functions = functions},
    .variable_prefix = "X",
    .first_variable = 1,
    .prints_names = true,
};
