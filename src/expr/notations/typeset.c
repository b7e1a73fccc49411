/* Prints expressions as LaTeX (in maths mode, with no package needed) and as MathML Core. */
#include "expr/notations/notation.h"

#include <stdlib.h>
#include <string.h>

/* A fraction needs parentheses only as the base of a power. */
#define FRACTION(pattern) MS_FORM(pattern, POWER, ATOM, ATOM)

#define TEX_GROUP(inside) "\\left(" inside "\\right)"
#define TEX_BARS(inside) "\\left|" inside "\\right|"
#define TEX_CALL(word) MS_FORM_ATOM(word "\\!" TEX_GROUP("$1"))
#define TEX_COMPARISON(relation) MS_FORM_ATOM("\\left[$1 " relation " $2\\right]")

static const ms_op_form latex_forms[MS_OP_COUNT] = {
    [MS_OP_PI] = MS_FORM_ATOM("\\pi"),
    [MS_OP_NEG] = MS_FORM_SIGN("-$a"),
    [MS_OP_EXP] = TEX_CALL("\\exp"),
    [MS_OP_LOG] = TEX_CALL("\\ln"),
    [MS_OP_LOG10] = TEX_CALL("\\log_{10}"),
    [MS_OP_LOG2] = TEX_CALL("\\log_{2}"),
    [MS_OP_LOG1P] = MS_FORM_ATOM("\\ln\\!" TEX_GROUP("$1 + 1")),
    [MS_OP_EXPM1] = MS_FORM_SUM("\\exp\\!" TEX_GROUP("$1") " - 1"),
    [MS_OP_SQRT] = FRACTION("\\sqrt{$1}"),
    [MS_OP_CBRT] = FRACTION("\\sqrt[3]{$1}"),
    [MS_OP_SQUARE] = MS_FORM_POWER("{$a}^{2}"),
    [MS_OP_CUBE] = MS_FORM_POWER("{$a}^{3}"),
    [MS_OP_INV] = FRACTION("\\frac{1}{$1}"),
    [MS_OP_ABS] = MS_FORM_ATOM(TEX_BARS("$1")),
    [MS_OP_ASIN] = TEX_CALL("\\arcsin"),
    [MS_OP_ACOS] = TEX_CALL("\\arccos"),
    [MS_OP_ATAN] = TEX_CALL("\\arctan"),
    [MS_OP_LOGABS] = FRACTION("\\ln" TEX_BARS("$1")),
    [MS_OP_SQRTABS] = FRACTION("\\sqrt{" TEX_BARS("$1") "}"),
    [MS_OP_GPLEARN_LOG] = TEX_CALL("\\mathrm{gplearn\\_log}"),
    [MS_OP_GPLEARN_INV] = TEX_CALL("\\mathrm{gplearn\\_inv}"),
    [MS_OP_GOMEA_LOG] = TEX_CALL("\\mathrm{gomea\\_log}"),
    [MS_OP_GAMMA] = TEX_CALL("\\Gamma"),
    [MS_OP_LGAMMA] = FRACTION("\\ln" TEX_BARS("\\Gamma\\!" TEX_GROUP("$1"))),
    [MS_OP_LAMBERTW] = TEX_CALL("W_{0}"),
    [MS_OP_J0] = TEX_CALL("J_{0}"),
    [MS_OP_J1] = TEX_CALL("J_{1}"),
    [MS_OP_VOIGT] = MS_FORM_ATOM("\\mathrm{voigt}\\!" TEX_GROUP("$1; $2, $3")),
    [MS_OP_IFELSE] = MS_FORM_ATOM("\\left\\{\\begin{array}{ll}$2 & \\textrm{if } $1 \\\\ {$3} & "
                                  "\\textrm{otherwise}\\end{array}\\right."),
    [MS_OP_FLOOR] = MS_FORM_ATOM("\\left\\lfloor $1\\right\\rfloor "),
    [MS_OP_CEIL] = MS_FORM_ATOM("\\left\\lceil $1\\right\\rceil "),
    [MS_OP_ADD] = MS_FORM_SUM("$a + $b"),
    [MS_OP_SUB] = MS_FORM_SUM("$a - $b"),
    [MS_OP_MUL] = MS_FORM_PRODUCT("$a \\cdot $b"),
    [MS_OP_DIV] = FRACTION("\\frac{$1}{$2}"),
    [MS_OP_POW] = MS_FORM_POWER("{$a}^{$2}"),
    [MS_OP_POWABS] = MS_FORM_POWER(TEX_BARS("$1") "^{$2}"),
    [MS_OP_AQ] = FRACTION("\\frac{$1}{\\sqrt{1 + {$b}^{2}}}"),
    [MS_OP_LESS] = TEX_COMPARISON("<"),
    [MS_OP_LESS_EQUAL] = TEX_COMPARISON("\\leq"),
    [MS_OP_GREATER] = TEX_COMPARISON(">"),
    [MS_OP_GREATER_EQUAL] = TEX_COMPARISON("\\geq"),
    [MS_OP_EQUAL] = TEX_COMPARISON("="),
    [MS_OP_NOT_EQUAL] = TEX_COMPARISON("\\neq"),
    [MS_OP_GPLEARN_DIV] = MS_FORM_ATOM("\\mathrm{gplearn\\_div}\\!" TEX_GROUP("$1, $2")),
    [MS_OP_GOMEA_DIV] = MS_FORM_ATOM("\\mathrm{gomea\\_div}\\!" TEX_GROUP("$1, $2")),
};

