/* Parses the named arguments of a call, and converts them to typed values. */
#include "base/spelling.h"
#include "language/reading.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum { MAX_ARGUMENTS = 32 }; /* more than any learner takes */

static bool ends_item(const ms_token *token)
{
    return token->kind == ',' || token->kind == ']' || token->kind == '=';
}

static ms_status read_item(const ms_parse_context *r, ms_lexer *lexer, ms_names *items)
{
    ms_span span = ms_span_until(lexer, ends_item);
    if (span.first == span.last)
        return ms_lexer_unexpected(lexer, "a value");
    const char *item = ms_span_string(lexer->text, span, r->arena);
    MS_NEED(r->task, item);
    MS_PUSH(r->task, r->arena, items, item);
    return MODSEL_OK;
}

static ms_status read_argument(const ms_parse_context *r, ms_lexer *lexer, ms_argument *argument)
{
    size_t position = lexer->token.first;
    MS_NEED(r->task, argument->name = ms_lexer_string(lexer, r->arena));
    if (!ms_lexer_take(lexer, MS_TOKEN_NAME) || !ms_lexer_take(lexer, '='))
        return ms_fail_at(r->task, lexer->text, position,
                          "an argument is written NAME=VALUE, and a list NAME=[A, B]");
    if (ms_argument_find(r->statement, argument->name))
        return ms_fail_at(r->task, lexer->text, position, "%s is given twice", argument->name);
    ms_names items = {0};
    argument->is_list = ms_lexer_take(lexer, '[');
    if (!argument->is_list || lexer->token.kind != ']') {
        do
            MS_TRY(read_item(r, lexer, &items));
        while (argument->is_list && ms_lexer_take(lexer, ','));
    }
    argument->count = items.count;
    argument->items = items.items;
    return argument->is_list ? ms_lexer_expect(lexer, ']', "a comma or ]") : MODSEL_OK;
}

ms_status ms_read_arguments(const ms_parse_context *r, const ms_outline *outline)
{
    ms_span span = outline->arguments;
    ms_lexer lexer = ms_lexer_start(r->task, NULL, outline->text, span.first, span.last);
    ms_argument *arguments;
    MS_ALLOC(r->task, r->arena, arguments, MAX_ARGUMENTS);
    r->statement->arguments = arguments;
    while (lexer.token.kind != MS_TOKEN_END) {
        if (r->statement->argument_count == MAX_ARGUMENTS)
            return ms_fail(r->task, MODSEL_ERROR_LIMIT, "a call may have at most %d arguments",
                           MAX_ARGUMENTS);
        MS_TRY(ms_lexer_expect(&lexer, ',', "a comma between arguments"));
        MS_TRY(read_argument(r, &lexer, &arguments[r->statement->argument_count]));
        r->statement->argument_count++;
    }
    return MODSEL_OK;
}

const ms_argument *ms_argument_find(const ms_statement *statement, const char *name)
{
    for (size_t i = 0; i < statement->argument_count; i++)
        if (strcmp(statement->arguments[i].name, name) == 0)
            return &statement->arguments[i];
    return NULL;
}

/* Writes "a b c" as "a, b or c". */
static void list_words(const char *words, const char *conjunction, ms_text *out)
{
    const char *final_space = strrchr(words, ' ');
    for (; *words; words++) {
        if (*words == ' ')
            ms_text_add(out, words == final_space ? conjunction : ", ");
        else
            ms_text_char(out, *words);
    }
}

ms_status ms_arguments_allow(ms_task *task, const ms_statement *statement, const char *allowed)
{
    for (size_t i = 0; i < statement->argument_count; i++) {
        const char *name = statement->arguments[i].name;
        if (ms_keyword_position(allowed, name))
            continue;
        MS_TEXT(list);
        list_words(*allowed ? allowed : "none", " and ", &list);
        MS_TRY(ms_text_finish(&list, task));
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s has no argument '%s'; it takes %s",
                       statement->kind->name, name, ms_text_string(&list));
    }
    return MODSEL_OK;
}

static ms_status fail_argument(ms_task *task, const ms_statement *statement,
                               const ms_argument *argument, const char *item, ms_text *expected)
{
    MS_TRY(ms_text_finish(expected, task));
    const char *quote = item ? "'" : "";
    return ms_fail(task, MODSEL_ERROR_MODEL, "%s: %s must be %s, not %s%s%s", statement->kind->name,
                   argument->name, ms_text_string(expected), quote, item ? item : "a list", quote);
}

/* Returns NULL for a list. */
static const char *single_item(const ms_argument *argument)
{
    return argument->is_list ? NULL : argument->items[0];
}

/* Returns NaN for anything but a finite number. The lexer also accepts a typographic minus. */
static double parse_number(const char *item)
{
    if (!item)
        return NAN;
    ms_lexer lexer = ms_lexer_start(NULL, NULL, item, 0, strlen(item));
    double sign = ms_lexer_at_operator(&lexer, MS_OP_SUB) ? -1 : 1;
    if (sign < 0 || ms_lexer_at_operator(&lexer, MS_OP_ADD))
        ms_lexer_next(&lexer);
    double value = sign * lexer.token.value;
    bool whole_item = ms_lexer_take(&lexer, MS_TOKEN_NUMBER) && lexer.token.kind == MS_TOKEN_END;
    return whole_item && isfinite(value) ? value : NAN;
}

