#include "language/statement.h"

#include "language/description.h"
#include "language/random_term.h"
#include "language/reading.h"

static ms_status read_given(const ms_parse_context *r, const ms_outline *outline)
{
    const ms_table *table = r->scope->table;
    size_t column;
    MS_TRY(ms_read_given(r->task, outline, table, &column));
    if (table->columns[column].error)
        return ms_fail(r->task, MODSEL_ERROR_DATA, "%s", table->columns[column].error);
    if (column == r->scope->response)
        return ms_fail_at(r->task, outline->text, outline->right.first,
                          "'%s' is the response itself, and given needs predictions of it",
                          table->columns[column].name);
    r->statement->given = column;
    return MODSEL_OK;
}

/* An external learner is given all the columns of `.`, so all must be valid. */
static ms_status require_valid_dot(ms_task *task, const ms_scope *scope)
{
    for (size_t i = 0; i < scope->dot_count; i++)
        if (scope->table->columns[scope->dot[i]].error)
            return ms_fail(task, MODSEL_ERROR_DATA, "%s",
                           scope->table->columns[scope->dot[i]].error);
    return MODSEL_OK;
}

static ms_status read_external(const ms_parse_context *r, const ms_outline *outline)
{
    if (r->source->from_file)
        return ms_fail(r->task, MODSEL_ERROR_MODEL,
                       "external runs a command, so it is taken from the command line only, never "
                       "from a file of models");
    size_t first = outline->relation ? outline->left.first : outline->right.first;
    ms_lexer lexer = ms_lexer_start(r->task, NULL, outline->text, first, outline->right.last);
    MS_NEED(r->task, r->statement->command = ms_lexer_string(&lexer, r->arena));
    MS_TRY(ms_lexer_expect(&lexer, MS_TOKEN_STRING, "a command in quotes"));
    if (!*r->statement->command)
        return ms_fail_at(r->task, outline->text, first, "the command is empty");
    MS_TRY(ms_lexer_expect(&lexer, MS_TOKEN_END, "a comma or )"));
    return require_valid_dot(r->task, r->scope);
}

static ms_status read_declarations(const ms_parse_context *r, const ms_outline *outline,
                                   ms_terms *terms)
{
    ms_where where;
    MS_TRY(ms_where_parse(r->task, outline, r->scratch, &where));
    ms_declaration *declarations;
    MS_ALLOC(r->task, r->arena, declarations, where.count);
    for (size_t i = 0; i < where.count; i++) {
        ms_declaration declared = where.items[i].declaration;
        if (ms_is_sigma_parameter(&r->statement->with, declared.name))
            continue;
        MS_NEED(r->task, declared.name = ms_arena_printf(r->arena, "%s", declared.name));
        declarations[terms->declaration_count++] = declared;
    }
    terms->declarations = declarations;
    return MODSEL_OK;
}

/* A random effect among the terms becomes a setting of the `with` clause. Its grouping column is
 * left out of `.`, so the terms are parsed again once that is known. */
static ms_status parse_terms(const ms_parse_context *r, const ms_outline *outline, ms_terms *terms)
{
    const ms_span right = outline->right;
    ms_with *with = &r->statement->with;
    MS_TRY(
        ms_terms_parse(r->task, outline->text, right.first, right.last, r->scope, r->arena, terms));
    if (terms->random && with->random)
        return ms_fail_at(r->task, outline->text, outline->with.first,
                          "the terms have a random effect already, and a model may have only one");
    if (terms->random) {
        with->random = terms->random;
        MS_NEED(r->task, with->text = with->text ? ms_arena_printf(r->arena, "%s, %s", with->text,
                                                                   with->random->text)
                                                 : with->random->text);
    }
    if (!with->random)
        return MODSEL_OK;
    ms_scope narrowed;
    MS_TRY(ms_scope_without_group(r->task, r->scope, with->random->group, r->scratch, &narrowed));
    return ms_terms_parse(r->task, outline->text, right.first, right.last, &narrowed, r->arena,
                          terms);
}