#define ROW(inside) "<mrow>" inside "</mrow>"
#define SIGN(text) "<mo>" text "</mo>"
#define NUMBER(text) "<mn>" text "</mn>"
#define WORD(text) "<mi>" text "</mi>"
#define GROUP(inside) ROW(SIGN("(") inside SIGN(")"))
#define BARS(inside) ROW(SIGN("|") inside SIGN("|"))
#define APPLY(function, inside) function SIGN("&#x2061;") GROUP(inside)
#define RAISE(base, exponent) "<msup>" ROW(base) ROW(exponent) "</msup>"
#define OVER(top, bottom) "<mfrac>" ROW(top) ROW(bottom) "</mfrac>"
#define INDEXED(word, index) "<msub>" WORD(word) NUMBER(index) "</msub>"
#define LOG_TO(base) INDEXED("log", base)
#define CALL_OF_THREE                                                                              \
    MS_FORM_ATOM(APPLY(WORD("$f"), ROW("$1") SIGN(",") ROW("$2") SIGN(",") ROW("$3")))
#define MINUS SIGN("−")
#define COMPARISON(relation)                                                                       \
    MS_FORM_ATOM(ROW(SIGN("[") ROW("$1") SIGN(relation) ROW("$2") SIGN("]")))

static const ms_op_form mathml_forms[MS_OP_COUNT] = {
    [MS_OP_PI] = MS_FORM_ATOM(WORD("π")),
    [MS_OP_NEG] = MS_FORM_SIGN(ROW(MINUS "$a")),
    [MS_OP_LOG] = MS_FORM_ATOM(APPLY(WORD("ln"), "$1")),
    [MS_OP_LOG10] = MS_FORM_ATOM(APPLY(LOG_TO("10"), "$1")),
    [MS_OP_LOG2] = MS_FORM_ATOM(APPLY(LOG_TO("2"), "$1")),
    [MS_OP_LOG1P] = MS_FORM_ATOM(APPLY(WORD("ln"), "$1" SIGN("+") NUMBER("1"))),
    [MS_OP_EXPM1] = MS_FORM_SUM(APPLY(WORD("exp"), "$1") MINUS NUMBER("1")),
    [MS_OP_SQRT] = FRACTION("<msqrt>$1</msqrt>"),
    [MS_OP_CBRT] = FRACTION("<mroot>" ROW("$1") NUMBER("3") "</mroot>"),
    [MS_OP_SQUARE] = MS_FORM_POWER(RAISE("$a", NUMBER("2"))),
    [MS_OP_CUBE] = MS_FORM_POWER(RAISE("$a", NUMBER("3"))),
    [MS_OP_INV] = FRACTION(OVER(NUMBER("1"), "$1")),
    [MS_OP_ABS] = MS_FORM_ATOM(BARS("$1")),
    [MS_OP_LOGABS] = FRACTION(WORD("ln") SIGN("&#x2061;") BARS("$1")),
    [MS_OP_SQRTABS] = FRACTION("<msqrt>" BARS("$1") "</msqrt>"),
    [MS_OP_GAMMA] = MS_FORM_ATOM(APPLY("<mi mathvariant=\"normal\">Γ</mi>", "$1")),
    [MS_OP_LAMBERTW] = MS_FORM_ATOM(APPLY(INDEXED("W", "0"), "$1")),
    [MS_OP_J0] = MS_FORM_ATOM(APPLY(INDEXED("J", "0"), "$1")),
    [MS_OP_J1] = MS_FORM_ATOM(APPLY(INDEXED("J", "1"), "$1")),
    [MS_OP_VOIGT] = CALL_OF_THREE,
    [MS_OP_IFELSE] = CALL_OF_THREE,
    [MS_OP_ADD] = MS_FORM_SUM("$a" SIGN("+") "$b"),
    [MS_OP_SUB] = MS_FORM_SUM("$a" MINUS "$b"),
    [MS_OP_MUL] = MS_FORM_PRODUCT("$a" SIGN("⋅") "$b"),
    [MS_OP_DIV] = FRACTION(OVER("$1", "$2")),
    [MS_OP_POW] = MS_FORM_POWER(RAISE("$a", "$2")),
    [MS_OP_POWABS] = MS_FORM_POWER(RAISE(BARS("$1"), "$2")),
    [MS_OP_AQ] =
        FRACTION(OVER("$1", "<msqrt>" NUMBER("1") SIGN("+") RAISE("$b", NUMBER("2")) "</msqrt>")),
    [MS_OP_LESS] = COMPARISON("&lt;"),
    [MS_OP_LESS_EQUAL] = COMPARISON("≤"),
    [MS_OP_GREATER] = COMPARISON("&gt;"),
    [MS_OP_GREATER_EQUAL] = COMPARISON("≥"),
    [MS_OP_EQUAL] = COMPARISON("="),
    [MS_OP_NOT_EQUAL] = COMPARISON("≠"),
};

