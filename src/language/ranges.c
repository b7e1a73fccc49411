#include "language/ranges.h"

#include "language/outline.h"

#include <stdlib.h>
#include <string.h>

/* Ten ranges of two degrees exceed MS_MAX_RANGE_MODELS, and six digits cannot overflow a long. */
enum { MAX_RANGES = 10, MAX_DIGITS = 6 };

static const char digits[] = "0123456789";

/* The degrees from `lowest` to `highest`, or the items of a list, numbered from 0. */
typedef struct range {
    ms_span span;
    long lowest;
    long highest;
    bool is_list;
} range;

typedef struct ranges {
    size_t count;
    size_t models;
    range items[MAX_RANGES];
} ranges;

static bool ends_with(const char *text, size_t end, const char *word)
{
    size_t length = strlen(word);
    return end >= length && strncmp(text + end - length, word, length) == 0;
}

/* Whether `at` starts the second argument of poly, legendre or ns, or the first of repeat. */
static bool starts_degree(const char *text, size_t at)
{
    while (at > 0 && text[at - 1] == ' ')
        at--;
    if (at > 0 && text[at - 1] == '(') {
        for (at--; at > 0 && text[at - 1] == ' ';)
            at--;
        return ends_with(text, at, "repeat");
    }
    if (at == 0 || (text[at - 1] != ',' && text[at - 1] != '='))
        return false;
    int commas = 0;
    bool quoted = false;
    for (int depth = 1; depth > 0 && at > 0;) {
        quoted ^= text[--at] == '`';
        if (quoted)
            continue;
        commas += depth == 1 && text[at] == ',';
        depth += (text[at] == ')') - (text[at] == '(');
    }
    while (at > 0 && text[at - 1] == ' ')
        at--;
    return commas == 1 &&
           (ends_with(text, at, "poly") || ends_with(text, at, "legendre") ||
            (ends_with(text, at, "ns") && (at == 2 || !ms_is_word_byte(text[at - 3]))));
}

/* Reads the range whose two dots are at `dots`, if there is one. */
static bool range_at(const char *text, size_t dots, range *found)
{
    size_t end = dots, high = dots + 2 + strspn(text + dots + 2, " ");
    while (end > 0 && text[end - 1] == ' ')
        end--;
    size_t low = end, high_length = strspn(text + high, digits);
    while (low > 0 && strchr(digits, text[low - 1]))
        low--;
    if (low == end || high_length == 0 || !starts_degree(text, low))
        return false;
    bool huge = end - low > MAX_DIGITS || high_length > MAX_DIGITS;
    *found = (range){{low, high + high_length},
                     huge ? 0 : strtol(text + low, NULL, 10),
                     huge ? MS_MAX_RANGE_MODELS : strtol(text + high, NULL, 10),
                     false};
    return true;
}

static ms_status add_range(ms_task *task, const char *text, range next, ranges *found)
{
    found->models *= (size_t)(next.highest - next.lowest + 1);
    if (found->models > MS_MAX_RANGE_MODELS || found->count == MAX_RANGES)
        return MS_FAIL_LIMIT_AT(
            task, text, next.span.first,
            "a model may have at most %d ranges and lists, which make at most %d candidates",
            MAX_RANGES, MS_MAX_RANGE_MODELS);
    found->items[found->count++] = next;
    return MODSEL_OK;
}

static bool ends_item(const ms_token *token)
{
    return token->kind == ',' || token->kind == ']';
}

static ms_status find_lists(ms_task *task, const char *text, ms_span clause, ranges *found)
{
    ms_lexer lexer = ms_lexer_start(task, NULL, text, clause.first, clause.last);
    while (lexer.token.kind != MS_TOKEN_END) {
        range list = {.span.first = lexer.token.first, .highest = -1, .is_list = true};
        bool opens = lexer.token.kind == '[' && lexer.previous_kind == '=';
        ms_lexer_next(&lexer);
        if (!opens)
            continue;
        do {
            ms_span item = ms_span_until(&lexer, ends_item);
            if (item.first == item.last)
                return ms_lexer_unexpected(&lexer, "a value");
            list.highest++;
        } while (ms_lexer_take(&lexer, ','));
        list.span.last = lexer.token.last;
        MS_TRY(ms_lexer_expect(&lexer, ']', "a comma or ]"));
        if (lexer.token.kind != MS_TOKEN_END && lexer.token.kind != ',')
            return ms_lexer_unexpected(&lexer, "a comma or the end of the settings");
        MS_TRY(add_range(task, text, list, found));
    }
    return MODSEL_OK;
}

