/* HeuristicLab's infix formatter. Powers and roots round their exponents. */
#include "expr/dialects/dialect.h"

static const ms_function functions[] = {
    {"pow", 2, "round pow"}, {"power", 2, "round pow"}, {"root", 2, "round inv pow"},
    {"sqr", 1, "square"},    {"cuberoot", 1, "cbrt"},   {0},
};

const ms_dialect ms_dialect_heuristiclab = {
    .name = "heuristiclab",
    .syntax = {.functions = functions,
               .power = &functions[0],
               .any_case = true,
               .signed_literals = true,
               .single_quotes = true},
    .prints_names = true,
};