typedef struct greek_letter {
    const char *word;
    const char *letter;
} greek_letter;

/* These are the letters that LaTeX has commands for. A column named pi stays a word. */
static const greek_letter greek_letters[] = {
    {"alpha", "α"},   {"beta", "β"},  {"gamma", "γ"}, {"delta", "δ"}, {"epsilon", "ε"},
    {"zeta", "ζ"},    {"eta", "η"},   {"theta", "θ"}, {"iota", "ι"},  {"kappa", "κ"},
    {"lambda", "λ"},  {"mu", "μ"},    {"nu", "ν"},    {"xi", "ξ"},    {"rho", "ρ"},
    {"sigma", "σ"},   {"tau", "τ"},   {"phi", "φ"},   {"chi", "χ"},   {"psi", "ψ"},
    {"upsilon", "υ"}, {"omega", "ω"}, {"Gamma", "Γ"}, {"Delta", "Δ"}, {"Theta", "Θ"},
    {"Lambda", "Λ"},  {"Xi", "Ξ"},    {"Sigma", "Σ"}, {"Phi", "Φ"},   {"Psi", "Ψ"},
    {"Omega", "Ω"},
};

static const char digit_set[] = "0123456789";

/* A name that is one letter, perhaps with a subscript: b, b1, k_on, tau2. */
typedef struct symbol {
    const greek_letter *greek; /* NULL for the Latin letter that the name starts with */
    const char *subscript;
} symbol;

