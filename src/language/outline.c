#include "language/outline.h"

#include "base/spelling.h"
#include "base/text.h"

#include <string.h>

static size_t skip_blanks(const char *text, size_t at)
{
    return ms_lexer_start(NULL, NULL, text, at, at + strlen(text + at)).token.first;
}

static size_t label_length(const char *text)
{
    size_t length = 0;
    while (ms_is_word_byte(text[length]) || (length > 0 && text[length] == '-'))
        length++;
    return text[length] == ':' ? length : 0;
}

size_t ms_model_name_length(const char *text)
{
    size_t length = label_length(text);
    return length > 0 && skip_blanks(text, length + 1) > length + 1 ? length : 0;
}

const char *ms_model_body(const char *text)
{
    size_t length = ms_model_name_length(text);
    return text + skip_blanks(text, length > 0 ? length + 1 : 0);
}

size_t ms_skip_quoted(const char *text, size_t at)
{
    char quote = text[at];
    if (quote != '`' && quote != '"' && quote != '\'')
        return at;
    for (size_t end = at + 1; text[end]; end++) {
        if (text[end] == quote)
            return end;
        end += quote != '`' && text[end] == '\\' && text[end + 1] == quote;
    }
    return at;
}

const char *ms_with_plain_spaces(const char *text, ms_arena *arena)
{
    size_t length = strlen(text), copied = 0, size = 0;
    char *plain = NULL;
    for (size_t at = 0; at < length; at++) {
        at = ms_skip_quoted(text, at);
        size_t space = ms_space_length(text, at, length);
        if (space <= 1)
            continue;
        plain = plain ? plain : ms_arena_alloc(arena, length, 1);
        if (!plain)
            return NULL;
        memcpy(plain + size, text + copied, at - copied);
        size += at - copied;
        plain[size++] = ' ';
        copied = at + space;
    }
    if (!plain)
        return text;
    memcpy(plain + size, text + copied, length - copied + 1);
    return plain;
}

static bool at_where(const char *text, size_t at)
{
    if (text[at] != 'w' || strncmp(text + at, "where", 5) != 0)
        return false;
    size_t before = at;
    while (before > 0 && text[before - 1] == ' ')
        before--;
    if (text[at + strlen("where")] == '(' &&
        (before == 0 || strchr("=+-*/^(,:<>&|", text[before - 1])))
        return false; /* NumPy's function, since an operand is due */
    /* Only the lexer knows whether a character beyond ASCII is a letter or a space. */
    size_t first = at;
    while (first > 0 && ms_is_word_byte(text[first - 1]))
        first--;
    ms_lexer lexer = ms_lexer_start(NULL, NULL, text, first, strlen(text));
    while (lexer.token.first < at)
        ms_lexer_next(&lexer);
    return lexer.token.first == at && ms_lexer_at_word(&lexer, "where");
}

static bool ends_operand(int kind)
{
    return kind == MS_TOKEN_NAME || kind == MS_TOKEN_QUOTED_NAME || kind == MS_TOKEN_NUMBER ||
           kind == MS_TOKEN_STRING || kind == MS_TOKEN_SUPERSCRIPT || kind == ')' || kind == ']' ||
           kind == '.';
}

static bool at_with(const ms_lexer *lexer)
{
    return ms_lexer_at_word(lexer, "with") && ends_operand(lexer->previous_kind);
}

static void skip_to_where(ms_lexer *lexer)
{
    while (lexer->token.kind != MS_TOKEN_END && !ms_lexer_at_word(lexer, "where"))
        ms_lexer_next(lexer);
}

bool ms_find_with(const char *text, ms_span *clause)
{
    if (!strstr(text, "with"))
        return false;
    ms_lexer lexer = ms_lexer_start(NULL, NULL, text, 0, strlen(text));
    for (bool after_where = false; !at_with(&lexer) || after_where; ms_lexer_next(&lexer)) {
        if (lexer.token.kind == MS_TOKEN_END)
            return false;
        after_where = ms_lexer_at_word(&lexer, "where");
    }
    clause->first = lexer.token.last;
    skip_to_where(&lexer);
    clause->last = lexer.token.first;
    return true;
}

