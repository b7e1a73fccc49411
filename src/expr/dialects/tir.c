/* TIR: transformation-interaction-rational regression. A line of its exprs.csv is
 * "FORMULA","[WEIGHTS]","NUMPY", with a rule of = between runs, and one of its front.csv is
 * [FITNESS] NUMPY. */
#include "expr/dialects/dialect.h"

#include <string.h>

static const ms_function functions[] = {{"Id", 1, ""}, {0}};

/* Whether only quotes and a separator lie between `at` and the list of weights. */
static bool at_weights(const char *at)
{
    size_t gap = strspn(at, "\",;\t");
    return gap > 0 && at[gap] == '[';
}

/* NumPy's np.sin(x[:,0]) becomes sin(x0). */
static char *formula_in_line(char *line)
{
    if (!line[strspn(line, "=")])
        return NULL;
    const char *at = line + (*line == '"');
    if (*at == '[' && strchr(at, ']'))
        at = strchr(at, ']') + 1;
    at += strspn(at, " ");
    char *out = line;
    while (*at && !at_weights(at)) {
        bool indexes = strncmp(at, "[:,", 3) == 0;
        const char *index = indexes ? at + 3 + strspn(at + 3, " ") : at;
        size_t digits = strspn(index, "0123456789");
        if (indexes && digits > 0 && index[digits] == ']') {
            out = (char *)memmove(out, index, digits) + digits;
            at = index + digits + 1;
        } else if (strncmp(at, "np.", 3) == 0 && at[3 + strcspn(at + 3, "() ")] == '(') {
            at += 3;
        } else {
            *out++ = *at++;
        }
    }
    *out = '\0';
    return line;
}

const ms_dialect ms_dialect_tir = {
    .name = "tir",
    .syntax = {.functions = functions, .any_case = true},
    .file = {.formula_in_line = formula_in_line},
    .variable_prefix = "x",
    .rational = true,
};
