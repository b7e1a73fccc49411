#include "language/where.h"

#include "expr/evaluate.h"
#include "expr/parse.h"

#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct reader {
    ms_task *task;
    const char *text;
    ms_arena *scratch;
    ms_where *where;
} reader;

typedef struct prior_form {
    const char *name;
    ms_prior_kind kind;
    const char *arguments;
    const char *needs;
} prior_form;

static const prior_form prior_forms[] = {
    {"normal", MS_PRIOR_NORMAL, "mean, sd", "a positive sd"},
    {"uniform", MS_PRIOR_UNIFORM, "lower, upper", "lower < upper"},
    {"loguniform", MS_PRIOR_LOGUNIFORM, "lower, upper", "0 < lower < upper"},
    {"gamma", MS_PRIOR_GAMMA, "shape, rate", "a positive shape and rate"},
    {"invgamma", MS_PRIOR_INVGAMMA, "shape, scale", "a positive shape and scale"},
    {"beta", MS_PRIOR_BETA, "a, b", "positive a and b"},
    {"cauchy", MS_PRIOR_CAUCHY, "location, scale", "a positive scale"},
};

static const char clause_forms[] =
    "write a start (a = 1), bounds (0 <= a <= 2), a prior (a ~ normal(0, 1)) or a fixed value "
    "(a := 1), with commas between them";

ms_declaration ms_declaration_default(const char *name)
{
    return (ms_declaration){.name = name, .start = NAN, .lower = -INFINITY, .upper = INFINITY};
}

ms_where_item *ms_where_find(const ms_where *where, const char *name)
{
    for (size_t i = 0; i < where->count; i++)
        if (strcmp(where->items[i].declaration.name, name) == 0)
            return &where->items[i];
    return NULL;
}

/* Gives NaN unless the span is a number, or arithmetic on numbers. */
static ms_status evaluate_constant(const reader *r, ms_span span, double *value)
{
    *value = NAN;
    ms_lexer lexer = ms_lexer_start(r->task, NULL, r->text, span.first, span.last);
    ms_parse_tree tree;
    ms_status status = ms_parse_formula(&lexer, r->scratch, &tree);
    if (status != MODSEL_OK || lexer.token.kind != MS_TOKEN_END)
        return status == MODSEL_ERROR_MODEL ? MODSEL_OK : status;
    for (size_t i = 0; i < tree.names.count; i++) {
        ms_symbol *name = &tree.names.items[i];
        if (ms_named_constant(name) != MS_OP_COUNT)
            name->binding.op = ms_named_constant(name);
        else if (!name->quoted &&
                 (strcasecmp(name->text, "inf") == 0 || strcmp(name->text, "np.inf") == 0))
            name->binding = (ms_node){MS_OP_NUMBER, 0, INFINITY};
        else
            return MODSEL_OK;
    }
    ms_expr expr;
    MS_TRY(ms_parse_tree_resolve(r->task, &tree, r->scratch, &expr));
    *value = ms_expr_constant(expr);
    return MODSEL_OK;
}

static ms_status require_number(const reader *r, ms_span span, bool finite, double *value)
{
    MS_TRY(evaluate_constant(r, span, value));
    if (isnan(*value) || (finite && isinf(*value)))
        return ms_fail_at(r->task, r->text, span.first, "expected a %snumber here",
                          isinf(*value) ? "finite " : "");
    return MODSEL_OK;
}

static ms_status declare(const reader *r, ms_span span, ms_declaration **declaration)
{
    const char *name = ms_span_string(r->text, span, r->scratch);
    MS_NEED(r->task, name);
    ms_where_item *item = ms_where_find(r->where, name);
    if (!item) {
        if (r->where->count == MS_MAX_NAMES)
            return ms_fail(r->task, MODSEL_ERROR_LIMIT, "`where` may name at most %d parameters",
                           MS_MAX_NAMES);
        MS_PUSH(r->task, r->scratch, r->where,
                ((ms_where_item){ms_declaration_default(name), span.first}));
        item = &r->where->items[r->where->count - 1];
    }
    *declaration = &item->declaration;
    return MODSEL_OK;
}

