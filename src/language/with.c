/* Parses the settings of a `with` clause. A setting is a function and a line in SETTINGS; any other
 * name is one of the family's noise parameters. Lists of values were expanded by ranges.c. */
#include "language/reading.h"

#include "base/number.h"
#include "base/text.h"
#include "language/random_term.h"

#include <math.h>
#include <string.h>

/* One `name=value` of the clause. */
typedef struct setting {
    const char *name;
    const char *value; /* without quotes */
    const ms_outline *outline;
    size_t position; /* of the name in the outline's text */
    ms_span span;    /* of the value */
} setting;

#define FAIL_AT_VALUE(r, s, ...)                                                                   \
    ms_fail_at((r)->task, (s)->outline->text, (s)->span.first, __VA_ARGS__)

static ms_status read_noise(const ms_parse_context *r, const setting *s, ms_with *with);

static size_t find_noise(const ms_family *family, const char *name)
{
    size_t j = 0;
    while (j < family->noise_count && strcmp(family->noise[j].name, name) != 0)
        j++;
    return j;
}

static ms_status read_family(const ms_parse_context *r, const setting *s, ms_with *with)
{
    with->family = ms_family_find(s->value);
    if (!with->family)
        return FAIL_AT_VALUE(r, s, "family takes %s, not '%s'", ms_family_option.value, s->value);
    return MODSEL_OK;
}

static ms_status read_link(const ms_parse_context *r, const setting *s, ms_with *with)
{
    with->link = ms_link_find(s->value);
    if (!with->link)
        return FAIL_AT_VALUE(r, s, "link takes " MS_LINK_NAMES ", not '%s'", s->value);
    return MODSEL_OK;
}

/* A model has at most one error structure. */
static ms_status set_errors(const ms_parse_context *r, const setting *s, const ms_errors *errors,
                            ms_with *with)
{
    if (with->errors && errors)
        return ms_fail_at(r->task, s->outline->text, s->position,
                          "%s cannot be combined with %s; a model has one error structure",
                          errors->text, with->errors->text);
    if (errors)
        with->errors = errors;
    return MODSEL_OK;
}

static ms_status read_ar(const ms_parse_context *r, const setting *s, ms_with *with)
{
    double order;
    if (!ms_number_parse(s->value, &order) || (order != 0 && order != 1 && order != 2))
        return FAIL_AT_VALUE(r, s, "ar takes 0, 1 or 2, not '%s'", s->value);
    return set_errors(r, s, ms_autoregressive_errors((size_t)order), with);
}

static ms_status read_random(const ms_parse_context *r, const setting *s, ms_with *with)
{
    ms_term_reader reader = {r->task,          r->arena,      r->scope->table,
                             s->outline->text, s->span.first, s->span.last};
    MS_TRY(ms_random_term_read(&reader, r->scope, &with->random));
    if (ms_term_reader_peek(&reader))
        return FAIL_AT_VALUE(r, s,
                             "random takes one grouping column, or one term like (1 + x | g)");
    return MODSEL_OK;
}

static ms_status read_sigma(const ms_parse_context *r, const setting *s, ms_with *with)
{
    const ms_family *family = ms_statement_family(r);
    if (find_noise(family, s->name) < family->noise_count)
        return read_noise(r, s, with);
    const ms_errors *errors;
    MS_TRY(ms_read_sigma(r, s->outline, s->span, &errors));
    return set_errors(r, s, errors, with);
}

static const struct {
    const char *name;
    ms_status (*read)(const ms_parse_context *r, const setting *s, ms_with *with);
} SETTINGS[] = {
    {"family", read_family}, {"link", read_link},     {"ar", read_ar},
    {"sigma", read_sigma},   {"random", read_random},
};

static size_t find_setting(const char *name)
{
    size_t i = 0;
    while (i < MS_COUNT_OF(SETTINGS) && strcmp(SETTINGS[i].name, name) != 0)
        i++;
    return i;
}

static ms_status unknown_setting(const ms_parse_context *r, const setting *s,
                                 const ms_family *family)
{
    const ms_family *other;
    for (size_t i = 0; (other = ms_family_at(i)); i++)
        if (find_noise(other, s->name) < other->noise_count)
            return ms_fail_at(r->task, s->outline->text, s->position,
                              "%s belongs to family=%s, and this model's family is %s", s->name,
                              other->name, family->name);
    MS_TEXT(names);
    for (size_t i = 0; i < MS_COUNT_OF(SETTINGS); i++)
        ms_text_printf(&names, "%s%s", i > 0 ? ", " : "", SETTINGS[i].name);
    for (size_t j = 0; j < family->noise_count; j++)
        if (find_setting(family->noise[j].name) == MS_COUNT_OF(SETTINGS))
            ms_text_printf(&names, ", %s", family->noise[j].name);
    MS_TRY(ms_text_finish(&names, r->task));
    return ms_fail_at(r->task, s->outline->text, s->position,
                      "`with` has no setting '%s'; it takes %s", s->name, ms_text_string(&names));
}

