/* ESR (Bartlett, Desmond & Ferreira 2023): a line of its final table, or a bare function. */
#include "expr/dialects/dialect.h"

static const ms_function functions[] = {
    {"Abs", 1, "abs"},        {"pow", 2, "powabs"},          {"pow_abs", 2, "powabs"},
    {"sqrt", 1, "sqrtabs"},   {"sqrt_abs", 1, "sqrtabs"},    {"log", 1, "logabs"},
    {"log_abs", 1, "logabs"}, {"log10_abs", 1, "abs log10"}, {0},
};

const ms_dialect ms_dialect_esr = {
    .name = "esr",
    .syntax = {.functions = functions},
    .file = {.separator = ';', .formula_field = 1, .values_field = 7},
    .lone_variable = "x",
    .parameter_prefix = "a",
};
