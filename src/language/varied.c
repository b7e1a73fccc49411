/* Reads vary(FORMULA, by=g). Each member is written out with V[g] and read as a typed formula, so
 * its text fits the same model on its own. */
#include "expr/print.h"
#include "language/reading.h"

#include <string.h>

static ms_status read_group(const ms_parse_context *r, size_t *group)
{
    const ms_argument *by = ms_argument_find(r->statement, "by");
    if (!by || by->is_list)
        return ms_fail(r->task, MODSEL_ERROR_MODEL,
                       "vary needs the one column that gives the groups, as in vary(y = a*x, "
                       "by=group)");
    MS_TRY(ms_table_require(r->task, r->scope->table, by->items[0], "vary's by=", group));
    if (*group == r->scope->response)
        return ms_fail(r->task, MODSEL_ERROR_MODEL, "vary: by=%s is the response", by->items[0]);
    return MODSEL_OK;
}

static bool lists(const char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

/* A parameter that was typed as V[g], or numbered by repeat, stays as it is in every member. */
static ms_status choose_parameters(const ms_parse_context *r, ms_varied *varied)
{
    const ms_formula *formula = r->statement->formula;
    const ms_argument *only = ms_argument_find(r->statement, "only");
    ms_names free = {0};
    for (size_t j = 0; j < formula->parameter_count; j++)
        if (!formula->parameters[j].is_grouped && !strchr(formula->parameters[j].name, '['))
            MS_PUSH(r->task, r->scratch, &free, formula->parameters[j].name);
    for (size_t i = 0; only && i < only->count; i++)
        if (!lists(free.items, free.count, only->items[i]))
            return ms_fail(r->task, MODSEL_ERROR_MODEL,
                           "vary: '%s' in only= is not a free parameter that the groups share in "
                           "the formula",
                           only->items[i]);
    size_t count = 0;
    for (size_t j = 0; j < free.count; j++)
        if ((!only || lists(only->items, only->count, free.items[j])) && count++ < MS_MAX_VARIED)
            varied->names[varied->count++] = free.items[j];
    if (count == 0)
        return ms_fail(r->task, MODSEL_ERROR_MODEL, "vary: %s no parameter that could differ",
                       only ? "only= lists" : "the formula has");
    if (count > MS_MAX_VARIED)
        return ms_fail(r->task, MODSEL_ERROR_LIMIT,
                       "vary: %zu parameters could differ, and the limit is %d; choose among them "
                       "with only=[...]",
                       count, MS_MAX_VARIED);
    return MODSEL_OK;
}

static bool at_differing(const ms_lexer *lexer, const ms_varied *varied, size_t subset)
{
    ms_lexer next = *lexer;
    ms_lexer_next(&next);
    for (size_t j = 0; j < varied->count; j++)
        if (subset >> j & 1 && ms_lexer_at_word(lexer, varied->names[j]))
            return next.token.kind != '(';
    return false;
}

static ms_status describe(const ms_parse_context *r, const ms_outline *outline,
                          const ms_varied *varied, size_t subset, ms_varied_model *model)
{
    MS_TEXT(name);
    for (size_t j = 0; j < varied->count; j++)
        if (subset >> j & 1)
            ms_text_printf(&name, "%s%s", name.size ? " + " : "", varied->names[j]);
    ms_text_add(&name, subset ? "" : "shared");
    MS_TRY(ms_text_keep(&name, r->task, r->arena, &model->name));

    MS_TEXT(text);
    const char *source = outline->text;
    size_t copied = outline->relation ? outline->left.first : outline->right.first;
    ms_lexer lexer = ms_lexer_start(NULL, NULL, source, outline->right.first, outline->right.last);
    for (; lexer.token.kind != MS_TOKEN_END; ms_lexer_next(&lexer)) {
        ms_text_printf(&text, "%.*s", (int)(lexer.token.last - copied), source + copied);
        copied = lexer.token.last;
        if (!at_differing(&lexer, varied, subset))
            continue;
        ms_text_char(&text, '[');
        ms_name_print(r->scope->table->columns[varied->group].name, MS_NOTATION_MODSEL, &text);
        ms_text_char(&text, ']');
    }
    if (outline->has_where)
        ms_text_printf(&text, " where%s", source + outline->where.first);
    return ms_text_keep(&text, r->task, r->arena, &model->text);
}

/* The member's notes would repeat those of the formula as typed, so they are dropped. */
static ms_status read_member(const ms_parse_context *r, ms_varied_model *model)
{
    MS_SCRATCH(scratch);
    ms_statement statement = *r->statement;
    statement.notes = (ms_warnings){0};
    ms_parse_context own = *r;
    own.statement = &statement;
    own.scratch = &scratch;
    ms_outline outline;
    MS_TRY(ms_outline_read(r->task, r->scope->kinds, model->text, &outline));
    MS_TRY(ms_read_formula(&own, &outline));
    model->formula = statement.formula;
    return MODSEL_OK;
}

ms_status ms_read_varied(const ms_parse_context *r, const ms_outline *outline)
{
    if (outline->relation == '~')
        return ms_fail_at(r->task, outline->text, outline->left.last,
                          "vary takes a formula with =, as in vary(y = a + b*x, by=g); for terms, "
                          "write subsets(y ~ x*g)");
    ms_varied *varied;
    MS_ALLOC(r->task, r->arena, varied, 1);
    MS_TRY(ms_read_arguments(r, outline));
    MS_TRY(ms_arguments_allow(r->task, r->statement, "by only"));
    MS_TRY(read_group(r, &varied->group));
    MS_TRY(ms_read_formula(r, outline));
    MS_TRY(choose_parameters(r, varied));
    const size_t count = ms_varied_model_count(varied);
    ms_varied_model *models;
    MS_ALLOC(r->task, r->arena, models, count);
    for (size_t subset = 0; subset < count; subset++) {
        MS_TRY(describe(r, outline, varied, subset, &models[subset]));
        MS_TRY(read_member(r, &models[subset]));
    }
    varied->models = models;
    r->statement->varied = varied;
    r->statement->formula = models[count - 1].formula;
    return MODSEL_OK;
}
