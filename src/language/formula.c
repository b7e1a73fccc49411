/* Reads a formula in modsel's language, and binds its names to columns and parameters. */
#include "expr/derived.h"
#include "language/reading.h"
#include "language/repeat.h"

#include <math.h>
#include <string.h>

typedef struct binder {
    const ms_parse_context *r;
    const ms_outline *outline;
    ms_lexer lexer;
    ms_parse_tree tree;
    ms_where where;
} binder;

static bool is_bound(const ms_symbol *name)
{
    return name->binding.op != MS_OP_NUMBER;
}

/* Finds the token before the `=` that names the response. The name is empty if there is none. */
static ms_status response_as_written(const binder *b, ms_symbol *name)
{
    ms_span left = b->outline->left;
    *name = (ms_symbol){.text = ""};
    ms_lexer lexer = ms_lexer_start(b->r->task, NULL, b->outline->text, left.first, left.last);
    while (lexer.token.kind != MS_TOKEN_END) {
        ms_lexer at = lexer;
        ms_lexer_next(&lexer);
        if (at.token.kind != MS_TOKEN_QUOTED_NAME &&
            (at.token.kind != MS_TOKEN_NAME || lexer.token.kind == '('))
            continue;
        const char *text = ms_lexer_string(&at, b->r->scratch);
        MS_NEED(b->r->task, text);
        if (ms_table_find(b->r->scope->table, text) == b->r->scope->response)
            *name = (ms_symbol){.text = text, .position = at.token.first};
    }
    return MODSEL_OK;
}

static ms_status bind_exact_columns(binder *b, bool *any)
{
    const ms_parse_context *r = b->r;
    for (size_t i = 0; i < b->tree.names.count; i++) {
        ms_symbol *name = &b->tree.names.items[i];
        size_t column = ms_table_find_exact(r->scope->table, name->text);
        if (column != MS_NO_COLUMN) {
            *any = true;
            MS_TRY(ms_bind_predictor(r, &b->lexer, column, name));
            if (ms_named_constant(name) == MS_OP_PI)
                MS_TRY(ms_warn(r->task, r->arena, &r->statement->notes, "column_named_pi",
                               "%s is read as the column; the constant is pi()", name->text));
        } else if (ms_named_constant(name) != MS_OP_COUNT) {
            name->binding.op = ms_named_constant(name);
        }
    }
    return MODSEL_OK;
}

static ms_status bind_columns_in_any_case(binder *b, const char *response)
{
    const ms_parse_context *r = b->r;
    const ms_table *table = r->scope->table;
    MS_TEXT(matches);
    if (*response)
        ms_text_printf(&matches, "%s is %s", response, table->columns[r->scope->response].name);
    for (size_t i = 0; i < b->tree.names.count; i++) {
        ms_symbol *name = &b->tree.names.items[i];
        if (is_bound(name) || name->group || ms_where_find(&b->where, name->text))
            continue;
        size_t column;
        MS_TRY(ms_find_column_folded(r, name->text, &column));
        if (column == MS_NO_COLUMN)
            continue;
        MS_TRY(ms_bind_predictor(r, &b->lexer, column, name));
        ms_text_printf(&matches, "%s%s is %s", matches.size ? ", " : "", name->text,
                       table->columns[column].name);
    }
    MS_TRY(ms_text_finish(&matches, r->task));
    if (matches.size == 0)
        return MODSEL_OK;
    return ms_warn(r->task, r->arena, &r->statement->notes, "letter_case",
                   "names were matched to columns in another letter case: %s",
                   ms_text_string(&matches));
}

/* Letter case is ignored only if no name in the model matches a column exactly. */
static ms_status bind_columns(binder *b)
{
    const ms_parse_context *r = b->r;
    const char *response =
        r->scope->response != MS_NO_COLUMN ? r->scope->table->columns[r->scope->response].name : "";
    ms_symbol written;
    MS_TRY(response_as_written(b, &written));
    const char *spelling = *written.text ? written.text : r->task->options->response;
    bool response_exact = spelling && strcmp(spelling, response) == 0;
    bool any_exact = response_exact;
    MS_TRY(bind_exact_columns(b, &any_exact));
    if (!any_exact)
        return bind_columns_in_any_case(b, written.text);
    if (*written.text && !response_exact)
        return ms_fail_at(r->task, b->outline->text, written.position,
                          "there is no column '%s'; did you mean '%s'?", written.text, response);
    return MODSEL_OK;
}

