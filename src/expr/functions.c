#include "expr/functions.h"

#include "base/spelling.h"
#include "expr/spellings.h"

#include <string.h>
#include <strings.h>

/* Whether modsel's language writes this operator as a call of its name. */
static bool is_function(ms_op op)
{
    return op > MS_OP_NEG && !(op >= MS_OP_ADD && op <= MS_OP_DIV) && !ms_op_compares(op) &&
           op != MS_OP_PAIR;
}

static bool name_matches(const ms_syntax *syntax, const char *name, const char *word)
{
    return (name[0] | 0x20) == (word[0] | 0x20) &&
           (syntax->any_case ? strcasecmp(name, word) : strcmp(name, word)) == 0;
}

static bool find_own(const ms_syntax *syntax, const char *name, ms_function *function)
{
    for (ms_op op = 0; op < MS_OP_COUNT; op++) {
        /* pi() is the constant even if a column is named pi. */
        if ((is_function(op) || op == MS_OP_PI) && name_matches(syntax, name, ms_op_name(op))) {
            *function = (ms_function){ms_op_name(op), ms_op_arity(op) + ms_op_takes_pair(op),
                                      ms_op_name(op)};
            return true;
        }
    }
    return false;
}

bool ms_function_find(const ms_syntax *syntax, const char *name, int count, ms_function *function)
{
    for (const ms_function *own = syntax->functions; own && own->name; own++) {
        if (name_matches(syntax, name, own->name)) {
            *function = *own;
            return true;
        }
    }
    /* Another tool may give these names other meanings, as Julia does to log(b, x). */
    if (syntax->functions && !syntax->logic)
        return find_own(syntax, name, function);
    const char *member = ms_without_library(name);
    if (member != name && strcmp(member, "sinc") == 0) {
        *function = (ms_function){"sinc", 1, "pi mul sinc"}; /* NumPy's and SciPy's is normalised */
        return true;
    }
    if (ms_function_advice(name))
        return false;
    bool found = find_own(syntax, member, function);
    for (const ms_function *other = ms_spellings; other->name; other++) {
        if (strcmp(member, other->name) == 0 && (!found || other->arity == count)) {
            *function = *other;
            found = true;
        }
    }
    return found;
}

static void list_if_near(const char *name, const char *known, size_t edits, ms_text *out)
{
    if (ms_edit_distance(name, known) == edits)
        ms_text_printf(out, "%s%s", *ms_text_string(out) ? " or " : "", known);
}

void ms_function_suggest(const char *name, ms_text *out)
{
    static const char *const synonyms[][2] = {
        {"lg", "log10"}, {"sqr", "square or sqrt"}, {"sgn", "sign"},         {"if", "ifelse"},
        {"fmin", "min"}, {"fmax", "max"},           {"lambert", "lambertw"}, {"bessel", "j0 or j1"},
    };
    const char *module_end = strrchr(name, '.'); /* np.exp */
    name = module_end ? module_end + 1 : name;
    for (size_t i = 0; i < MS_COUNT_OF(synonyms); i++)
        if (strcasecmp(name, synonyms[i][0]) == 0)
            ms_text_add(out, synonyms[i][1]);
    /* A short name is within an edit or two of too many functions. */
    const size_t letters_per_edit = 3, max_edits = strlen(name) / letters_per_edit;
    for (size_t edits = 0;
         edits <= max_edits && edits < MS_EDIT_DISTANCE_CAP && !*ms_text_string(out); edits++) {
        for (ms_op op = 0; op < MS_OP_COUNT; op++)
            if (is_function(op))
                list_if_near(name, ms_op_name(op), edits, out);
        if (*ms_text_string(out))
            return;
        for (const ms_function *other = ms_spellings; other->name; other++)
            if (other == ms_spellings || strcmp(other->name, other[-1].name) != 0)
                list_if_near(name, other->name, edits, out);
    }
}

const char *ms_function_advice(const char *name)
{
    static const char summary[] = "a formula sees one row at a time, so write the number itself";
    static const char *const advice[][2] = {
        {"cbind", "give the proportion as a column, and the trials with --weights"},
        {"math.remainder", "write a - b*round(a/b)"},
        {"np.min", summary},
        {"np.max", summary},
        {"numpy.min", summary},
        {"numpy.max", summary},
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
