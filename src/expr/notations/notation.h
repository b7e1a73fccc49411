/* Describes an output notation. The one printer in expr/print.c serves them all. */
#pragma once

#include "expr/print.h"

/* Operator precedence, from lowest to highest. */
typedef enum ms_precedence {
    MS_PREC_SUM = 1,
    MS_PREC_PRODUCT,
    MS_PREC_UNARY,
    MS_PREC_POWER,
    MS_PREC_ATOM
} ms_precedence;

/* In a pattern, $1 and $2 are the bare operands. $a and $b are the same, but in parentheses if
 * their precedence is below `first` and `second`. $f is the operator's name. A function of three
 * arguments has $1, $2 and $3. */
typedef struct ms_op_form {
    const char *pattern;
    ms_precedence precedence;
    ms_precedence first;
    ms_precedence second;
} ms_op_form;

typedef struct ms_notation_rules {
    const ms_op_form *forms; /* by operator; those with no pattern use the next two */
    const char *unary_call;
    const char *binary_call;
    /* A form that writes an operand twice would double the text at each level of nesting, so these
     * patterns, which write it once, are used there. The table may be NULL. */
    const char *const *nested_patterns;
    const char *open;
    const char *close;
    /* In typeset text, a sign after another operator gets parentheses, and 1e-5 is a product. */
    bool typeset;
    void (*name)(const char *name, ms_text *out);
    /* `digits` is as printf's %g writes it. */
    void (*number)(const char *digits, ms_text *out);
} ms_notation_rules;

extern const ms_notation_rules ms_notation_modsel, ms_notation_python, ms_notation_c,
    ms_notation_latex, ms_notation_mathml;

#define MS_FORM(pattern, result, a, b)                                                             \
    {                                                                                              \
        pattern, MS_PREC_##result, MS_PREC_##a, MS_PREC_##b                                        \
    }
#define MS_FORM_ATOM(pattern) MS_FORM(pattern, ATOM, UNARY, UNARY)
#define MS_FORM_SUM(pattern) MS_FORM(pattern, SUM, SUM, PRODUCT)
#define MS_FORM_PRODUCT(pattern) MS_FORM(pattern, PRODUCT, PRODUCT, UNARY)
#define MS_FORM_SIGN(pattern) MS_FORM(pattern, UNARY, POWER, POWER)
#define MS_FORM_POWER(pattern) MS_FORM(pattern, POWER, ATOM, POWER)