/* Every name in `where` must be a parameter of the formula, or of the noise. */
static ms_status check_where(const binder *b, ms_formula *formula)
{
    const ms_parse_context *r = b->r;
    for (size_t w = 0; w < b->where.count; w++) {
        const ms_where_item *item = &b->where.items[w];
        const char *wanted = item->declaration.name;
        if (strcmp(wanted, "sigma2") == 0) {
            ms_declaration *variance;
            MS_ALLOC(r->task, r->arena, variance, 1);
            *variance = item->declaration;
            variance->name = "sigma2";
            formula->variance = variance;
            continue;
        }
        const ms_symbol *name = NULL;
        for (size_t i = 0; !name && i < b->tree.names.count; i++)
            if (strcmp(b->tree.names.items[i].text, wanted) == 0)
                name = &b->tree.names.items[i];
        const ms_noise_parameter *own = ms_family_find_noise(ms_statement_family(r), wanted);
        if ((!name || is_bound(name)) && own) {
            if (!isnan(item->declaration.start))
                return ms_fail_at(r->task, b->outline->text, item->position, MS_NOISE_HAS_NO_START,
                                  wanted, wanted);
            if (!formula->noise)
                MS_ALLOC(r->task, r->arena, formula->noise, MS_MAX_NOISE);
            formula->noise[formula->noise_count] = item->declaration;
            formula->noise[formula->noise_count++].name = own->name;
            continue;
        }
        if ((!name || is_bound(name)) && !ms_is_sigma_parameter(&r->statement->with, wanted))
            return ms_fail_at(r->task, b->outline->text, item->position,
                              "`where` names only parameters, and '%s' is %s", wanted,
                              !name                                ? "not in the formula"
                              : name->binding.op == MS_OP_VARIABLE ? "a column"
                                                                   : "a constant");
    }
    return MODSEL_OK;
}

static ms_status check_parameter(const binder *b, const ms_symbol *name, bool declared)
{
    const ms_parse_context *r = b->r;
    if (strcmp(name->text, "sigma2") == 0)
        return ms_fail_at(r->task, b->outline->text, name->position,
                          "sigma2 is the noise variance; give this parameter another name");
    if (!declared || name->quoted)
        MS_TRY(ms_reject_misspelling(r, &b->lexer, &b->tree, name));
    if (name->quoted)
        return ms_fail_at(r->task, b->outline->text, name->position,
                          "there is no column '%s', and back-ticks are for columns only",
                          name->text);
    return MODSEL_OK;
}

static ms_status bind_group(const binder *b, const ms_symbol *name, ms_declaration *declaration)
{
    const ms_parse_context *r = b->r;
    const ms_table *table = r->scope->table;
    if (ms_table_require(r->task, table, name->group, "the grouping", &declaration->group) !=
        MODSEL_OK)
        return ms_fail_at(r->task, b->outline->text, name->position, "%s", r->task->message);
    const ms_column *column = &table->columns[declaration->group];
    if (ms_derived_depends_on(table, declaration->group, r->scope->response))
        return ms_fail_at(r->task, b->outline->text, name->position,
                          "'%s' is the response, so it cannot hold the groups", column->name);
    if (column->error && !column->as_factor)
        return ms_fail(r->task, MODSEL_ERROR_DATA, "%s", column->error);
    declaration->is_grouped = true;
    return MODSEL_OK;
}

