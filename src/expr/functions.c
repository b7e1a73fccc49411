#include "expr/functions.h"

#include "base/spelling.h"

#include <string.h>
#include <strings.h>

/* Whether modsel's language writes this operator as a call of its name. */
static bool is_function(ms_op op)
{
    return op > MS_OP_NEG && !(op >= MS_OP_ADD && op <= MS_OP_DIV) && !ms_op_compares(op);
}

static bool name_matches(const ms_syntax *syntax, const char *name, const char *word)
{
    return (name[0] | 0x20) == (word[0] | 0x20) &&
           (syntax->any_case ? strcasecmp(name, word) : strcmp(name, word)) == 0;
}

bool ms_function_find(const ms_syntax *syntax, const char *name, ms_function *function)
{
    for (const ms_function *own = syntax->functions; own && own->name; own++) {
        if (name_matches(syntax, name, own->name)) {
            *function = *own;
            return true;
        }
    }
    for (ms_op op = 0; op < MS_OP_COUNT; op++) {
        /* pi() is the constant even if a column is named pi. */
        if ((is_function(op) || op == MS_OP_PI) && name_matches(syntax, name, ms_op_name(op))) {
            *function = (ms_function){ms_op_name(op), ms_op_arity(op), ms_op_name(op)};
            return true;
        }
    }
    return false;
}

const char *ms_function_suggest(const char *name)
{
    static const char *const synonyms[][2] = {
        {"ln", "log"},         {"lg", "log10"},        {"arcsin", "asin"},
        {"arccos", "acos"},    {"arctan", "atan"},     {"sigmoid", "logistic"},
        {"expit", "logistic"}, {"plogis", "logistic"}, {"invlogit", "logistic"},
        {"power", "pow"},      {"sqr", "square"},      {"sgn", "sign"},
        {"pmin", "min"},       {"pmax", "max"},        {"minimum", "min"},
        {"maximum", "max"},    {"arcsinh", "asinh"},   {"arccosh", "acosh"},
        {"arctanh", "atanh"},  {"ceiling", "ceil"},
    };
    const char *module_end = strrchr(name, '.'); /* np.exp */
    name = module_end ? module_end + 1 : name;
    for (size_t i = 0; i < MS_COUNT_OF(synonyms); i++)
        if (strcasecmp(name, synonyms[i][0]) == 0)
            return synonyms[i][1];
    const size_t min_misspelt_length = 3; /* a shorter name is one edit from too many functions */
    for (size_t edits = 0; edits <= (strlen(name) >= min_misspelt_length); edits++)
        for (ms_op op = 0; op < MS_OP_COUNT; op++)
            if (is_function(op) && ms_edit_distance(name, ms_op_name(op)) == edits)
                return ms_op_name(op);
    return NULL;
}

const char *ms_function_advice(const char *name)
{
    static const char summary[] = "a formula sees one row at a time, so write the number itself";
    static const char *const advice[][2] = {
        {"cbind", "give the proportion as a column, and the trials with --weights"},
        {"ifelse", "a comparison gives 0 or 1, so write (x < t)*a + (x >= t)*b"},
        {"pnorm", "write erfc(-x/sqrt(2))/2"},
        {"mean", summary},
        {"median", summary},
        {"sd", summary},
    };
    for (size_t i = 0; i < MS_COUNT_OF(advice); i++)
        if (strcmp(name, advice[i][0]) == 0)
            return advice[i][1];
    bool is_self_start = strncmp(name, "SS", 2) == 0 && strlen(name) > 4; /* as R's SSlogis */
    return is_self_start ? "write the curve out, since no formula needs starts" : NULL;
}