const char *ms_model_with(const char *text, const char *settings, ms_arena *arena)
{
    ms_span clause;
    ms_lexer lexer = ms_lexer_start(NULL, NULL, text, 0, strlen(text));
    skip_to_where(&lexer);
    return ms_arena_printf(arena, "%.*s%s %s%s", (int)lexer.previous_last, text,
                           ms_find_with(text, &clause) ? "," : " with", settings,
                           text + lexer.previous_last);
}

/* Returns the position of the word `with`, or else of the end of the text. */
static size_t with_position(const ms_outline *outline)
{
    return outline->has_with ? outline->with.first - strlen("with") : strlen(outline->text);
}

static bool at_relation(const char *text, size_t at)
{
    return text[at] == '~' ||
           (text[at] == '=' && text[at + 1] != '=' && (at == 0 || !strchr("<>=!:", text[at - 1])));
}

/* Reads "LEFT ~ RIGHT" from `first` up to a clause, the end, or within a call its comma or
 * closing parenthesis. Returns whether a `~` lay inside parentheses. */
static bool read_sides(size_t first, ms_outline *outline)
{
    const char *text = outline->text;
    bool nested_tilde = false;
    int depth = 0;
    size_t at = outline->right.first = first = skip_blanks(text, first);
    size_t end = with_position(outline);
    for (; (at += strcspn(text + at, "()[],=~w`\"'")) < end && !at_where(text, at); at++) {
        at = ms_skip_quoted(text, at);
        if (outline->call && depth == 0 && (text[at] == ',' || text[at] == ')'))
            break;
        depth += (text[at] == '(' || text[at] == '[') - (text[at] == ')' || text[at] == ']');
        nested_tilde |= depth > 0 && text[at] == '~';
        if (depth <= 0 && !outline->relation && at_relation(text, at)) {
            outline->relation = text[at];
            outline->left = (ms_span){first, at};
            outline->right.first = at + 1;
        }
    }
    outline->right.last = at;
    return nested_tilde;
}

static bool closes_call(const ms_token *token)
{
    return token->kind == ')';
}

static ms_status read_call(ms_task *task, size_t opening, ms_outline *outline)
{
    const char *text = outline->text;
    read_sides(opening + 1, outline);
    ms_lexer lexer = ms_lexer_start(task, NULL, text, outline->right.last, with_position(outline));
    if (!ms_lexer_at_word(&lexer, "where")) {
        outline->arguments = ms_span_until(&lexer, closes_call);
        if (!ms_lexer_take(&lexer, ')'))
            return outline->has_with
                       ? ms_fail_at(task, text, with_position(outline),
                                    "`with` comes after the ) that closes %s", outline->call->name)
                       : ms_fail_at(task, text, opening, "this ( is never closed");
    }
    if (outline->has_with && lexer.token.kind == MS_TOKEN_END) {
        outline->has_where = outline->with.last < strlen(text);
        if (outline->has_where)
            outline->where = (ms_span){outline->with.last + strlen("where"), strlen(text)};
    }
    if (ms_lexer_at_word(&lexer, "where") && outline->call->syntax == MS_MODEL_CALL_FORMULA) {
        if (lexer.token.first == outline->right.last)
            return ms_fail_at(task, text, lexer.token.first,
                              "`where` comes after the ) that closes %s", outline->call->name);
        if (outline->has_with)
            return ms_fail_at(task, text, with_position(outline), "`with` comes before `where`");
        outline->has_where = true;
        outline->where = (ms_span){lexer.token.last, strlen(text)};
        return MODSEL_OK;
    }
    if (ms_lexer_at_word(&lexer, "where"))
        return ms_fail_at(task, text, lexer.token.first,
                          "%s takes no `where`, which is for a single formula or terms model",
                          outline->call->name);
    return ms_lexer_expect(&lexer, MS_TOKEN_END, "the end of the model");
}