static ms_status read_terms(const ms_parse_context *r, const ms_outline *outline)
{
    if (outline->relation != '~')
        return ms_fail_at(r->task, outline->text, outline->right.first - (outline->relation != 0),
                          "%s takes terms with a ~ first, as in %s(y ~ .)", outline->call->name,
                          outline->call->name);
    ms_transform transform;
    MS_TRY(ms_read_response_transform(r, outline, &transform));
    ms_terms *terms;
    MS_ALLOC(r->task, r->arena, terms, 1);
    MS_TRY(parse_terms(r, outline, terms));
    const ms_term *smooth = ms_terms_find_smooth(terms);
    if (smooth && outline->call && !outline->call->fits_smooths)
        return ms_fail_at(r->task, outline->text, outline->right.first,
                          "%s is not available in %s; ns(x, 4) is a spline with no penalty of its "
                          "own, and gam(y ~ .) selects among smooth terms",
                          smooth->text, outline->call->name);
    if (terms->not_removed)
        MS_TRY(ms_warn(r->task, r->arena, &r->statement->notes, "nothing_removed",
                       "`- %s` has no effect, as no earlier term is that one; for a difference "
                       "write I(a - b)",
                       terms->not_removed));
    terms->transform = transform;
    r->statement->terms = terms;
    return read_declarations(r, outline, terms);
}

const ms_family *ms_statement_family(const ms_parse_context *r)
{
    const char *option = r->task->options->family;
    const ms_family *named = r->statement->with.family ? r->statement->with.family
                             : option                  ? ms_family_find(option)
                                                       : NULL;
    if (named)
        return named;
    if (r->scope->counts_successes)
        return ms_family_default(2);
    if (r->scope->response == MS_NO_COLUMN)
        return ms_family_default(0);
    const ms_column *response = &r->scope->table->columns[r->scope->response];
    return ms_family_default(response->kind == MS_KIND_BOOLEAN ? 2 : response->level_count);
}

/* A call's `where` is only for the parameters of its sigma, so it counts as part of the clause. */
static ms_status read_call_where(const ms_parse_context *r, const ms_outline *outline)
{
    ms_with *with = &r->statement->with;
    ms_where where;
    MS_TRY(ms_where_parse(r->task, outline, r->scratch, &where));
    for (const ms_where_item *item = where.items; item < where.items + where.count; item++)
        if (!ms_is_sigma_parameter(with, item->declaration.name))
            return ms_fail_at(
                r->task, outline->text, item->position,
                "%s takes no `where`, except for the parameters of sigma=", outline->call->name);
    MS_NEED(r->task, with->text = ms_arena_printf(r->arena, "%s where%s", with->text,
                                                  outline->text + outline->where.first));
    return MODSEL_OK;
}

static ms_status read_own_language(const ms_parse_context *r)
{
    ms_outline outline;
    MS_TRY(ms_outline_read(r->task, r->scope->kinds, r->source->text, &outline));
    MS_TRY(ms_read_with(r, &outline));
    if (!outline.call) {
        r->statement->kind =
            &r->scope->kinds[outline.relation == '~' ? MS_MODEL_TERMS : MS_MODEL_FORMULA];
        return outline.relation == '~' ? read_terms(r, &outline) : ms_read_formula(r, &outline);
    }
    r->statement->kind = outline.call;
    if (outline.call->syntax == MS_MODEL_CALL_FORMULA)
        return ms_read_varied(r, &outline);
    if (outline.has_where)
        MS_TRY(read_call_where(r, &outline));
    if (outline.call->syntax == MS_MODEL_CALL_COLUMN)
        MS_TRY(read_given(r, &outline));
    else if (outline.call->syntax == MS_MODEL_CALL_COMMAND)
        MS_TRY(read_external(r, &outline));
    else
        MS_TRY(read_terms(r, &outline));
    return ms_read_arguments(r, &outline);
}

