/* gplearn, whose every operator is a call. */
#include "expr/dialects/dialect.h"

static const ms_function functions[] = {
    {"add", 2, "add"},         {"sub", 2, "sub"},
    {"mul", 2, "mul"},         {"div", 2, "gplearn_div"},
    {"neg", 1, "neg"},         {"inv", 1, "gplearn_inv"},
    {"log", 1, "gplearn_log"}, {"sqrt", 1, "sqrtabs"},
    {"sig", 1, "logistic"},    {0},
};

const ms_dialect ms_dialect_gplearn = {
    .name = "gplearn",
    .syntax = {.functions = functions},
    .variable_prefix = "X",
    .prints_names = true,
};
