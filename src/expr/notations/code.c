/* Prints expressions as Python (with NumPy) or C code that gives the same values as modsel. */
#include "expr/notations/notation.h"

#include <string.h>
#include <utf8proc.h>

#define ARITHMETIC                                                                                 \
    [MS_OP_NEG] = MS_FORM_SIGN("-$a"), [MS_OP_ADD] = MS_FORM_SUM("$a + $b"),                       \
    [MS_OP_SUB] = MS_FORM_SUM("$a - $b"), [MS_OP_MUL] = MS_FORM_PRODUCT("$a*$b"),                  \
    [MS_OP_DIV] = MS_FORM_PRODUCT("$a/$b"), [MS_OP_INV] = MS_FORM_ATOM("(1.0/$a)")

#define SCIPY(call) MS_FORM_ATOM("__import__('scipy.special').special." call)

static const ms_op_form python_forms[MS_OP_COUNT] = {
    ARITHMETIC,
    [MS_OP_PI] = MS_FORM_ATOM("np.pi"),
    [MS_OP_CUBE] = MS_FORM_POWER("$a**3.0"),
    [MS_OP_ASIN] = MS_FORM_ATOM("np.arcsin($1)"),
    [MS_OP_ACOS] = MS_FORM_ATOM("np.arccos($1)"),
    [MS_OP_ATAN] = MS_FORM_ATOM("np.arctan($1)"),
    [MS_OP_ASINH] = MS_FORM_ATOM("np.arcsinh($1)"),
    [MS_OP_ACOSH] = MS_FORM_ATOM("np.arccosh($1)"),
    [MS_OP_ATANH] = MS_FORM_ATOM("np.arctanh($1)"),
    /* NumPy lacks these, and the expression must need no other import. */
    [MS_OP_ERF] = MS_FORM_ATOM("np.vectorize(__import__('math').erf)($1)"),
    [MS_OP_ERFC] = MS_FORM_ATOM("np.vectorize(__import__('math').erfc)($1)"),
    [MS_OP_GAMMA] = MS_FORM_ATOM("np.vectorize(__import__('math').gamma)($1)"),
    [MS_OP_LGAMMA] = SCIPY("gammaln($1)"),
    [MS_OP_LAMBERTW] = SCIPY("lambertw($1).real"),
    [MS_OP_J0] = SCIPY("j0($1)"),
    [MS_OP_J1] = SCIPY("j1($1)"),
    [MS_OP_VOIGT] = SCIPY("voigt_profile($1, np.abs($2), np.abs($3))"),
    [MS_OP_ATAN2] = MS_FORM_ATOM("np.arctan2($1, $2)"),
    [MS_OP_IFELSE] = MS_FORM_ATOM("np.where($1, $2, $3)"),
    [MS_OP_SINC] = MS_FORM_ATOM("np.sinc(($1)/np.pi)"),
    [MS_OP_LOGISTIC] = {"(1.0/(1.0 + np.exp(-$a)))", MS_PREC_ATOM, MS_PREC_POWER, 0},
    [MS_OP_RELU] = MS_FORM_ATOM("np.maximum($1, 0.0)"),
    [MS_OP_LOGABS] = MS_FORM_ATOM("np.log(np.abs($1))"),
    [MS_OP_SQRTABS] = MS_FORM_ATOM("np.sqrt(np.abs($1))"),
    /* A lambda names an operand that is needed twice, so that nesting does not double the text. */
    [MS_OP_GPLEARN_LOG] =
        MS_FORM_ATOM("(lambda a: np.log(np.where(a > 0.001, a, 1.0)))(np.abs($1))"),
    [MS_OP_GPLEARN_INV] =
        MS_FORM_ATOM("(lambda a: 1.0/np.where(np.abs(a) > 0.001, a, np.inf))($1)"),
    [MS_OP_GOMEA_LOG] = MS_FORM_ATOM("np.nan_to_num(np.log(np.abs($1)), posinf=0.0, neginf=0.0)"),
    [MS_OP_POW] = MS_FORM_POWER("$a**$b"),
    [MS_OP_POWABS] = MS_FORM_POWER("np.abs($1)**$b"),
    [MS_OP_AQ] = MS_FORM_PRODUCT("$a/np.hypot(1.0, $2)"),
    [MS_OP_MIN] = MS_FORM_ATOM("np.minimum($1, $2)"),
    [MS_OP_MAX] = MS_FORM_ATOM("np.maximum($1, $2)"),
    /* The sum of two arrays of truth values would be their `or`. */
    [MS_OP_LESS] = MS_FORM_ATOM("(1.0*($1 < $2))"),
    [MS_OP_LESS_EQUAL] = MS_FORM_ATOM("(1.0*($1 <= $2))"),
    [MS_OP_GREATER] = MS_FORM_ATOM("(1.0*($1 > $2))"),
    [MS_OP_GREATER_EQUAL] = MS_FORM_ATOM("(1.0*($1 >= $2))"),
    [MS_OP_EQUAL] = MS_FORM_ATOM("(1.0*($1 == $2))"),
    [MS_OP_NOT_EQUAL] = MS_FORM_ATOM("(1.0*($1 != $2))"),
    [MS_OP_GPLEARN_DIV] =
        MS_FORM_ATOM("(lambda a, b: np.where(np.abs(b) > 0.001, np.divide(a, b), 1.0))($1, $2)"),
    [MS_OP_GOMEA_DIV] =
        MS_FORM_ATOM("(lambda a, b: a/np.where(b < 0.0, b - 1e-6, b + 1e-6))($1, $2)"),
    [MS_OP_COND] = MS_FORM_ATOM("np.where($1 > 0.0, $2, 0.0)"),
};

