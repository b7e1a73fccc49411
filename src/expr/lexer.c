#include "expr/lexer.h"

#include "base/number.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum { SUPERSCRIPT_MINUS = 0x207B, ZERO_WIDTH_SPACE = 0x200B, BYTE_ORDER_MARK = 0xFEFF };
enum { MAX_SHOWN_TOKEN = 40 }; /* bytes, which keeps an error message short */

static const ms_syntax default_syntax = {0};

static bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(int c)
{
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_';
}

/* Returns the code point at `at`, 0 at the end, or -1 for invalid UTF-8. `*next` gets the start of
 * the following one. */
static int32_t read_character(const ms_lexer *lexer, size_t at, size_t *next)
{
    *next = at < lexer->last ? at + 1 : at;
    int32_t code = at < lexer->last ? (unsigned char)lexer->text[at] : 0;
    if (code < 0x80)
        return code;
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)lexer->text + at,
                                             (utf8proc_ssize_t)(lexer->last - at), &code);
    if (size < 1)
        return -1;
    *next = at + (size_t)size;
    return code;
}

static char byte_at(const ms_lexer *lexer, size_t at)
{
    return at < lexer->last ? lexer->text[at] : '\0';
}

static bool is_space(int32_t code)
{
    if (code < 0x80)
        return code == ' ' || (code >= '\t' && code <= '\r');
    utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_ZS || code == ZERO_WIDTH_SPACE || code == BYTE_ORDER_MARK;
}

size_t ms_space_length(const char *text, size_t at, size_t last)
{
    size_t next;
    int32_t code = read_character(&(ms_lexer){.text = text, .last = last}, at, &next);
    return is_space(code) ? next - at : 0;
}

static bool starts_name(int32_t code)
{
    if (code < 0x80)
        return is_letter(code);
    /* Superscript letters are excluded, so that an exponent does not become part of a name. */
    utf8proc_category_t category = utf8proc_category(code);
    return category == UTF8PROC_CATEGORY_LU || category == UTF8PROC_CATEGORY_LL ||
           category == UTF8PROC_CATEGORY_LT || category == UTF8PROC_CATEGORY_LO;
}

static bool continues_name(int32_t code)
{
    if (code < 0x80)
        return is_letter(code) || is_digit(code);
    utf8proc_category_t category = utf8proc_category(code);
    /* Subscript digits and letters belong to a name, but subscript signs do not. */
    bool subscript = code >= 0x2080 && code <= 0x209C && (code <= 0x2089 || code >= 0x2090);
    bool repeats_or_lengthens = code == 0x3005 || code == 0x30FC; /* within Japanese words */
    return starts_name(code) || subscript || repeats_or_lengthens ||
           category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
           category == UTF8PROC_CATEGORY_ND;
}

/* Dots belong to a name, as in R, but not at its end: MATLAB's x.^2 must not name `x.`. */
static size_t name_end(const ms_lexer *lexer, size_t at)
{
    size_t end = at;
    for (size_t next;; at = next) {
        int32_t code = read_character(lexer, at, &next);
        if (continues_name(code))
            end = next;
        else if (code != '.')
            return end;
        /* With no spaces between words, as in x0aqx1, a name ends with its digits. */
        if (lexer->syntax->infix_words && is_digit(code) && !is_digit(byte_at(lexer, next)))
            return end;
    }
}

/* Word processors substitute typographic dashes, dots and signs for the ASCII operators. */
static ms_op operator_of(int32_t code)
{
    static const struct {
        ms_op op;
        const uint_least32_t *signs;
    } operators[] = {
        {MS_OP_ADD, U"+"},           {MS_OP_SUB, U"-\u2010\u2011\u2013\u2212"},
        {MS_OP_MUL, U"*·×∗∙⋅"},      {MS_OP_DIV, U"/÷∕"},
        {MS_OP_POW, U"^"},           {MS_OP_LESS, U"<"},
        {MS_OP_GREATER, U">"},       {MS_OP_LESS_EQUAL, U"≤"},
        {MS_OP_GREATER_EQUAL, U"≥"}, {MS_OP_NOT_EQUAL, U"≠"},
    };
    for (size_t i = 0; i < MS_COUNT_OF(operators); i++)
        for (const uint_least32_t *sign = operators[i].signs; *sign; sign++)
            if ((int32_t)*sign == code)
                return operators[i].op;
    return MS_OP_COUNT;
}

static ms_op operator_of_pair(int32_t first, char second)
{
    if (first == '*' && second == '*')
        return MS_OP_POW;
    if (second != '=')
        return MS_OP_COUNT;
    return first == '<'   ? MS_OP_LESS_EQUAL
           : first == '>' ? MS_OP_GREATER_EQUAL
           : first == '=' ? MS_OP_EQUAL
           : first == '!' ? MS_OP_NOT_EQUAL
                          : MS_OP_COUNT;
}