static ms_status bind_parameters(binder *b, ms_formula *formula)
{
    const ms_parse_context *r = b->r;
    size_t count = 0;
    for (size_t i = 0; i < b->tree.names.count; i++) {
        ms_symbol *name = &b->tree.names.items[i];
        if (is_bound(name) && name->group)
            return ms_fail_at(r->task, b->outline->text, name->position,
                              "%s is a %s, and only a parameter can differ between groups; give "
                              "the parameter another name",
                              name->text,
                              name->binding.op == MS_OP_VARIABLE ? "column" : "constant");
        if (!is_bound(name) && !name->group && !ms_where_find(&b->where, name->text))
            MS_TRY(ms_bind_ambiguous_constant(r, &b->lexer, &b->tree, name));
        count += !is_bound(name);
    }
    MS_TRY(ms_check_parameter_count(r->task, count));
    ms_declaration *parameters;
    MS_ALLOC(r->task, r->arena, parameters, count);
    formula->parameters = parameters;
    for (size_t i = 0; i < b->tree.names.count; i++) {
        ms_symbol *name = &b->tree.names.items[i];
        if (is_bound(name))
            continue;
        const ms_where_item *item = ms_where_find(&b->where, name->text);
        MS_TRY(check_parameter(b, name, item || name->group));
        ms_declaration declaration = item ? item->declaration : ms_declaration_default(name->text);
        if (name->group)
            MS_TRY(bind_group(b, name, &declaration));
        if (declaration.fixed) {
            name->binding = (ms_node){MS_OP_NUMBER, 0, declaration.start};
            continue;
        }
        if (ms_is_sigma_parameter(&r->statement->with, name->text))
            return ms_fail_at(r->task, b->outline->text, name->position,
                              "%s is a parameter of both the mean and sigma; rename one, or write "
                              "sigma in terms of fitted",
                              name->text);
        name->binding = (ms_node){MS_OP_PARAMETER, (uint32_t)formula->parameter_count, 0};
        MS_NEED(r->task,
                declaration.name = ms_arena_string(r->arena, name->text, strlen(name->text)));
        parameters[formula->parameter_count++] = declaration;
    }
    return MODSEL_OK;
}

static bool looks_numbered(const char *name)
{
    const char *digits = name + 1 + (name[1] == '_');
    return (*name | 0x20) == 'x' && *digits && !digits[strspn(digits, "0123456789")];
}

static ms_status add_notes(const binder *b, const ms_formula *formula)
{
    const ms_parse_context *r = b->r;
    ms_warnings *notes = &r->statement->notes;
    if (formula->parameter_count == 0 && !r->source->from_file)
        MS_TRY(ms_warn(r->task, r->arena, notes, "no_parameters",
                       "'%s' has no parameter, so it is scored as it stands; for a "
                       "regression on these columns, write ~ in place of =",
                       r->source->text));
    for (size_t i = 0; i < b->tree.names.count; i++)
        if (b->tree.names.items[i].binding.op == MS_OP_VARIABLE)
            return MODSEL_OK;
    for (size_t j = 0; j < formula->parameter_count; j++)
        if (looks_numbered(formula->parameters[j].name))
            return ms_warn(r->task, r->arena, notes, "no_columns",
                           "the formula uses no column, and %s is read as a parameter; if another "
                           "tool wrote it, name that tool with --dialect",
                           formula->parameters[j].name);
    return MODSEL_OK;
}

ms_status ms_read_formula(const ms_parse_context *r, const ms_outline *outline)
{
    ms_formula *formula;
    MS_ALLOC(r->task, r->arena, formula, 1);
    MS_TRY(ms_read_response_transform(r, outline, &formula->transform));
    binder b = {.r = r, .outline = outline};
    b.lexer =
        ms_lexer_start(r->task, NULL, outline->text, outline->right.first, outline->right.last);
    b.lexer.takes_repeats = true;
    MS_TRY(ms_parse_grouped_formula(&b.lexer, r->scratch, &b.tree));
    MS_TRY(ms_expect_formula_end(&b.lexer));
    MS_TRY(ms_where_parse(r->task, outline, r->scratch, &b.where));
    MS_TRY(bind_columns(&b));
    MS_TRY(ms_expand_repeats(r, &b.lexer, &b.tree, &b.where));
    formula->memo = r->scope->memo;
    MS_TRY(check_where(&b, formula));
    MS_TRY(bind_parameters(&b, formula));
    MS_TRY(ms_parse_tree_resolve(r->task, &b.tree, r->arena, &formula->right));
    r->statement->formula = formula;
    return add_notes(&b, formula);
}