static const ms_op_form c_forms[MS_OP_COUNT] = {
    ARITHMETIC,
    [MS_OP_PI] = MS_FORM_ATOM("3.141592653589793"), /* M_PI is not standard C */
    [MS_OP_SQUARE] = MS_FORM_ATOM("pow($1, 2.0)"),
    [MS_OP_CUBE] = MS_FORM_ATOM("pow($1, 3.0)"),
    [MS_OP_ABS] = MS_FORM_ATOM("fabs($1)"),
    [MS_OP_SIGN] = MS_FORM_ATOM("fmax(-1.0, fmin(1.0, ldexp($1, 1074)))"),
    [MS_OP_LOGISTIC] = {"(1.0/(1.0 + exp(-$a)))", MS_PREC_ATOM, MS_PREC_POWER, 0},
    [MS_OP_RELU] = MS_FORM_ATOM("fmax($1, 0.0)"),
    [MS_OP_LOGABS] = MS_FORM_ATOM("log(fabs($1))"),
    [MS_OP_SQRTABS] = MS_FORM_ATOM("sqrt(fabs($1))"),
    [MS_OP_GPLEARN_LOG] = MS_FORM_ATOM("(fabs($1) > 0.001 ? log(fabs($1)) : 0.0)"),
    [MS_OP_GPLEARN_INV] = MS_FORM_ATOM("(fabs($1) > 0.001 ? 1.0/$a : 0.0)"),
    [MS_OP_GOMEA_LOG] = MS_FORM_ATOM("(isfinite(log(fabs($1))) ? log(fabs($1)) : 0.0)"),
    [MS_OP_GAMMA] = MS_FORM_ATOM("tgamma($1)"),
    [MS_OP_SINC] = MS_FORM_ATOM("($1 == 0.0 ? 1.0 : sin($1)/$a)"),
    [MS_OP_ROUND] = MS_FORM_ATOM("nearbyint($1)"),
    [MS_OP_POWABS] = MS_FORM_ATOM("pow(fabs($1), $2)"),
    [MS_OP_AQ] = MS_FORM_PRODUCT("$a/hypot(1.0, $2)"),
    [MS_OP_MIN] = MS_FORM_ATOM("fmin($1, $2)"),
    [MS_OP_MAX] = MS_FORM_ATOM("fmax($1, $2)"),
    [MS_OP_LESS] = MS_FORM_ATOM("($1 < $2 ? 1.0 : 0.0)"),
    [MS_OP_LESS_EQUAL] = MS_FORM_ATOM("($1 <= $2 ? 1.0 : 0.0)"),
    [MS_OP_GREATER] = MS_FORM_ATOM("($1 > $2 ? 1.0 : 0.0)"),
    [MS_OP_GREATER_EQUAL] = MS_FORM_ATOM("($1 >= $2 ? 1.0 : 0.0)"),
    [MS_OP_EQUAL] = MS_FORM_ATOM("($1 == $2 ? 1.0 : 0.0)"),
    [MS_OP_NOT_EQUAL] = MS_FORM_ATOM("($1 != $2 ? 1.0 : 0.0)"),
    [MS_OP_GPLEARN_DIV] = MS_FORM_ATOM("(fabs($2) > 0.001 ? $a/$b : 1.0)"),
    /* Adding 0 turns -0 into 0, whose sign counts as 1. */
    [MS_OP_GOMEA_DIV] = MS_FORM_ATOM("($a/copysign(fabs($2) + 1e-6, $2 + 0.0))"),
    [MS_OP_MOD] = MS_FORM_ATOM("($a - $b*floor($a/$b))"),
    [MS_OP_COND] = MS_FORM_ATOM("($1 > 0.0 ? $2 : 0.0)"),
    [MS_OP_IFELSE] = MS_FORM_ATOM("($1 != 0.0 ? $2 : $3)"),
    /* The C library lacks these two, so they are named as in libcerf and GSL. */
    [MS_OP_VOIGT] = MS_FORM_ATOM("voigt($1, $2, $3)"),
    [MS_OP_LAMBERTW] = MS_FORM_ATOM("gsl_sf_lambert_W0($1)"),
};