static ms_status unknown_call(ms_task *task, const ms_model_kind *kinds, const ms_lexer *at_name)
{
    MS_SCRATCH(scratch);
    const char *word = ms_lexer_string(at_name, &scratch);
    MS_NEED(task, word);
    const size_t max_edits = 2; /* enough for a transposition or two mistyped letters */
    for (size_t edits = 0; edits <= max_edits; edits++)
        for (const ms_model_kind *kind = kinds; kind->name; kind++)
            if (kind->syntax >= MS_MODEL_CALL_TERMS && ms_edit_distance(word, kind->name) == edits)
                return ms_fail_at(task, at_name->text, 0,
                                  "there is no kind of model '%s'; did you mean %s?", word,
                                  kind->name);
    MS_TEXT(list);
    const char *last = NULL;
    for (const ms_model_kind *kind = kinds; kind->name; kind++) {
        if (kind->syntax != MS_MODEL_CALL_TERMS)
            continue;
        if (last)
            ms_text_printf(&list, "%s%s", list.size ? ", " : "", last);
        last = kind->name;
    }
    MS_TRY(ms_text_finish(&list, task));
    return ms_fail_at(task, at_name->text, 0,
                      "there is no kind of model '%s'; write y ~ x on its own, or inside %s or %s",
                      word, ms_text_string(&list), last);
}

ms_status ms_outline_read(ms_task *task, const ms_model_kind *kinds, const char *text,
                          ms_outline *outline)
{
    text = ms_model_body(text);
    *outline = (ms_outline){.text = text};
    size_t length = strlen(text);
    ms_lexer lexer = ms_lexer_start(task, NULL, text, 0, length);
    if (lexer.token.kind == MS_TOKEN_END)
        return ms_fail(task, MODSEL_ERROR_MODEL, "a model is empty");
    outline->has_with = ms_find_with(text, &outline->with);
    size_t opening = skip_blanks(text, lexer.token.last);
    bool called = lexer.token.kind == MS_TOKEN_NAME && text[opening] == '(';
    for (const ms_model_kind *kind = kinds; called && kind->name; kind++) {
        if (kind->syntax >= MS_MODEL_CALL_TERMS && ms_lexer_at_word(&lexer, kind->name)) {
            outline->call = kind;
            return read_call(task, opening, outline);
        }
    }
    if (label_length(text) > 0 && text[label_length(text) + 1] != '=')
        return ms_fail_at(task, text, label_length(text),
                          "a model's name is followed by a colon, a space and the model");
    if (read_sides(0, outline) && called && !outline->relation)
        return unknown_call(task, kinds, &lexer);
    if (outline->has_with && outline->right.last < with_position(outline))
        return ms_fail_at(task, text, with_position(outline), "`with` comes before `where`");
    size_t end = outline->has_with ? outline->with.last : outline->right.last;
    outline->has_where = end < length;
    if (outline->has_where)
        outline->where = (ms_span){end + strlen("where"), length};
    return MODSEL_OK;
}

ms_span ms_span_until(ms_lexer *lexer, bool (*ends)(const ms_token *token))
{
    ms_span span = {lexer->token.first, lexer->token.first};
    for (int depth = 0; lexer->token.kind != MS_TOKEN_END; ms_lexer_next(lexer)) {
        int kind = lexer->token.kind;
        if (depth <= 0 && ends(&lexer->token))
            break;
        depth += (kind == '(' || kind == '[') - (kind == ')' || kind == ']');
        span.last = lexer->token.last;
    }
    return span;
}

const char *ms_span_string(const char *text, ms_span span, ms_arena *arena)
{
    ms_lexer lexer = ms_lexer_start(NULL, NULL, text, span.first, span.last);
    ms_lexer first = lexer;
    ms_lexer_next(&lexer);
    if (lexer.token.kind == MS_TOKEN_END)
        return ms_lexer_string(&first, arena);
    while (lexer.token.kind != MS_TOKEN_END)
        ms_lexer_next(&lexer);
    return ms_arena_string(arena, text + first.token.first,
                           lexer.previous_last - first.token.first);
}
