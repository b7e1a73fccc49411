/* Locates the parts of a statement in its text, without parsing them. */
#pragma once

#include "expr/lexer.h"
#include "language/kind.h"

typedef struct ms_span {
    size_t first;
    size_t last;
} ms_span;

typedef struct ms_outline {
    const char *text;          /* without the model's name; the spans count from here */
    const ms_model_kind *call; /* NULL for a plain model */
    char relation;             /* '=' or '~'; NUL where there is only a right side */
    ms_span left;              /* empty where the response is not named */
    ms_span right;             /* for `given` and `external`, their first argument */
    ms_span arguments;         /* from the comma after a call's first argument; else empty */
    bool has_with;
    ms_span with; /* the text after `with`, up to any `where` */
    bool has_where;
    ms_span where; /* the text after `where` */
} ms_outline;

ms_status ms_outline_read(ms_task *task, const ms_model_kind *kinds, const char *text,
                          ms_outline *outline);

/* Finds the text between a model's `with` and its `where` or end, and returns whether there is one.
 * The word opens a clause only after a complete operand; elsewhere it is an ordinary name. */
bool ms_find_with(const char *text, ms_span *clause);

/* Returns the model with these settings added to its `with` clause, or NULL when out of memory. */
const char *ms_model_with(const char *text, const char *settings, ms_arena *arena);

/* Returns the length of the name in "NAME: MODEL", or 0 if there is none. */
size_t ms_model_name_length(const char *text);

/* Returns the text after the model's name, if it has one. */
const char *ms_model_body(const char *text);

/* Returns the position of the quote that closes the one at `at`, or `at` itself if there is no
 * quote there or it is never closed. */
size_t ms_skip_quoted(const char *text, size_t at);

/* Replaces each typographic space outside quotes, such as a no-break space, by a plain one. Returns
 * `text` itself if it has none, and NULL when out of memory. */
const char *ms_with_plain_spaces(const char *text, ms_arena *arena);

/* Moves the lexer to the next token outside brackets that `ends`, or to the end of its text, and
 * returns what it passed. */
ms_span ms_span_until(ms_lexer *lexer, bool (*ends)(const ms_token *token));

/* Returns the span's text, unquoted if it is one quoted token, or NULL when out of memory. */
const char *ms_span_string(const char *text, ms_span span, ms_arena *arena);