static void describe_range(const char *what, double lowest, double highest, ms_text *out)
{
    /* Callers pass a huge bound to mean none, and a tiny lower bound to mean "positive". */
    const double unbounded = 1e15, tiny = 1e-100;
    bool just_positive = lowest > 0 && lowest < tiny;
    ms_text_add(out, what);
    if (lowest > -unbounded)
        ms_text_printf(out, just_positive ? " above %.15g" : " of at least %.15g",
                       just_positive ? 0 : lowest);
    if (highest < unbounded)
        ms_text_printf(out, " %s at most %.15g", lowest > -unbounded ? "and" : "of", highest);
}

static ms_status read_number(ms_task *task, const ms_statement *statement,
                             const ms_argument *argument, bool whole, double lowest, double highest,
                             double *value)
{
    double found = parse_number(single_item(argument));
    if (found >= lowest && found <= highest && (!whole || found == floor(found))) {
        *value = found;
        return MODSEL_OK;
    }
    MS_TEXT(expected);
    describe_range(whole ? "a whole number" : "a number", lowest, highest, &expected);
    return fail_argument(task, statement, argument, single_item(argument), &expected);
}

ms_status ms_argument_number(ms_task *task, const ms_statement *statement, const char *name,
                             double lowest, double highest, double *value)
{
    const ms_argument *argument = ms_argument_find(statement, name);
    return argument ? read_number(task, statement, argument, false, lowest, highest, value)
                    : MODSEL_OK;
}

ms_status ms_argument_count(ms_task *task, const ms_statement *statement, const char *name,
                            size_t lowest, size_t highest, size_t *value)
{
    const ms_argument *argument = ms_argument_find(statement, name);
    if (!argument)
        return MODSEL_OK;
    const double largest_exact = 0x1p53;
    double found = 0;
    MS_TRY(read_number(task, statement, argument, true, (double)lowest,
                       fmin((double)highest, largest_exact), &found));
    *value = (size_t)found;
    return MODSEL_OK;
}

ms_status ms_argument_flag(ms_task *task, const ms_statement *statement, const char *name,
                           bool *value)
{
    const ms_argument *argument = ms_argument_find(statement, name);
    if (!argument)
        return MODSEL_OK;
    const char *item = single_item(argument);
    if (item && (strcasecmp(item, "true") == 0 || strcasecmp(item, "false") == 0)) {
        *value = (*item | 0x20) == 't';
        return MODSEL_OK;
    }
    MS_TEXT(expected);
    ms_text_add(&expected, "true or false");
    return fail_argument(task, statement, argument, item, &expected);
}

ms_status ms_argument_word(ms_task *task, const ms_statement *statement, const char *name,
                           const char *words, int *value)
{
    const ms_argument *argument = ms_argument_find(statement, name);
    if (!argument)
        return MODSEL_OK;
    const char *item = single_item(argument);
    int index = item ? ms_keyword_position(words, item) - 1 : -1;
    if (index >= 0) {
        *value = index;
        return MODSEL_OK;
    }
    MS_TEXT(expected);
    list_words(words, " or ", &expected);
    return fail_argument(task, statement, argument, item, &expected);
}

ms_status ms_argument_numbers(ms_task *task, const ms_statement *statement, const char *name,
                              ms_arena *arena, ms_numbers *values)
{
    const ms_argument *argument = ms_argument_find(statement, name);
    if (!argument)
        return MODSEL_OK;
    MS_TEXT(expected);
    ms_text_add(&expected, "a number, or a list such as [1, 0.1]");
    if (argument->count == 0)
        return fail_argument(task, statement, argument, "[]", &expected);
    *values = (ms_numbers){0};
    for (size_t i = 0; i < argument->count; i++) {
        double value = parse_number(argument->items[i]);
        if (isnan(value))
            return fail_argument(task, statement, argument, argument->items[i], &expected);
        MS_PUSH(task, arena, values, value);
    }
    return MODSEL_OK;
}

ms_status ms_argument_terms(ms_task *task, const ms_statement *statement, const char *name,
                            bool *chosen)
{
    const ms_argument *argument = ms_argument_find(statement, name);
    const ms_terms *terms = statement->terms;
    for (size_t i = 0; argument && terms && i < argument->count; i++) {
        const char *item = argument->items[i];
        size_t term = ms_terms_find(terms, item);
        if (term != SIZE_MAX) {
            chosen[term] = true;
            continue;
        }
        const char *suggestion = NULL;
        for (size_t t = 0; !suggestion && t < terms->count; t++)
            if (ms_edit_distance(item, terms->items[t].text) <= 1)
                suggestion = terms->items[t].text;
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s: '%s' in %s is not one of its terms%s%s%s",
                       statement->kind->name, item, name, suggestion ? "; did you mean '" : "",
                       suggestion ? suggestion : "", suggestion ? "'?" : "");
    }
    return MODSEL_OK;
}