/* Returns -1 for any other character. The superscripts 1, 2 and 3 are in Latin-1. */
static int superscript_digit(int32_t code)
{
    if (code == 0xB9 || code == 0xB2 || code == 0xB3)
        return code == 0xB9 ? 1 : code - 0xB0;
    return code == 0x2070 || (code >= 0x2074 && code <= 0x2079) ? code - 0x2070 : -1;
}

static void scan_superscript(const ms_lexer *lexer, ms_token *token)
{
    size_t next;
    bool negative = read_character(lexer, token->first, &next) == SUPERSCRIPT_MINUS;
    size_t at = negative ? next : token->first;
    for (int digit; (digit = superscript_digit(read_character(lexer, at, &next))) >= 0; at = next) {
        token->kind = MS_TOKEN_SUPERSCRIPT;
        token->value = 10 * token->value + (negative ? -digit : digit);
        token->last = next;
    }
}

/* Reads the exponent of a number such as 1e-3 that is written with a typographic minus. */
static void scan_typeset_exponent(const ms_lexer *lexer, ms_token *token)
{
    size_t digits;
    if (operator_of(read_character(lexer, token->last + 1, &digits)) != MS_OP_SUB)
        return;
    size_t end = digits;
    while (is_digit(byte_at(lexer, end)))
        end++;
    char plain[2 * MS_NUMBER_SIZE];
    if (end == digits || end - token->first >= sizeof plain)
        return;
    snprintf(plain, sizeof plain, "%.*se-%.*s", (int)(token->last - token->first),
             lexer->text + token->first, (int)(end - digits), lexer->text + digits);
    if (ms_number_parse(plain, &token->value)) {
        token->last = end;
        token->decimal = true;
    }
}

static void scan_number(const ms_lexer *lexer, ms_token *token)
{
    const char *first = lexer->text + token->first;
    const char *last = ms_number_scan(first, lexer->text + lexer->last, '.', &token->value);
    token->kind = MS_TOKEN_NUMBER;
    token->last = (size_t)(last - lexer->text);
    while (first < last && is_digit(*first))
        first++;
    token->decimal = first < last;
    if ((byte_at(lexer, token->last) | 0x20) == 'e')
        scan_typeset_exponent(lexer, token);
}

/* A quote is escaped by doubling it in a name, and by a backslash in a string. */
static size_t escape_length(const ms_lexer *lexer, int kind, char quote, size_t at)
{
    char escape = kind == MS_TOKEN_STRING ? '\\' : quote;
    return byte_at(lexer, at) == escape && byte_at(lexer, at + 1) == quote;
}

static void scan_quoted(const ms_lexer *lexer, ms_token *token)
{
    char quote = lexer->text[token->first];
    int kind =
        quote == '`' || lexer->syntax->single_quotes ? MS_TOKEN_QUOTED_NAME : MS_TOKEN_STRING;
    for (size_t at = token->first + 1; at < lexer->last; at++) {
        if (escape_length(lexer, kind, quote, at)) {
            at++;
        } else if (lexer->text[at] == quote) {
            token->kind = kind;
            token->last = at + 1;
            return;
        }
    }
    token->kind = MS_TOKEN_UNCLOSED;
    token->last = lexer->last;
}

static bool scan_infix_word(const ms_lexer *lexer, ms_token *token)
{
    int previous = lexer->previous_kind;
    if (previous != MS_TOKEN_NUMBER && previous != MS_TOKEN_NAME && previous != ')')
        return false;
    for (const ms_function *word = lexer->syntax->infix_words; word->name; word++) {
        size_t length = strlen(word->name);
        if (length <= lexer->last - token->first &&
            memcmp(lexer->text + token->first, word->name, length) == 0) {
            *token = (ms_token){MS_TOKEN_OPERATOR,     MS_OP_MUL, word, token->first,
                                token->first + length, 0,         false};
            return true;
        }
    }
    return false;
}

static void scan_symbol(const ms_lexer *lexer, int32_t code, ms_token *token)
{
    char following = byte_at(lexer, token->last);
    ms_op pair = operator_of_pair(code, following);
    token->op = pair != MS_OP_COUNT ? pair : operator_of(code);
    if (token->op != MS_OP_COUNT) {
        token->kind = MS_TOKEN_OPERATOR;
        token->last += pair != MS_OP_COUNT;
    } else if (code == ':' && following == '=') {
        token->kind = MS_TOKEN_DEFINE;
        token->last++;
    } else if (code == '`' || code == '"' || code == '\'') {
        scan_quoted(lexer, token);
    } else if (code > ' ' && code < 0x7F) {
        token->kind = code;
    } else {
        token->kind = MS_TOKEN_OTHER;
        scan_superscript(lexer, token);
    }
}