static ms_status fail_duplicate(const reader *r, size_t position, const char *name,
                                const char *what)
{
    return ms_fail_at(r->task, r->text, position, "%s has %s already", name, what);
}

static bool ends_argument(const ms_token *token)
{
    return token->kind == ',' || token->kind == ')';
}

static bool is_proper(ms_prior prior)
{
    switch (prior.kind) {
    case MS_PRIOR_NORMAL:
    case MS_PRIOR_CAUCHY:
        return prior.second > 0;
    case MS_PRIOR_UNIFORM:
        return prior.first < prior.second;
    case MS_PRIOR_LOGUNIFORM:
        return 0 < prior.first && prior.first < prior.second;
    default:
        return prior.first > 0 && prior.second > 0;
    }
}

static ms_status read_prior(const reader *r, ms_span span, ms_prior *prior)
{
    ms_lexer lexer = ms_lexer_start(r->task, NULL, r->text, span.first, span.last);
    const char *word = ms_lexer_string(&lexer, r->scratch);
    MS_NEED(r->task, word);
    const prior_form *form = prior_forms;
    while (strcasecmp(form->name, word) != 0)
        if (++form == prior_forms + MS_COUNT_OF(prior_forms))
            return ms_fail_at(
                r->task, r->text, span.first,
                "there is no distribution '%s'; there are normal, uniform, loguniform, "
                "gamma, invgamma, beta and cauchy",
                word);
    ms_lexer_next(&lexer);
    bool opened = ms_lexer_take(&lexer, '(');
    ms_span first = ms_span_until(&lexer, ends_argument);
    bool separated = ms_lexer_take(&lexer, ',');
    ms_span second = ms_span_until(&lexer, ends_argument);
    if (!opened || !separated || !ms_lexer_take(&lexer, ')'))
        return ms_fail_at(r->task, r->text, span.first,
                          "this distribution takes two numbers: %s(%s)", form->name,
                          form->arguments);
    MS_TRY(ms_lexer_expect(&lexer, MS_TOKEN_END, "a comma"));
    prior->kind = form->kind;
    MS_TRY(require_number(r, first, true, &prior->first));
    MS_TRY(require_number(r, second, true, &prior->second));
    if (!is_proper(*prior))
        return ms_fail_at(r->task, r->text, span.first, "%s(%s) needs %s", form->name,
                          form->arguments, form->needs);
    return MODSEL_OK;
}

ms_status ms_prior_parse(ms_task *task, const char *text, size_t first, size_t last,
                         ms_prior *prior)
{
    MS_SCRATCH(scratch);
    return read_prior(&(reader){task, text, &scratch, NULL}, (ms_span){first, last}, prior);
}

/* Reads "NAME = VALUE", "NAME := VALUE" or "NAME ~ PRIOR". */
static ms_status read_assignment(const reader *r, ms_span name, int relation, ms_span value)
{
    ms_declaration *parameter;
    MS_TRY(declare(r, name, &parameter));
    if (relation == '~')
        return parameter->prior.kind != MS_PRIOR_NONE
                   ? fail_duplicate(r, name.first, parameter->name, "a prior")
                   : read_prior(r, value, &parameter->prior);
    if (!isnan(parameter->start))
        return fail_duplicate(r, name.first, parameter->name, "a value");
    parameter->fixed = relation == MS_TOKEN_DEFINE;
    return require_number(r, value, true, &parameter->start);
}

static ms_status read_bound(const reader *r, ms_span name, bool is_lower, ms_span value)
{
    ms_declaration *parameter;
    MS_TRY(declare(r, name, &parameter));
    double *bound = is_lower ? &parameter->lower : &parameter->upper;
    if (isfinite(*bound))
        return fail_duplicate(r, value.first, parameter->name,
                              is_lower ? "a lower bound" : "an upper bound");
    return require_number(r, value, false, bound);
}