/* Standard C cannot name a value within an expression, but GCC and Clang can. */
static const char *const c_nested_patterns[MS_OP_COUNT] = {
    [MS_OP_GPLEARN_LOG] = "({ double a_ = fabs($1); a_ > 0.001 ? log(a_) : 0.0; })",
    [MS_OP_GPLEARN_INV] = "({ double a_ = $1; fabs(a_) > 0.001 ? 1.0/a_ : 0.0; })",
    [MS_OP_GOMEA_LOG] = "({ double a_ = log(fabs($1)); isfinite(a_) ? a_ : 0.0; })",
    [MS_OP_SINC] = "({ double a_ = $1; a_ == 0.0 ? 1.0 : sin(a_)/a_; })",
    [MS_OP_GPLEARN_DIV] = "({ double a_ = $1, b_ = $2; fabs(b_) > 0.001 ? a_/b_ : 1.0; })",
    [MS_OP_GOMEA_DIV] = "({ double a_ = $1, b_ = $2; a_/(b_ < 0.0 ? b_ - 1e-6 : b_ + 1e-6); })",
    [MS_OP_MOD] = "({ double a_ = $1, b_ = $2; a_ - b_*floor(a_/b_); })",
};

/* Identifiers must avoid keywords and the names that the forms above rely on. */
static const char python_reserved[] =
    " False None True and as assert async await break class continue def del elif else except "
    "finally for from global if import in is lambda nonlocal not np or pass raise return try while "
    "with yield __import__ ";
static const char c_reserved[] =
    " auto bool break case char const continue default do double else enum extern false float for "
    "goto if inline int long register restrict return short signed sizeof static struct switch "
    "true typedef union unsigned void volatile while INFINITY NAN acos acosh asin asinh atan "
    "atanh cbrt ceil copysign cos cosh erf erfc exp expm1 fabs floor fmax fmin hypot isfinite "
    "ldexp log log10 log1p log2 nearbyint pow sin sinh sqrt tan tanh tgamma a_ b_ "
    "atan2 gsl_sf_lambert_W0 j0 j1 lgamma voigt ";

static bool is_listed(const char *words, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = words; length > 0 && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

/* Letters and digits stay, and any other character becomes `_`. */
static void write_identifier(const char *name, const char *reserved, ms_text *out)
{
    if (!*name || (*name >= '0' && *name <= '9'))
        ms_text_char(out, '_');
    for (const char *at = name; *at;) {
        utf8proc_int32_t code;
        utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)at, -1, &code);
        utf8proc_category_t category = size > 0 ? utf8proc_category(code) : UTF8PROC_CATEGORY_CN;
        if ((category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO) ||
            (*at >= '0' && *at <= '9'))
            ms_text_append(out, at, (size_t)size);
        else
            ms_text_char(out, '_');
        at += size > 0 ? size : 1;
    }
    if (!strchr(name, ' ') && is_listed(reserved, name))
        ms_text_char(out, '_');
}

/* Literals are floating-point, or C would divide integers and NumPy refuse a negative power. */
static void write_literal(const char *digits, const char *infinity, const char *nan, ms_text *out)
{
    if (strchr(digits, 'n')) {
        ms_text_printf(out, "%s%s", *digits == '-' ? "-" : "",
                       strchr(digits, 'i') ? infinity : nan);
        return;
    }
    ms_text_add(out, digits);
    if (!strpbrk(digits, ".e"))
        ms_text_add(out, ".0");
}

static void write_python_name(const char *name, ms_text *out)
{
    write_identifier(name, python_reserved, out);
}

static void write_python_number(const char *digits, ms_text *out)
{
    write_literal(digits, "np.inf", "np.nan", out);
}

static void write_c_name(const char *name, ms_text *out)
{
    write_identifier(name, c_reserved, out);
}

static void write_c_number(const char *digits, ms_text *out)
{
    write_literal(digits, "INFINITY", "NAN", out);
}

const ms_notation_rules ms_notation_python = {
    .forms = python_forms,
    .unary_call = "np.$f($1)",
    .binary_call = "np.$f($1, $2)",
    .open = "(",
    .close = ")",
    .name = write_python_name,
    .number = write_python_number,
};

const ms_notation_rules ms_notation_c = {
    .forms = c_forms,
    .unary_call = "$f($1)",
    .binary_call = "$f($1, $2)",
    .nested_patterns = c_nested_patterns,
    .open = "(",
    .close = ")",
    .name = write_c_name,
    .number = write_c_number,
};