void ms_lexer_next(ms_lexer *lexer)
{
    ms_token *token = &lexer->token;
    lexer->previous_kind = token->kind;
    lexer->previous_last = token->last;
    size_t at = token->last;
    size_t next;
    int32_t code;
    while (is_space(code = read_character(lexer, at, &next)))
        at = next;
    *token = (ms_token){.kind = MS_TOKEN_END, .first = at, .last = next};
    if (at == lexer->last || (lexer->syntax->infix_words && scan_infix_word(lexer, token)))
        return;
    if (is_digit(code) || (code == '.' && is_digit(byte_at(lexer, next)))) {
        scan_number(lexer, token);
    } else if (starts_name(code)) {
        token->kind = MS_TOKEN_NAME;
        token->last = name_end(lexer, at);
    } else {
        scan_symbol(lexer, code, token);
    }
}

ms_lexer ms_lexer_start(ms_task *task, const ms_syntax *syntax, const char *text, size_t first,
                        size_t last)
{
    ms_lexer lexer = {.task = task,
                      .syntax = syntax ? syntax : &default_syntax,
                      .text = text,
                      .last = last,
                      .token = {.last = first}};
    ms_lexer_next(&lexer);
    return lexer;
}

bool ms_lexer_take(ms_lexer *lexer, int kind)
{
    if (lexer->token.kind != kind)
        return false;
    ms_lexer_next(lexer);
    return true;
}

bool ms_lexer_at_word(const ms_lexer *lexer, const char *word)
{
    size_t length = lexer->token.last - lexer->token.first;
    return lexer->token.kind == MS_TOKEN_NAME && length == strlen(word) &&
           memcmp(lexer->text + lexer->token.first, word, length) == 0;
}

bool ms_lexer_at_operator(const ms_lexer *lexer, ms_op op)
{
    return lexer->token.kind == MS_TOKEN_OPERATOR && lexer->token.op == op;
}

char *ms_lexer_string(const ms_lexer *lexer, ms_arena *arena)
{
    const ms_token *token = &lexer->token;
    char *copy = ms_arena_string(arena, lexer->text + token->first, token->last - token->first);
    if (!copy || (token->kind != MS_TOKEN_STRING && token->kind != MS_TOKEN_QUOTED_NAME))
        return copy;
    size_t length = 0;
    for (size_t at = token->first + 1; at + 1 < token->last; at++) {
        at += escape_length(lexer, token->kind, lexer->text[token->first], at);
        copy[length++] = lexer->text[at];
    }
    copy[length] = '\0';
    return copy;
}

static const char *hint_for(const ms_lexer *lexer)
{
    size_t next;
    int32_t code = read_character(lexer, lexer->token.first, &next);
    if (code >= (int32_t)U'‘' && code <= (int32_t)U'‟')
        return "; that is a typographic quote: put a column's name in back-ticks (`), and a "
               "command in plain quotes (\")";
    switch (code) {
    case '"':
    case '\'':
        if (lexer->previous_kind == MS_TOKEN_OPERATOR &&
            lexer->text[lexer->previous_last - 1] == '=')
            return "; text is compared only with a column, as in (state == \"treated\")";
        return "; a column's name goes in back-ticks (`)";
    case '[':
    case '{':
        return "; formulas group with round parentheses only";
    case '|':
        return "; write abs(x) for a magnitude, or end a formula in `with random=g` for a random "
               "effect";
    case '%':
        return "; write mod(a, b) for a remainder";
    case U'√':
        return "; write sqrt(x)";
    case 0x2014: /* an em dash */
        return "; write - for minus";
    case ',':
        return lexer->previous_kind == MS_TOKEN_NUMBER && is_digit(byte_at(lexer, next))
                   ? "; write numbers with a decimal point, as in 1.5"
                   : "";
    default:
        return "";
    }
}

ms_status ms_lexer_unexpected(const ms_lexer *lexer, const char *expected)
{
    const ms_token *token = &lexer->token;
    if (token->kind == MS_TOKEN_END)
        return ms_fail_at(lexer->task, lexer->text, token->first, "expected %s here", expected);
    if (token->kind == MS_TOKEN_UNCLOSED)
        return ms_fail_at(lexer->task, lexer->text, token->first, "this %c is never closed",
                          lexer->text[token->first]);
    size_t length = token->last - token->first;
    return ms_fail_at(lexer->task, lexer->text, token->first, "expected %s, not '%.*s'%s", expected,
                      (int)(length < MAX_SHOWN_TOKEN ? length : MAX_SHOWN_TOKEN),
                      lexer->text + token->first, hint_for(lexer));
}

ms_status ms_lexer_expect(ms_lexer *lexer, int kind, const char *expected)
{
    return ms_lexer_take(lexer, kind) ? MODSEL_OK : ms_lexer_unexpected(lexer, expected);
}

bool ms_is_plain_name(const char *text)
{
    ms_lexer lexer = ms_lexer_start(NULL, NULL, text, 0, strlen(text));
    return lexer.token.kind == MS_TOKEN_NAME && lexer.token.first == 0 &&
           lexer.token.last == lexer.last && !ms_lexer_at_word(&lexer, "where");
}