/* Whether the tree has exp(a), or a number raised to a variable power, as in 2^(-t/h). */
static bool has_exponential(ms_expr expr)
{
    for (size_t i = 0; i < expr.count; i++) {
        ms_op op = expr.nodes[i].op;
        ms_expr part = {expr.nodes, i + 1};
        if (op == MS_OP_EXP || op == MS_OP_EXPM1)
            return true;
        if (op != MS_OP_POW)
            continue;
        ms_expr exponent = ms_expr_last_operand(part);
        if (expr.nodes[i - exponent.count - 1].op == MS_OP_NUMBER &&
            ms_structure_of(exponent).variables > 0)
            return true;
    }
    return false;
}

/* A formula that holds the inverse of the family's default link may be meant as the mean itself. */
static ms_status reject_double_link(const ms_parse_context *r)
{
    const ms_formula *formula = r->statement->formula;
    const ms_family *family = ms_statement_family(r);
    if (!formula || r->task->options->link || r->statement->with.link)
        return MODSEL_OK;
    if (family->default_link == &ms_link_log && !formula->imported &&
        has_exponential(formula->right))
        return ms_fail(r->task, MODSEL_ERROR_MODEL,
                       "the %s family's log link would wrap %s in a second exp: add --link "
                       "identity if the formula is the mean, or --link log if it is the "
                       "logarithm of the mean",
                       family->name, r->statement->name);
    if (family->default_link != &ms_link_logit || ms_expr_root(formula->right).op != MS_OP_LOGISTIC)
        return MODSEL_OK;
    return ms_fail(r->task, MODSEL_ERROR_MODEL,
                   "the binomial family's logit link would apply logistic a second time in %s: add "
                   "--link identity if the formula is the probability, or --link logit if it is "
                   "the log odds",
                   r->statement->name);
}

ms_status ms_statement_parse(ms_task *task, const ms_source *source, const ms_scope *scope,
                             ms_arena *arena, ms_statement *statement)
{
    *statement = (ms_statement){.given = MS_NO_COLUMN, .kind = &scope->kinds[MS_MODEL_FORMULA]};
    MS_NEED(task, statement->name = ms_source_name(source, arena));
    if (source->callback) {
        statement->kind = &scope->kinds[MS_MODEL_CALLBACK];
        statement->text = statement->name;
        statement->callback = source->callback;
        return require_valid_dot(task, scope);
    }
    statement->text = ms_model_body(source->text);
    if (source->error)
        return ms_fail(task, MODSEL_ERROR_MODEL, "%s", source->error);
    MS_SCRATCH(scratch);
    ms_parse_context context = {task, source, scope, arena, &scratch, statement};
    MS_TRY(source->dialect ? ms_read_imported(&context) : read_own_language(&context));
    return reject_double_link(&context);
}

void ms_statement_mark_columns(const ms_statement *statement, const ms_scope *scope, bool *used)
{
    if (statement->formula)
        ms_expr_mark_columns(statement->formula->right, used);
    for (size_t j = 0; statement->formula && j < statement->formula->parameter_count; j++)
        if (statement->formula->parameters[j].is_grouped)
            used[statement->formula->parameters[j].group] = true;
    if (statement->terms)
        ms_terms_mark_columns(statement->terms, used);
    if (statement->with.random) {
        used[statement->with.random->group] = true;
        ms_terms_mark_columns(&statement->with.random->effects, used);
    }
    const ms_errors *errors = statement->with.errors;
    if (errors && errors->structure->mark_columns)
        errors->structure->mark_columns(errors, used);
    if (statement->given != MS_NO_COLUMN)
        used[statement->given] = true;
    if (statement->callback || statement->command)
        for (size_t i = 0; i < scope->dot_count; i++)
            used[scope->dot[i]] = true;
}
