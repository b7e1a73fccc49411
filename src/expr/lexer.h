/* Splits formulas, and the statements around them, into tokens. */
#pragma once

#include "expr/syntax.h"

typedef enum ms_token_kind {
    MS_TOKEN_END,
    MS_TOKEN_NUMBER, /* without a sign */
    MS_TOKEN_NAME,
    MS_TOKEN_QUOTED_NAME,
    MS_TOKEN_STRING,
    MS_TOKEN_OPERATOR,
    MS_TOKEN_SUPERSCRIPT, /* an integer in superscript digits */
    MS_TOKEN_DEFINE,      /* := */
    MS_TOKEN_UNCLOSED,    /* a quote that never ends */
    /* Any other character beyond printable ASCII. One such as '(' is its own kind. */
    MS_TOKEN_OTHER
} ms_token_kind;

typedef struct ms_token {
    int kind;
    ms_op op;                /* of an operator */
    const ms_function *word; /* of an operator that is an infix word */
    size_t first;
    size_t last;
    double value;
    bool decimal; /* a number written with a point or an exponent */
} ms_token;

/* Copying a lexer saves its position, for lookahead. */
typedef struct ms_lexer {
    ms_task *task;
    const ms_syntax *syntax;
    const char *text;
    size_t last;
    ms_token token;
    int previous_kind;
    size_t previous_last;
    bool takes_repeats; /* the caller of the parser writes out the copies of a repeat() */
} ms_lexer;

/* Starts at the first token of `text[first..last)`. A NULL `syntax` means modsel's own. */
ms_lexer ms_lexer_start(ms_task *task, const ms_syntax *syntax, const char *text, size_t first,
                        size_t last);

void ms_lexer_next(ms_lexer *lexer);

/* Consumes the token if it is of this kind. */
bool ms_lexer_take(ms_lexer *lexer, int kind);

bool ms_lexer_at_word(const ms_lexer *lexer, const char *word);
bool ms_lexer_at_operator(const ms_lexer *lexer, ms_op op);

/* Returns the token's text without its quotes, or NULL when out of memory. */
char *ms_lexer_string(const ms_lexer *lexer, ms_arena *arena);

/* Reports that the token is not the `expected` one, such as "a number". */
ms_status ms_lexer_unexpected(const ms_lexer *lexer, const char *expected);

/* Consumes a token of this kind, or fails. */
ms_status ms_lexer_expect(ms_lexer *lexer, int kind, const char *expected);

/* Whether the byte could belong to a name or a number. */
static inline bool ms_is_word_byte(char c)
{
    return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' ||
           c == '.' || (c & 0x80);
}

/* Returns the length in bytes of the Unicode space at `text[at]`, or 0 if there is none. */
size_t ms_space_length(const char *text, size_t at, size_t last);

/* Whether all of `text` is one name that needs no back-ticks. */
bool ms_is_plain_name(const char *text);

/* Reports a MODSEL_ERROR_MODEL that shows `text` with a caret under byte `position`. */
ms_status ms_fail_at(ms_task *task, const char *text, size_t position, const char *format, ...)
    MS_PRINTF(4);
/* Does the same for an exceeded limit. */
#define MS_FAIL_LIMIT_AT(...) (ms_fail_at(__VA_ARGS__), MODSEL_ERROR_LIMIT)