static bool is_parameter_of_errors(const ms_with *with, const char *name)
{
    if (with->random)
        return strcmp(name, "sd") == 0 || strncmp(name, "sd[", 3) == 0 ||
               strncmp(name, "cor[", 4) == 0;
    return with->errors && (strcmp(name, "ar1") == 0 || strcmp(name, "ar2") == 0);
}

static ms_status read_true_value(const ms_parse_context *r, const setting *s, ms_with *with)
{
    ms_stated_value stated;
    MS_NEED(r->task, stated.name = ms_arena_printf(r->arena, "%s", s->name));
    if (!ms_number_parse(s->value, &stated.value))
        return FAIL_AT_VALUE(r, s, "%s takes a number, not '%s'", s->name, s->value);
    MS_PUSH(r->task, r->arena, &with->true_values, stated);
    return MODSEL_OK;
}

static ms_status read_noise(const ms_parse_context *r, const setting *s, ms_with *with)
{
    if (is_parameter_of_errors(with, s->name))
        return read_true_value(r, s, with);
    const ms_family *family = ms_statement_family(r);
    size_t j = find_noise(family, s->name);
    if (j == family->noise_count)
        return unknown_setting(r, s, family);
    double *value = &with->noise[j];
    const bool is_number = ms_number_parse(s->value, value);
    if (!is_number && strcmp(s->name, "sigma") == 0)
        return FAIL_AT_VALUE(r, s,
                             "sigma=%s needs the gaussian family; the %s family takes only a "
                             "positive number",
                             s->value, family->name);
    if (!is_number || !(*value > 0) || !isnormal(*value))
        return FAIL_AT_VALUE(r, s, "%s takes a positive number, not '%s'", s->name, s->value);
    with->fixed[j] = true;
    return MODSEL_OK;
}

static bool is_comma(const ms_token *token)
{
    return token->kind == ',';
}

static ms_status read_setting(const ms_parse_context *r, ms_lexer *lexer, setting *s)
{
    s->position = lexer->token.first;
    MS_NEED(r->task, s->name = ms_lexer_string(lexer, r->scratch));
    if (!ms_lexer_take(lexer, MS_TOKEN_QUOTED_NAME))
        MS_TRY(ms_lexer_expect(lexer, MS_TOKEN_NAME, "a setting, such as family=poisson"));
    MS_TRY(ms_lexer_expect(lexer, '=', "= and a value"));
    s->span = ms_span_until(lexer, is_comma);
    if (s->span.first == s->span.last)
        return ms_lexer_unexpected(lexer, "a value");
    MS_NEED(r->task, s->value = ms_span_string(lexer->text, s->span, r->scratch));
    return MODSEL_OK;
}

ms_status ms_read_with(const ms_parse_context *r, const ms_outline *outline)
{
    if (!outline->has_with)
        return MODSEL_OK;
    ms_with *with = &r->statement->with;
    ms_lexer lexer =
        ms_lexer_start(r->task, NULL, outline->text, outline->with.first, outline->with.last);
    MS_LIST(setting) settings = {0};
    do {
        setting next = {.outline = outline};
        MS_TRY(read_setting(r, &lexer, &next));
        for (size_t i = 0; i < settings.count; i++)
            if (strcmp(settings.items[i].name, next.name) == 0)
                return ms_fail_at(r->task, outline->text, next.position, "%s is set twice",
                                  next.name);
        MS_PUSH(r->task, r->scratch, &settings, next);
    } while (ms_lexer_take(&lexer, ','));
    MS_NEED(r->task, with->text = ms_span_string(outline->text, outline->with, r->arena));
    /* The table's order is followed, so that every later setting knows the family. */
    for (size_t kind = 0; kind <= MS_COUNT_OF(SETTINGS); kind++)
        for (const setting *s = settings.items; s < settings.items + settings.count; s++)
            if (find_setting(s->name) == kind)
                MS_TRY(kind < MS_COUNT_OF(SETTINGS) ? SETTINGS[kind].read(r, s, with)
                                                    : read_noise(r, s, with));
    return MODSEL_OK;
}
