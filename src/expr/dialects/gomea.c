/* GP-GOMEA, which prints no spaces: x0aq-2.0 is aq(x0, -2.0). */
#include "expr/dialects/dialect.h"

static const ms_function functions[] = {{"plog", 1, "gomea_log"}, {"sqrt", 1, "sqrtabs"}, {0}};

static const ms_function infix_words[] = {{"aq", 2, "aq"}, {"p/", 2, "gomea_div"}, {0}};

const ms_dialect ms_dialect_gomea = {
    .name = "gomea",
    .syntax = {.functions = functions, .infix_words = infix_words, .signed_literals = true},
    .variable_prefix = "x",
};
