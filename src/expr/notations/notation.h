/* A way of writing trees down. One walk, in expr/print.c, serves them all. */
#pragma once

#include "expr/print.h"

/* How tightly a piece of text holds together, from the loosest. */
typedef enum ms_binding {
    MS_BINDS_SUM = 1,
    MS_BINDS_PRODUCT,
    MS_BINDS_SIGN,
    MS_BINDS_POWER,
    MS_BINDS_ATOM
} ms_binding;

/* In a pattern, $1 and $2 are the operands as they are. $a and $b are the same, in parentheses
 * unless they bind at least as tightly as `first` and `second`. $f is the operator's name. */
typedef struct ms_op_form {
    const char *pattern;
    ms_binding binds;
    ms_binding first;
    ms_binding second;
} ms_op_form;

typedef struct ms_notation_rules {
    const ms_op_form *forms; /* by operator; those with no pattern use the next two */
    const char *unary_call;
    const char *binary_call;
    /* For forms that write an operand twice: patterns that write it once, used where such forms
     * nest, since the text would double at each level. May be NULL. */
    const char *const *nested_patterns;
    const char *open;
    const char *close;
    /* Typeset: a sign after another operator is put in parentheses, and 1e-5 is a product. */
    bool typeset;
    void (*name)(const char *name, ms_text *out);
    /* `digits` is as printf's %g writes it. */
    void (*number)(const char *digits, ms_text *out);
} ms_notation_rules;

extern const ms_notation_rules ms_notation_modsel, ms_notation_python, ms_notation_c,
    ms_notation_latex, ms_notation_mathml;

#define MS_FORM_ATOM(pattern)                                                                      \
    {                                                                                              \
        pattern, MS_BINDS_ATOM, MS_BINDS_SIGN, MS_BINDS_SIGN                                       \
    }
#define MS_FORM_SUM(pattern)                                                                       \
    {                                                                                              \
        pattern, MS_BINDS_SUM, MS_BINDS_SUM, MS_BINDS_PRODUCT                                      \
    }
#define MS_FORM_PRODUCT(pattern)                                                                   \
    {                                                                                              \
        pattern, MS_BINDS_PRODUCT, MS_BINDS_PRODUCT, MS_BINDS_SIGN                                 \
    }
#define MS_FORM_SIGN(pattern)                                                                      \
    {                                                                                              \
        pattern, MS_BINDS_SIGN, MS_BINDS_POWER, 0                                                  \
    }
#define MS_FORM_POWER(pattern)                                                                     \
    {                                                                                              \
        pattern, MS_BINDS_POWER, MS_BINDS_ATOM, MS_BINDS_POWER                                     \
    }