static ms_span list_item(const char *text, const range *list, long index)
{
    ms_lexer lexer = ms_lexer_start(NULL, NULL, text, list->span.first, list->span.last);
    ms_span item;
    do {
        ms_lexer_next(&lexer);
        item = ms_span_until(&lexer, ends_item);
    } while (index-- > 0);
    return item;
}

static ms_status find_ranges(ms_task *task, const char *text, ranges *found)
{
    ms_span clause;
    bool has_with = ms_find_with(text, &clause);
    size_t end = !strstr(text, "..") ? 0 : has_with ? clause.first : strlen(text);
    for (size_t at = 0; at < end; at++) {
        at = ms_skip_quoted(text, at);
        range next;
        if (text[at] != '.' || text[at + 1] != '.' || !range_at(text, at, &next))
            continue;
        if (next.lowest > next.highest)
            return ms_fail_at(task, text, next.span.first,
                              "a range runs from the lower number to the higher");
        MS_TRY(add_range(task, text, next, found));
        at = next.span.last - 1;
    }
    return has_with ? find_lists(task, text, clause, found) : MODSEL_OK;
}

/* Writes combination number `choice` of the values, with the last range varying fastest. */
static ms_status substitute_values(ms_task *task, const ranges *found, size_t choice,
                                   ms_arena *arena, ms_source *source)
{
    MS_TEXT(text);
    MS_TEXT(name);
    size_t copied = 0, stride = found->models;
    for (size_t i = 0; i < found->count; i++) {
        const range *r = &found->items[i];
        stride /= (size_t)(r->highest - r->lowest + 1);
        long value = r->lowest + (long)(choice / stride);
        choice %= stride;
        ms_text_append(&text, source->text + copied, r->span.first - copied);
        size_t start = text.size;
        if (r->is_list) {
            ms_span item = list_item(source->text, r, value);
            ms_text_append(&text, source->text + item.first, item.last - item.first);
        } else {
            ms_text_printf(&text, "%ld", value);
        }
        MS_TRY(ms_text_finish(&text, task));
        ms_text_printf(&name, "%s%s", i > 0 ? "," : "", text.bytes + start);
        copied = r->span.last;
    }
    ms_text_add(&text, source->text + copied);
    MS_TRY(ms_text_finish(&name, task));
    if (source->name)
        MS_NEED(task, source->name =
                          ms_arena_printf(arena, "%s[%s]", source->name, ms_text_string(&name)));
    return ms_text_keep(&text, task, arena, &source->text);
}

ms_status ms_sources_expand(ms_task *task, ms_source source, ms_arena *arena, ms_sources *sources)
{
    ranges found;
    found.count = 0;
    found.models = 1;
    MS_NEED(task, source.text = ms_with_plain_spaces(source.text, arena));
    const char *body = ms_model_body(source.text);
    ms_status status = find_ranges(task, body, &found);
    if (status != MODSEL_OK) {
        if (!source.from_file || status == MODSEL_ERROR_MEMORY)
            return status;
        MS_NEED(task, source.error = ms_arena_printf(arena, "%s", task->message));
    }
    if (found.count == 0 || source.error) {
        MS_PUSH(task, arena, sources, source);
        return MODSEL_OK;
    }
    size_t name_length = ms_model_name_length(source.text);
    if (name_length > 0)
        MS_NEED(task, source.name = ms_arena_string(arena, source.text, name_length));
    source.text = body;
    for (size_t choice = 0; choice < found.models; choice++) {
        ms_source member = source;
        MS_TRY(substitute_values(task, &found, choice, arena, &member));
        MS_PUSH(task, arena, sources, member);
    }
    return MODSEL_OK;
}