static bool is_latin(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static bool is_number(const char *text)
{
    return !text[strspn(text, digit_set)];
}

static const char *subscript_in(const char *rest)
{
    if (*rest != '_' || !rest[1])
        return is_number(rest) ? rest : NULL;
    for (const char *at = rest + 1; *at; at++)
        if (!is_latin(*at) && !strchr(digit_set, *at))
            return NULL;
    return rest + 1;
}

static bool read_symbol(const char *name, symbol *found)
{
    for (size_t i = 0; i < 2 * MS_COUNT_OF(greek_letters); i++) {
        const greek_letter *greek = &greek_letters[i / 2];
        const char *spelling = i % 2 ? greek->letter : greek->word;
        if (strncmp(name, spelling, strlen(spelling)) != 0)
            continue;
        *found = (symbol){greek, subscript_in(name + strlen(spelling))};
        if (found->subscript)
            return true;
    }
    *found = (symbol){NULL, is_latin(*name) ? subscript_in(name + 1) : NULL};
    return found->subscript;
}

static void write_latex_word(const char *name, ms_text *out)
{
    bool ascii = true;
    for (const char *at = name; *at; at++)
        ascii &= is_latin(*at) || strchr("0123456789_.", *at);
    ms_text_add(out, ascii ? "\\mathrm{" : "\\textrm{");
    static const char special[] = "\\^~<>|";
    static const char *const commands[] = {"backslash", "asciicircum", "asciitilde",
                                           "less",      "greater",     "bar"};
    for (const char *at = name; *at; at++) {
        if (strchr(special, *at))
            ms_text_printf(out, "\\text%s{}", commands[strchr(special, *at) - special]);
        else if (strchr("#$%&_{}", *at))
            ms_text_printf(out, "\\%c", *at);
        else
            ms_text_char(out, (unsigned char)*at < ' ' ? ' ' : *at);
    }
    ms_text_char(out, '}');
}

static void write_latex_name(const char *name, ms_text *out)
{
    symbol s;
    if (!read_symbol(name, &s)) {
        write_latex_word(name, out);
        return;
    }
    if (s.greek)
        ms_text_printf(out, "\\%s", s.greek->word);
    else
        ms_text_char(out, *name);
    if (*s.subscript)
        ms_text_printf(out, is_number(s.subscript) ? "_{%s}" : "_{\\mathrm{%s}}", s.subscript);
}

static void write_mathml_word(const char *name, ms_text *out)
{
    ms_text_add(out, "<mi>");
    for (const char *at = name; *at; at++) {
        if (strchr("<>&\"'", *at))
            ms_text_printf(out, "&#%d;", *at);
        else
            ms_text_char(out, (unsigned char)*at < ' ' ? ' ' : *at);
    }
    ms_text_add(out, "</mi>");
}

static void write_mathml_name(const char *name, ms_text *out)
{
    symbol s;
    if (!read_symbol(name, &s)) {
        write_mathml_word(name, out);
        return;
    }
    const char latin[] = {*name, '\0'};
    ms_text_add(out, *s.subscript ? "<msub>" : "");
    write_mathml_word(s.greek ? s.greek->letter : latin, out);
    if (*s.subscript)
        ms_text_printf(out, is_number(s.subscript) ? NUMBER("%s") "</msub>" : WORD("%s") "</msub>",
                       s.subscript);
}

static void write_latex_number(const char *digits, ms_text *out)
{
    const char *exponent = strchr(digits, 'e');
    if (exponent)
        ms_text_printf(out, "%.*s \\times 10^{%ld}", (int)(exponent - digits), digits,
                       strtol(exponent + 1, NULL, 10));
    else if (strchr(digits, 'i'))
        ms_text_add(out, *digits == '-' ? "-\\infty" : "\\infty");
    else
        ms_text_add(out, digits);
}

static void write_signed(const char *digits, size_t length, ms_text *out)
{
    bool negative = *digits == '-';
    size_t skipped = negative || *digits == '+';
    while (digits[skipped] == '0' && skipped + 1 < length && digits[skipped + 1] != '.')
        skipped++;
    ms_text_printf(out, negative ? ROW(MINUS NUMBER("%.*s")) : NUMBER("%.*s"),
                   (int)(length - skipped), digits + skipped);
}

static void write_mathml_number(const char *digits, ms_text *out)
{
    size_t length = strcspn(digits, "e");
    write_signed(digits, length, out);
    if (!digits[length])
        return;
    ms_text_add(out, SIGN("×") "<msup>" NUMBER("10"));
    write_signed(digits + length + 1, strlen(digits + length + 1), out);
    ms_text_add(out, "</msup>");
}

const ms_notation_rules ms_notation_latex = {
    .forms = latex_forms,
    .unary_call = "\\mathrm{$f}\\!" TEX_GROUP("$1"),
    .binary_call = "\\mathrm{$f}\\!" TEX_GROUP("$1, $2"),
    .open = "\\left(",
    .close = "\\right)",
    .typeset = true,
    .name = write_latex_name,
    .number = write_latex_number,
};

const ms_notation_rules ms_notation_mathml = {
    .forms = mathml_forms,
    .unary_call = APPLY(WORD("$f"), "$1"),
    .binary_call = APPLY(WORD("$f"), ROW("$1") SIGN(",") ROW("$2")),
    .open = "<mrow>" SIGN("("),
    .close = SIGN(")") "</mrow>",
    .typeset = true,
    .name = write_mathml_name,
    .number = write_mathml_number,
};