/* Returns 1 for < and <=, -1 for > and >=, and 0 for any other token. */
static int direction_of(const ms_token *token)
{
    if (token->kind != MS_TOKEN_OPERATOR)
        return 0;
    return (token->op == MS_OP_LESS || token->op == MS_OP_LESS_EQUAL) -
           (token->op == MS_OP_GREATER || token->op == MS_OP_GREATER_EQUAL);
}

static bool ends_part(const ms_token *token)
{
    return token->kind == ',' || token->kind == '=' || token->kind == '~' ||
           token->kind == MS_TOKEN_DEFINE || direction_of(token) != 0;
}

static bool at_clause_end(const ms_lexer *lexer)
{
    return lexer->token.kind == ',' || lexer->token.kind == MS_TOKEN_END;
}

/* A parameter of a terms model may be named log(x) or site[north], so a clause is first split at
 * its relational operators, and the part that is not a number is the name. */
static ms_status read_clause(const reader *r, ms_lexer *lexer)
{
    ms_span parts[3];
    ms_token relations[2];
    size_t count = 0;
    for (;;) {
        parts[count] = ms_span_until(lexer, ends_part);
        bool empty = parts[count].first == parts[count].last;
        if (empty || (count == 0 && at_clause_end(lexer)) || (count == 2 && !at_clause_end(lexer)))
            return ms_fail_at(r->task, r->text, lexer->token.first, "%s", clause_forms);
        if (at_clause_end(lexer))
            break;
        relations[count++] = lexer->token;
        ms_lexer_next(lexer);
    }
    int direction = direction_of(&relations[0]);
    if (count == 2 && (direction == 0 || direction_of(&relations[1]) != direction))
        return ms_fail_at(r->task, r->text, relations[1].first, "%s", clause_forms);
    if (direction == 0)
        return read_assignment(r, parts[0], relations[0].kind, parts[1]);
    double before;
    MS_TRY(evaluate_constant(r, parts[0], &before));
    if (count == 1 && isnan(before))
        return read_bound(r, parts[0], direction < 0, parts[1]);
    MS_TRY(read_bound(r, parts[1], direction > 0, parts[0]));
    return count == 2 ? read_bound(r, parts[1], direction < 0, parts[2]) : MODSEL_OK;
}

/* Describes a conflict among the clauses on one parameter, or returns NULL. */
static const char *find_conflict(const ms_declaration *p)
{
    bool variance = strcmp(p->name, "sigma2") == 0;
    if (variance && p->fixed)
        return "cannot be fixed here; give its square root with --sigma";
    if (variance && (p->upper <= 0 || p->start <= 0 || (isfinite(p->lower) && p->lower < 0)))
        return "is a variance, and so is positive";
    if (p->fixed && (isfinite(p->lower) || isfinite(p->upper) || p->prior.kind != MS_PRIOR_NONE))
        return "is fixed, so it takes no bounds or prior";
    if (p->lower == p->upper && isfinite(p->lower))
        return "has equal bounds; fix it with := instead";
    if (p->lower >= p->upper)
        return "has its lower bound above its upper bound";
    if (p->start < p->lower || p->start > p->upper)
        return "starts outside its bounds";
    return NULL;
}

ms_status ms_where_parse(ms_task *task, const ms_outline *outline, ms_arena *scratch,
                         ms_where *where)
{
    *where = (ms_where){0};
    if (!outline->has_where)
        return MODSEL_OK;
    reader r = {task, outline->text, scratch, where};
    ms_lexer lexer = ms_lexer_start(task, NULL, r.text, outline->where.first, outline->where.last);
    do
        MS_TRY(read_clause(&r, &lexer));
    while (ms_lexer_take(&lexer, ','));
    for (size_t i = 0; i < where->count; i++) {
        const ms_where_item *item = &where->items[i];
        const char *conflict = find_conflict(&item->declaration);
        if (conflict)
            return ms_fail_at(task, r.text, item->position, "%s %s", item->declaration.name,
                              conflict);
    }
    return MODSEL_OK;
}
