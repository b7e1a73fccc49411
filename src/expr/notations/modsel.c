/* Prints expressions in modsel's own language. */
#include "expr/lexer.h"
#include "expr/notations/notation.h"

static const ms_op_form forms[MS_OP_COUNT] = {
    [MS_OP_PI] = MS_FORM_ATOM("pi"),
    [MS_OP_NEG] = MS_FORM_SIGN("-$a"),
    [MS_OP_ADD] = MS_FORM_SUM("$a + $b"),
    [MS_OP_SUB] = MS_FORM_SUM("$a - $b"),
    [MS_OP_MUL] = MS_FORM_PRODUCT("$a*$b"),
    [MS_OP_DIV] = MS_FORM_PRODUCT("$a/$b"),
    [MS_OP_POW] = MS_FORM_POWER("$a^$b"),
    [MS_OP_LESS] = MS_FORM_ATOM("($1 < $2)"),
    [MS_OP_LESS_EQUAL] = MS_FORM_ATOM("($1 <= $2)"),
    [MS_OP_GREATER] = MS_FORM_ATOM("($1 > $2)"),
    [MS_OP_GREATER_EQUAL] = MS_FORM_ATOM("($1 >= $2)"),
    [MS_OP_EQUAL] = MS_FORM_ATOM("($1 == $2)"),
    [MS_OP_NOT_EQUAL] = MS_FORM_ATOM("($1 != $2)"),
    [MS_OP_IFELSE] = MS_FORM_ATOM("ifelse($1, $2, $3)"),
    [MS_OP_VOIGT] = MS_FORM_ATOM("voigt($1, $2, $3)"),
};

static void write_name(const char *name, ms_text *out)
{
    if (ms_is_plain_name(name)) {
        ms_text_add(out, name);
        return;
    }
    ms_text_char(out, '`');
    for (; *name; name++) {
        if (*name == '`')
            ms_text_char(out, '`');
        ms_text_char(out, *name);
    }
    ms_text_char(out, '`');
}

static void write_number(const char *digits, ms_text *out)
{
    ms_text_add(out, digits);
}

const ms_notation_rules ms_notation_modsel = {
    .forms = forms,
    .unary_call = "$f($1)",
    .binary_call = "$f($1, $2)",
    .open = "(",
    .close = ")",
    .name = write_name,
    .number = write_number,
};
