/* PySR, and SymbolicRegression.jl beneath it. They write the same file, but the first counts its
 * variables from x0 and the second from x1. */
#include "expr/dialects/dialect.h"

static const ms_function functions[] = {
    {"pow", 2, "powabs"}, /* early versions only; later ones use the table from entry 1 */
    {"plus", 2, "add"},
    {"sub", 2, "sub"},
    {"mult", 2, "mul"},
    {"div", 2, "div"},
    {"neg", 1, "neg"},
    {"log_abs", 1, "logabs"},
    {"log2_abs", 1, "abs log2"},
    {"log10_abs", 1, "abs log10"},
    {"sqrt_abs", 1, "sqrtabs"},
    {"sqrtm", 1, "sqrtabs"},
    {"pow_abs", 2, "powabs"},
    {"log1p_abs", 1, "abs log1p"},
    {"acosh_abs", 1, "abs 1 add acosh"},
    {"atanh_clip", 1, "1 add 2 mod 1 sub atanh"},
    /* These give NaN outside their domains, as the plain ones do here. */
    {"safe_log", 1, "log"},
    {"safe_log2", 1, "log2"},
    {"safe_log10", 1, "log10"},
    {"safe_log1p", 1, "log1p"},
    {"safe_sqrt", 1, "sqrt"},
    {"safe_asin", 1, "asin"},
    {"safe_acos", 1, "acos"},
    {"safe_acosh", 1, "acosh"},
    {"safe_atanh", 1, "atanh"},
    {"safe_pow", 2, "pow"},
    {"greater", 2, "greater"},
    {"greater_equal", 2, "greater_equal"},
    {"less", 2, "less"},
    {"less_equal", 2, "less_equal"},
    {"logical_or", 2, "max 0 greater"},
    {"logical_and", 2, "min 0 greater"},
    {"sinc", 1, "pi mul sinc"},
    {"fma", 3, "$1 $2 mul $3 add"},
    {"muladd", 3, "$1 $2 mul $3 add"},
    /* Julia tests the upper bound first, which matters where the bounds cross. */
    {"clamp", 3, "$1 $2 max $1 $3 less_equal mul $3 $1 $3 greater mul add"},
    {0},
};

#define SHARED_FIELDS                                                                              \
    .syntax = {.functions = functions + 1, .bare_comparisons = true, .signed_literals = true},     \
    .file = {.separator = ',',                                                                     \
             .formula_heading = "Equation",                                                        \
             .other_heading = "Complexity",                                                        \
             .early_functions = functions},                                                        \
    .variable_prefix = "x", .prints_names = true

const ms_dialect ms_dialect_pysr = {.name = "pysr", SHARED_FIELDS};
const ms_dialect ms_dialect_julia = {.name = "julia", .first_variable = 1, SHARED_FIELDS};
