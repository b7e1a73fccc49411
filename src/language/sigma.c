/* Reads the expression of `with sigma=`, and binds its names to columns, `fitted` and parameters.
 */
#include "base/spelling.h"
#include "expr/evaluate.h"
#include "expr/print.h"
#include "language/reading.h"
#include "likelihood/variance_function.h"

#include <string.h>

static const char FITTED[] = "fitted";

typedef struct binder {
    const ms_parse_context *r;
    ms_lexer lexer;
    ms_parse_tree tree;
    ms_where where;
} binder;

#define FAIL_AT(b, position, ...) ms_fail_at((b)->r->task, (b)->lexer.text, position, __VA_ARGS__)

static bool is_fitted(const ms_symbol *name)
{
    return !name->quoted && strcmp(name->text, FITTED) == 0;
}

static ms_status bind_column_or_constant(const binder *b, ms_symbol *name)
{
    const ms_scope *scope = b->r->scope;
    size_t column = ms_table_find_exact(scope->table, name->text);
    if (column == MS_NO_COLUMN) {
        if (ms_named_constant(name) != MS_OP_COUNT)
            name->binding.op = ms_named_constant(name);
        else if (!ms_where_find(&b->where, name->text))
            MS_TRY(ms_bind_ambiguous_constant(b->r, &b->lexer, &b->tree, name));
        return MODSEL_OK;
    }
    if (column == scope->response)
        return FAIL_AT(b, name->position,
                       "'%s' is the response, so its own sigma cannot depend on it; write fitted "
                       "for its mean",
                       name->text);
    return ms_bind_column(&b->lexer, scope->table, column, name);
}

/* A column of errors often has a short name, and read as a parameter it would still give a fit. So
 * this is stricter than ms_reject_misspelling(). */
static ms_status reject_misspelling(const binder *b, const ms_symbol *name)
{
    const ms_table *table = b->r->scope->table;
    MS_TRY(ms_reject_misspelling(b->r, &b->lexer, &b->tree, name));
    if (name->quoted)
        return FAIL_AT(b, name->position,
                       "there is no column '%s', and back-ticks are for columns only", name->text);
    const char *meant = ms_edit_distance(name->text, FITTED) <= 1 ? FITTED : NULL;
    for (size_t c = 0; !meant && strlen(name->text) > 1 && c < table->column_count; c++) {
        const char *column = table->columns[c].name;
        bool is_used = c == b->r->scope->response;
        for (size_t i = 0; i < b->tree.names.count; i++)
            is_used |= strcmp(b->tree.names.items[i].text, column) == 0;
        if (!is_used && strlen(column) > 2 && ms_edit_distance(name->text, column) == 1)
            meant = column;
    }
    if (!meant)
        return MODSEL_OK;
    return FAIL_AT(b, name->position,
                   "there is no column '%s'; did you mean '%s'? If it is a parameter, declare it: "
                   "where %s >= 0",
                   name->text, meant, name->text);
}

static ms_status bind_parameter(const binder *b, ms_symbol *name, ms_sigma_parameter *parameters,
                                size_t *count)
{
    const ms_where_item *item = ms_where_find(&b->where, name->text);
    if (!item || name->quoted)
        MS_TRY(reject_misspelling(b, name));
    if (strcmp(name->text, "sigma2") == 0)
        return FAIL_AT(b, name->position,
                       "sigma2 is the noise variance; give this parameter another name");
    if (item && item->declaration.prior.kind != MS_PRIOR_NONE)
        return FAIL_AT(b, item->position, "%s is a parameter of sigma=, so it takes no prior",
                       name->text);
    const char *text = ms_arena_printf(b->r->arena, "%s", name->text);
    MS_NEED(b->r->task, text);
    MS_PUSH(b->r->task, b->r->arena, &b->r->statement->with.sigma_names, text);
    const ms_declaration declared = item ? item->declaration : ms_declaration_default(text);
    if (declared.fixed) {
        name->binding = (ms_node){MS_OP_NUMBER, 0, declared.start};
        return MODSEL_OK;
    }
    if (*count == MS_MAX_SIGMA_PARAMETERS)
        return ms_fail(b->r->task, MODSEL_ERROR_LIMIT, "sigma= may have at most %d parameters",
                       MS_MAX_SIGMA_PARAMETERS);
    name->binding = (ms_node){MS_OP_PARAMETER, (uint32_t)*count, 0};
    parameters[(*count)++] =
        (ms_sigma_parameter){text, declared.start, declared.lower, declared.upper};
    return MODSEL_OK;
}

/* Fixed parameters appear as their values, so that different functions have different texts. */
static ms_status print_setting(const ms_parse_context *r, ms_expr sigma, size_t count,
                               const ms_sigma_parameter *parameters, const char **text)
{
    const char *names[MS_MAX_SIGMA_PARAMETERS + 1];
    for (size_t j = 0; j <= count; j++)
        names[j] = j < count ? parameters[j].name : FITTED;
    MS_TEXT(printed);
    ms_text_add(&printed, "sigma=");
    ms_expr_print(sigma, &(ms_print_style){MS_NOTATION_MODSEL, r->scope->table, names, NULL},
                  &printed);
    return ms_text_keep(&printed, r->task, r->arena, text);
}

ms_status ms_read_sigma(const ms_parse_context *r, const ms_outline *outline, ms_span span,
                        const ms_errors **errors)
{
    binder b = {r, .lexer = ms_lexer_start(r->task, NULL, outline->text, span.first, span.last)};
    MS_TRY(ms_parse_formula(&b.lexer, r->scratch, &b.tree));
    MS_TRY(ms_expect_formula_end(&b.lexer));
    MS_TRY(ms_where_parse(r->task, outline, r->scratch, &b.where));
    ms_symbol *names = b.tree.names.items, *end = names + b.tree.names.count;
    for (ms_symbol *name = names; name < end; name++)
        if (!is_fitted(name))
            MS_TRY(bind_column_or_constant(&b, name));
    ms_sigma_parameter *parameters;
    size_t count = 0;
    MS_ALLOC(r->task, r->arena, parameters, b.tree.names.count);
    for (ms_symbol *name = names; name < end; name++)
        if (!is_fitted(name) && name->binding.op == MS_OP_NUMBER)
            MS_TRY(bind_parameter(&b, name, parameters, &count));
    for (ms_symbol *name = names; name < end; name++)
        if (is_fitted(name))
            name->binding = (ms_node){MS_OP_PARAMETER, (uint32_t)count, 0};
    ms_expr sigma;
    MS_TRY(ms_parse_tree_resolve(r->task, &b.tree, r->arena, &sigma));
    if (ms_expr_constant(sigma) <= 0)
        return FAIL_AT(&b, span.first, "sigma is a standard deviation, so it must be positive");
    const char *text;
    MS_TRY(print_setting(r, sigma, count, parameters, &text));
    return ms_variance_function_new(r->task, text, sigma, count, parameters, r->arena, errors);
}

bool ms_is_sigma_parameter(const ms_with *with, const char *name)
{
    for (size_t j = 0; j < with->sigma_names.count; j++)
        if (strcmp(with->sigma_names.items[j], name) == 0)
            return true;
    return false;
}
