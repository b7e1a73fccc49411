/* Splits a random-effect term at its bar, and refuses by name the forms that cannot be fitted. */
#include "language/random_term.h"

#include "base/text.h"
#include "language/outline.h"

#include <string.h>

/* Returns the position of the first bar from `first` to the closing parenthesis, at any depth if
 * `nested`; or 0. */
static size_t find_bar(const ms_term_reader *reader, size_t first, bool nested)
{
    int depth = 1;
    for (size_t at = first; at < reader->last && depth > 0; at++) {
        at = ms_skip_quoted(reader->text, at);
        if (reader->text[at] == '|' && (nested || depth == 1))
            return at;
        depth += (reader->text[at] == '(') - (reader->text[at] == ')');
    }
    return 0;
}

bool ms_random_term_is_next(ms_term_reader *reader)
{
    return ms_term_reader_peek(reader) == '(' && find_bar(reader, reader->at + 1, false) > 0;
}

static ms_status fail_here(const ms_term_reader *reader, const char *message)
{
    return ms_fail_at(reader->task, reader->text, reader->at, "%s", message);
}

static ms_status read_group(ms_term_reader *reader, const ms_scope *scope, size_t *group)
{
    const char first = ms_term_reader_peek(reader);
    if (first == '|')
        return fail_here(reader, "uncorrelated random effects (||) are not available; one bar, as "
                                 "in (1 + x | g), estimates their correlation too");
    ms_term_reader start = *reader;
    ms_atom atom = {0};
    if (first == '`' || (ms_term_reader_word(reader) > 0 && !strchr(".0123456789", first)))
        MS_TRY(ms_atom_read(reader, &atom));
    if (atom.value.count != 1 || atom.degree > 0)
        return fail_here(&start, "a random effect needs the name of its grouping column here");
    const char next = ms_term_reader_peek(reader);
    if (next == '/' || next == '%')
        return fail_here(reader, "nested random effects are not available; a model has one "
                                 "grouping column");
    if (next == ':' || next == '+' || next == '*')
        return fail_here(reader, "random effects of two grouping columns are not available; to "
                                 "group by their combinations, make a column of those");
    *group = atom.value.nodes[0].index;
    const ms_column *column = &scope->table->columns[*group];
    if (column->error && !column->as_factor)
        return ms_fail(reader->task, MODSEL_ERROR_DATA, "%s", column->error);
    if (*group == scope->response)
        return fail_here(&start, "the response cannot be the grouping column of a random effect");
    return MODSEL_OK;
}

static ms_status read_with_bar(ms_term_reader *reader, const ms_scope *scope, ms_random_term *term)
{
    const size_t first = reader->at + 1, bar = find_bar(reader, first, false);
    reader->at = find_bar(reader, first, true);
    if (reader->at != bar)
        return fail_here(reader, "a random effect cannot be inside another");
    reader->at++;
    MS_TRY(read_group(reader, scope, &term->group));
    if (ms_term_reader_peek(reader) != ')')
        return fail_here(reader, "expected ) after the grouping column");
    reader->at++;
    MS_SCRATCH(scratch);
    ms_scope narrowed;
    MS_TRY(ms_scope_without_group(reader->task, scope, term->group, &scratch, &narrowed));
    return ms_terms_parse(reader->task, reader->text, first, bar, &narrowed, reader->arena,
                          &term->effects);
}

/* Noise models are compared by their text, so every spelling of a term gets the same one. */
static ms_status write_text(const ms_term_reader *reader, ms_random_term *term)
{
    const ms_terms *effects = &term->effects;
    const bool is_plain = effects->intercept && effects->count == 0;
    ms_atom group;
    MS_TRY(ms_atom_of_column(reader->task, reader->table, term->group, reader->arena, &group));
    MS_TEXT(text);
    ms_text_add(&text, is_plain ? "random=" : effects->intercept ? "random=(1" : "random=(0");
    for (size_t t = 0; t < effects->count; t++)
        ms_text_printf(&text, " + %s", effects->items[t].text);
    ms_text_printf(&text, is_plain ? "%s" : " | %s)", group.text);
    return ms_text_keep(&text, reader->task, reader->arena, &term->text);
}

ms_status ms_random_term_read(ms_term_reader *reader, const ms_scope *scope,
                              const ms_random_term **term)
{
    const bool has_bar = ms_random_term_is_next(reader);
    ms_random_term *read;
    MS_ALLOC(reader->task, reader->arena, read, 1);
    read->effects.intercept = true;
    MS_TRY(has_bar ? read_with_bar(reader, scope, read) : read_group(reader, scope, &read->group));
    *term = read;
    return write_text(reader, read);
}

ms_status ms_scope_without_group(ms_task *task, const ms_scope *scope, size_t group,
                                 ms_arena *arena, ms_scope *narrowed)
{
    size_t *dot, count = 0;
    MS_ALLOC(task, arena, dot, scope->dot_count);
    for (size_t i = 0; i < scope->dot_count; i++)
        if (scope->dot[i] != group)
            dot[count++] = scope->dot[i];
    *narrowed = *scope;
    narrowed->dot = dot;
    narrowed->dot_count = count;
    return MODSEL_OK;
}
