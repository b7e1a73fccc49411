#include "expr/spellings.h"

#include <string.h>

const ms_function ms_spellings[] = {
    {"arcsin", 1, "asin"},
    {"arccos", 1, "acos"},
    {"arctan", 1, "atan"},
    {"arcsinh", 1, "asinh"},
    {"arccosh", 1, "acosh"},
    {"arctanh", 1, "atanh"},
    {"arctan2", 2, "atan2"},
    {"ln", 1, "log"},
    {"log", 2, "$1 log $2 log div"},
    {"logb", 2, "$1 log $2 log div"},
    {"exp2", 1, "2 log mul exp"},
    {"exp10", 1, "2 5 mul log mul exp"},
    {"power", 2, "pow"},
    {"float_power", 2, "pow"},
    {"absolute", 1, "abs"},
    {"fabs", 1, "abs"},
    {"negative", 1, "neg"},
    {"reciprocal", 1, "inv"},
    {"add", 2, "add"},
    {"subtract", 2, "sub"},
    {"multiply", 2, "mul"},
    {"divide", 2, "div"},
    {"true_divide", 2, "div"},
    {"floor_divide", 2, "div floor"},
    {"remainder", 2, "mod"},
    {"fmod", 2, "$1 sign $1 abs $2 abs mod mul"},
    {"minimum", 2, "min"},
    {"pmin", 2, "min"},
    {"maximum", 2, "max"},
    {"pmax", 2, "max"},
    {"clip", 3, "$1 $2 max $3 min"},
    {"hypot", 2, "$1 square $2 square add sqrt"},
    {"ceiling", 1, "ceil"},
    {"rint", 1, "round"},
    {"around", 1, "round"},
    {"trunc", 1, "$1 sign $1 abs floor mul"},
    {"fix", 1, "$1 sign $1 abs floor mul"},
    {"where", 3, "ifelse"},
    {"if_else", 3, "ifelse"},
    {"heaviside", 2, "$1 0 greater $1 0 equal $2 mul add"},
    {"less", 2, "less"},
    {"less_equal", 2, "less_equal"},
    {"greater", 2, "greater"},
    {"greater_equal", 2, "greater_equal"},
    {"equal", 2, "equal"},
    {"not_equal", 2, "not_equal"},
    {"logical_and", 2, "$1 0 not_equal $2 0 not_equal min"},
    {"logical_or", 2, "$1 0 not_equal $2 0 not_equal max"},
    {"logical_not", 1, "0 equal"},
    {"deg2rad", 1, "pi mul 4 5 mul 9 mul div"},
    {"radians", 1, "pi mul 4 5 mul 9 mul div"},
    {"rad2deg", 1, "4 5 mul 9 mul mul pi div"},
    {"degrees", 1, "4 5 mul 9 mul mul pi div"},
    {"sinpi", 1, "pi mul sin"},
    {"cospi", 1, "pi mul cos"},
    {"tanpi", 1, "pi mul tan"},
    {"expit", 1, "logistic"},
    {"sigmoid", 1, "logistic"},
    {"invlogit", 1, "logistic"},
    {"plogis", 1, "logistic"},
    {"plogis", 2, "sub logistic"},
    {"plogis", 3, "$1 $2 sub $3 div logistic"},
    {"logit", 1, "$1 log $1 neg log1p sub"},
    {"qlogis", 1, "$1 log $1 neg log1p sub"},
    {"ndtr", 1, "neg 2 sqrt div erfc 2 div"},
    {"pnorm", 1, "neg 2 sqrt div erfc 2 div"},
    {"pnorm", 2, "sub neg 2 sqrt div erfc 2 div"},
    {"pnorm", 3, "$1 $2 sub $3 div neg 2 sqrt div erfc 2 div"},
    {"dnorm", 1, "square 2 div neg exp 2 pi mul sqrt div"},
    {"dnorm", 2, "sub square 2 div neg exp 2 pi mul sqrt div"},
    {"dnorm", 3, "$1 $2 sub $3 div square 2 div neg exp 2 pi mul sqrt div $3 abs div"},
    {"gammaln", 1, "lgamma"},
    {"factorial", 1, "1 add gamma"},
    {"lfactorial", 1, "1 add lgamma"},
    {"betaln", 2, "$1 lgamma $2 lgamma add $1 $2 add lgamma sub"},
    {"lbeta", 2, "$1 lgamma $2 lgamma add $1 $2 add lgamma sub"},
    {"voigt_profile", 3, "voigt"},
    {"lambertW", 1, "lambertw"},
    {"lambertW0", 1, "lambertw"},
    /* The parser replaces j0 by the function of the order given. */
    {"besselJ", 2, "$1 j0"},
    {"jv", 2, "$2 j0"},
    {"jn", 2, "$2 j0"},
    {0},
};

const char *ms_without_library(const char *name)
{
    static const char *const libraries[] = {"np.",         "numpy.",  "math.", "scipy.special.",
                                            "sp.special.", "special."};
    for (size_t i = 0; i < MS_COUNT_OF(libraries); i++)
        if (strncmp(name, libraries[i], strlen(libraries[i])) == 0)
            return name + strlen(libraries[i]);
    return name;
}

const char *ms_argument_names(const char *function)
{
    static const char *const names[][2] = {
        {"log", "x base"},
        {"logb", "x base"},
        {"pnorm", "q mean sd"},
        {"dnorm", "x mean sd"},
        {"plogis", "q location scale"},
        {"besselJ", "x nu"},
        {"ifelse", "test yes no"},
        {"voigt", "x sigma gamma"},
        {"clip", "a a_min a_max"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(names); i++)
        if (strcmp(function, names[i][0]) == 0)
            return names[i][1];
    return "";
}
