/* A recursive-descent parser. From lowest precedence to highest, its rules are or, and, not,
 * comparison, sum, product, sign, power and operand. It emits nodes in postfix order. */
#include "expr/parse.h"

#include "base/spelling.h"
#include "expr/copy_marks.h"
#include "expr/functions.h"
#include "expr/spellings.h"

#include <math.h>
#include <string.h>

enum { MAX_OPERATOR_NAME = 31, MAX_OPERANDS = 3 };

typedef struct parser {
    ms_lexer *lexer;
    ms_task *task;
    ms_arena *scratch;
    ms_parse_tree *tree;
    int nesting;
    bool in_test; /* within the first argument of ifelse */
    bool reads_groups;
} parser;

static ms_status parse_condition(parser *p);
static ms_status parse_signed(parser *p);

static ms_status fail_limit(const parser *p, int limit, const char *what)
{
    return MS_FAIL_LIMIT_AT(p->task, p->lexer->text, p->lexer->token.first,
                            "a formula may have at most %d %s", limit, what);
}

static ms_status emit(parser *p, ms_op op, uint32_t index, double value)
{
    if (p->tree->nodes.count == MS_MAX_NODES)
        return fail_limit(p, MS_MAX_NODES, "nodes");
    MS_PUSH(p->task, p->scratch, &p->tree->nodes, ((ms_node){op, index, value}));
    return MODSEL_OK;
}

/* Moves the last `count` subtrees out of the parse tree. */
static ms_status take_operands(parser *p, int count, ms_expr *operands)
{
    while (count-- > 0) {
        ms_expr whole = {p->tree->nodes.items, p->tree->nodes.count};
        ms_expr last = ms_expr_subtree(whole, whole.count - 1);
        p->tree->nodes.count -= last.count;
        MS_NEED(p->task,
                last.nodes = ms_arena_copy(p->scratch, last.nodes, last.count, sizeof(ms_node)));
        operands[count] = last;
    }
    return MODSEL_OK;
}

static ms_status emit_operand(parser *p, ms_expr operand)
{
    for (size_t i = 0; i < operand.count; i++)
        MS_TRY(emit(p, operand.nodes[i].op, operand.nodes[i].index, operand.nodes[i].value));
    return MODSEL_OK;
}

static ms_status emit_function(parser *p, const ms_function *function)
{
    ms_expr operands[MAX_OPERANDS] = {0};
    if (*function->nodes == '$')
        MS_TRY(take_operands(p, function->arity, operands));
    for (const char *at = function->nodes; *at; at += *at == ' ') {
        char word[MAX_OPERATOR_NAME + 1] = "";
        size_t length = strcspn(at, " ");
        ms_op op = ms_op_find(memcpy(word, at, length));
        at += length;
        size_t count = p->tree->nodes.count;
        ms_node *operand = op == MS_OP_ROUND && *at ? &p->tree->nodes.items[count - 1] : NULL;
        if (ms_op_takes_pair(op))
            MS_TRY(emit(p, MS_OP_PAIR, 0, 0));
        if (*word == '$')
            MS_TRY(emit_operand(p, operands[word[1] - '1']));
        else if (op == MS_OP_COUNT)
            MS_TRY(emit(p, MS_OP_NUMBER, 0, *word - '0'));
        else if (operand && operand->op == MS_OP_NUMBER) /* an integer is no parameter */
            *operand = (ms_node){MS_OP_NUMBER, 0, nearbyint(operand->value)};
        else
            MS_TRY(emit(p, op, 0, 0));
    }
    return MODSEL_OK;
}

static ms_status emit_name(parser *p, ms_symbol name)
{
    size_t index = 0;
    for (; index < p->tree->names.count; index++) {
        const ms_symbol *known = &p->tree->names.items[index];
        if (known->quoted != name.quoted || strcmp(known->text, name.text) != 0)
            continue;
        if (strcmp(known->group ? known->group : "", name.group ? name.group : "") != 0)
            return ms_fail_at(p->task, p->lexer->text, name.position,
                              "%s is also written %s[%s]; write it the same way each time, or use "
                              "two names",
                              name.text, name.text, known->group ? known->group : name.group);
        return emit(p, MS_OP_VARIABLE, (uint32_t)index, 0);
    }
    if (index == MS_MAX_NAMES)
        return fail_limit(p, MS_MAX_NAMES, "names");
    MS_PUSH(p->task, p->scratch, &p->tree->names, name);
    return emit(p, MS_OP_VARIABLE, (uint32_t)index, 0);
}

static ms_status parse_number(parser *p, double sign)
{
    const ms_token *token = &p->lexer->token;
    if (!isfinite(token->value))
        return ms_fail_at(p->task, p->lexer->text, token->first, "this number is too large");
    MS_TRY(emit(p, MS_OP_NUMBER, token->decimal ? (uint32_t)token->first + 1 : 0,
                sign * token->value));
    ms_lexer_next(p->lexer);
    return MODSEL_OK;
}

/* Explains why `expected` did not follow a complete operand. */
static ms_status fail_after_operand(const ms_lexer *lexer, const char *expected)
{
    const ms_token *token = &lexer->token;
    if (token->kind == MS_TOKEN_OPERATOR && ms_op_compares(token->op))
        return ms_fail_at(lexer->task, lexer->text, token->first,
                          "each comparison needs parentheses of its own, as in (x > 0)*(x < 1)");
    if (ms_lexer_at_word(lexer, "WHERE") || ms_lexer_at_word(lexer, "Where"))
        return ms_fail_at(lexer->task, lexer->text, token->first, "write `where` in lower case");
    if (token->kind == MS_TOKEN_NAME && lexer->previous_kind == MS_TOKEN_NUMBER &&
        !ms_lexer_at_word(lexer, "where")) {
        size_t number = lexer->previous_last;
        while (number > 0 && strchr("0123456789.", lexer->text[number - 1]))
            number--;
        return ms_fail_at(lexer->task, lexer->text, token->first,
                          "an operator is missing: to multiply, write %.*s*%.*s",
                          (int)(lexer->previous_last - number), lexer->text + number,
                          (int)(token->last - token->first), lexer->text + token->first);
    }
    if ((token->kind == MS_TOKEN_NAME && !ms_lexer_at_word(lexer, "where")) ||
        token->kind == MS_TOKEN_NUMBER || token->kind == MS_TOKEN_QUOTED_NAME || token->kind == '(')
        return ms_fail_at(lexer->task, lexer->text, token->first,
                          "an operator is missing: write * to multiply%s",
                          lexer->previous_kind == MS_TOKEN_NAME
                              ? ", and back-ticks around a column's name that has spaces"
                              : "");
    return ms_lexer_unexpected(lexer, expected);
}

ms_status ms_expect_formula_end(const ms_lexer *lexer)
{
    if (lexer->token.kind == MS_TOKEN_END)
        return MODSEL_OK;
    if (lexer->token.kind == ')')
        return ms_fail_at(lexer->task, lexer->text, lexer->token.first, "this ) closes nothing");
    return fail_after_operand(lexer, "an operator");
}

static ms_status close_group(parser *p, size_t opening, char closer)
{
    if (ms_lexer_take(p->lexer, closer))
        return MODSEL_OK;
    if (p->lexer->token.kind == MS_TOKEN_END || ms_lexer_at_word(p->lexer, "where"))
        return ms_fail_at(p->task, p->lexer->text, opening, "this %c is never closed",
                          p->lexer->text[opening]);
    return fail_after_operand(p->lexer, closer == ')' ? "an operator or )" : "an operator or |");
}

/* Whether the parentheses that open at the lexer hold exactly one argument. */
static bool has_one_argument(ms_lexer lexer)
{
    int depth = 0;
    do {
        depth += (lexer.token.kind == '(') - (lexer.token.kind == ')');
        if (depth == 1 && lexer.token.kind == ',')
            return false;
        ms_lexer_next(&lexer);
    } while (depth > 0 && lexer.token.kind != MS_TOKEN_END);
    return true;
}

static ms_status unknown_function(const parser *p, const ms_symbol *name)
{
    const char *text = p->lexer->text, *word = name->text;
    if (strcmp(word, "poly") == 0 || strcmp(word, "factor") == 0 || strcmp(word, "legendre") == 0 ||
        strcmp(word, "ns") == 0 || strcmp(word, "I") == 0)
        return ms_fail_at(p->task, text, name->position,
                          "%s() is a whole term of a model written with ~, as in y ~ %s(...)", word,
                          word);
    const char *advice = ms_function_advice(word);
    MS_TEXT(near);
    ms_function_suggest(word, &near);
    const char *suggestion = ms_text_string(&near);
    if (advice)
        return ms_fail_at(p->task, text, name->position, "there is no function '%s'; %s", word,
                          advice);
    if (*suggestion)
        return ms_fail_at(p->task, text, name->position,
                          "there is no function '%s'; did you mean %s?", word, suggestion);
    /* Only a name that could be a parameter, before one argument, could begin a product. */
    if (p->lexer->syntax->functions || ms_without_library(word) != word ||
        !has_one_argument(*p->lexer))
        return ms_fail_at(p->task, text, name->position, "there is no function '%s'", word);
    return ms_fail_at(p->task, text, name->position,
                      "there is no function '%s'; to multiply, write %s*(...)", word, word);
}

static bool has_ordered_bounds(const ms_parse_tree *tree)
{
    const ms_node *last = &tree->nodes.items[tree->nodes.count - 1];
    return last->op == MS_OP_NUMBER && last[-1].op == MS_OP_NUMBER && last[-1].value <= last->value;
}

/* Skips the `sd =` of a named argument, which must be in its usual place. */
static ms_status skip_argument_name(parser *p, const ms_function *function, int index)
{
    ms_lexer next = *p->lexer;
    if (!ms_lexer_take(&next, MS_TOKEN_NAME) || !ms_lexer_take(&next, '='))
        return MODSEL_OK;
    const char *word = ms_lexer_string(p->lexer, p->scratch),
               *names = ms_argument_names(function->name);
    MS_NEED(p->task, word);
    if (ms_keyword_position(names, word) != index + 1)
        return ms_fail_at(
            p->task, p->lexer->text, p->lexer->token.first,
            "%s takes no '%s =' here; give its arguments in order%s%s; to compare, write ==",
            function->name, word, *names ? ": " : "", names);
    *p->lexer = next;
    return MODSEL_OK;
}

/* Emits besselJ(x, order), or jv(order, x) if `order_first`. */
static ms_status emit_bessel(parser *p, const ms_symbol *name, bool order_first)
{
    ms_expr operands[2] = {0};
    MS_TRY(take_operands(p, 2, operands));
    const ms_node order = ms_expr_root(operands[!order_first]);
    if (order.op != MS_OP_NUMBER || (order.value != 0 && order.value != 1))
        return ms_fail_at(p->task, p->lexer->text, name->position,
                          "the order of %s, its %s argument, must be 0 or 1", name->text,
                          order_first ? "first" : "second");
    MS_TRY(emit_operand(p, operands[order_first]));
    return emit(p, order.value == 0 ? MS_OP_J0 : MS_OP_J1, 0, 0);
}

/* Parses shared=[a, b], or shared=a. */
static ms_status parse_shared(parser *p, ms_parsed_repeat *repeat)
{
    ms_lexer *lexer = p->lexer;
    if (!ms_lexer_at_word(lexer, "shared"))
        return ms_lexer_unexpected(lexer, "shared=[...]");
    ms_lexer_next(lexer);
    MS_TRY(ms_lexer_expect(lexer, '=', "="));
    const bool is_list = ms_lexer_take(lexer, '[');
    if (is_list && ms_lexer_take(lexer, ']'))
        return MODSEL_OK;
    do {
        ms_symbol name = {.text = ms_lexer_string(lexer, p->scratch),
                          .position = lexer->token.first};
        MS_NEED(p->task, name.text);
        MS_TRY(ms_lexer_expect(lexer, MS_TOKEN_NAME, "the name of a parameter"));
        MS_PUSH(p->task, p->scratch, &repeat->shared, name);
    } while (is_list && ms_lexer_take(lexer, ','));
    return is_list ? ms_lexer_expect(lexer, ']', "a comma or ]") : MODSEL_OK;
}

static ms_status parse_repeat(parser *p, size_t position)
{
    ms_lexer *lexer = p->lexer;
    if (!lexer->takes_repeats)
        return ms_fail_at(p->task, lexer->text, position,
                          "repeat belongs on the right of a formula written with =, and not inside "
                          "another repeat");
    const size_t opening = lexer->token.first;
    ms_lexer_next(lexer);
    double count = lexer->token.value, total = count;
    if (lexer->token.kind != MS_TOKEN_NUMBER || count < 1 || count != floor(count))
        return ms_fail_at(p->task, lexer->text, lexer->token.first,
                          "repeat takes first a whole number of copies from 1, or a range such as "
                          "1..4");
    for (size_t k = 0; k < p->tree->repeats.count; k++)
        total += p->tree->repeats.items[k].count;
    if (total > MS_MAX_COPIES)
        return fail_limit(p, MS_MAX_COPIES, "copies in its repeats");
    ms_parsed_repeat repeat = {.count = (uint32_t)count, .position = position};
    ms_lexer_next(lexer);
    MS_TRY(ms_lexer_expect(lexer, ',', "a comma, as in repeat(3, ...) or repeat(1..4, ...)"));
    lexer->takes_repeats = false;
    MS_TRY(parse_condition(p));
    lexer->takes_repeats = true;
    ms_node *root = &p->tree->nodes.items[p->tree->nodes.count - 1];
    if (ms_op_arity(root->op) == 0)
        return ms_fail_at(p->task, lexer->text, position, MS_COPIES_ARE_EQUAL);
    root->index = (uint32_t)p->tree->repeats.count + 1;
    if (ms_lexer_take(lexer, ','))
        MS_TRY(parse_shared(p, &repeat));
    MS_PUSH(p->task, p->scratch, &p->tree->repeats, repeat);
    return close_group(p, opening, ')');
}

static ms_status parse_call(parser *p, const ms_symbol *name)
{
    if (strcmp(name->text, "repeat") == 0)
        return parse_repeat(p, name->position);
    ms_function function;
    if (!ms_function_find(p->lexer->syntax, name->text, 1, &function))
        return unknown_function(p, name);
    bool variadic = strcmp(function.nodes, "min") == 0 || strcmp(function.nodes, "max") == 0;
    size_t opening = p->lexer->token.first;
    ms_lexer_next(p->lexer);
    int count = 0;
    for (bool more = p->lexer->token.kind != ')'; more; more = ms_lexer_take(p->lexer, ',')) {
        if (variadic && count == 2) {
            MS_TRY(emit_function(p, &function));
            count--;
        }
        MS_TRY(skip_argument_name(p, &function, count));
        const bool was_in_test = p->in_test;
        p->in_test |= count == 0 && strcmp(function.nodes, "ifelse") == 0;
        MS_TRY(parse_condition(p));
        p->in_test = was_in_test;
        count++;
    }
    MS_TRY(close_group(p, opening, ')'));
    ms_function_find(p->lexer->syntax, name->text, count, &function);
    if (count != function.arity)
        return ms_fail_at(p->task, p->lexer->text, name->position, "%s takes %d argument%s, not %d",
                          name->text, function.arity, function.arity == 1 ? "" : "s", count);
    if (*function.nodes == '$' && strcmp(function.nodes + 2, " j0") == 0)
        return emit_bessel(p, name, function.nodes[1] == '2');
    /* A dialect's longer expansion is needed only for bounds that might cross. */
    if (strcmp(function.name, "clamp") == 0 && has_ordered_bounds(p->tree))
        function.nodes = "$1 $2 max $3 min";
    return emit_function(p, &function);
}

static ms_status parse_group(parser *p, ms_symbol *name)
{
    ms_lexer *lexer = p->lexer;
    if (lexer->token.kind != MS_TOKEN_NAME && lexer->token.kind != MS_TOKEN_QUOTED_NAME)
        return ms_fail_at(
            p->task, lexer->text, lexer->token.first,
            "the brackets after %s take the column that holds the groups, as in %s[g]", name->text,
            name->text);
    MS_NEED(p->task, name->group = ms_lexer_string(lexer, p->scratch));
    ms_lexer_next(lexer);
    return ms_lexer_expect(lexer, ']', "] after one grouping column");
}

static ms_status parse_name(parser *p)
{
    ms_symbol name = {.text = ms_lexer_string(p->lexer, p->scratch),
                      .position = p->lexer->token.first,
                      .quoted = p->lexer->token.kind == MS_TOKEN_QUOTED_NAME};
    MS_NEED(p->task, name.text);
    ms_lexer_next(p->lexer);
    if (p->reads_groups && ms_lexer_take(p->lexer, '['))
        MS_TRY(parse_group(p, &name));
    return !name.quoted && !name.group && p->lexer->token.kind == '(' ? parse_call(p, &name)
                                                                      : emit_name(p, name);
}

/* Where an operand is due, `where(` is NumPy's function and not the clause. */
static bool at_where_clause(ms_lexer lexer)
{
    if (!ms_lexer_at_word(&lexer, "where"))
        return false;
    ms_lexer_next(&lexer);
    return lexer.token.kind != '(';
}

static ms_status parse_operand(parser *p)
{
    int kind = p->lexer->token.kind;
    if (kind == MS_TOKEN_NUMBER)
        return parse_number(p, 1);
    if (kind == MS_TOKEN_QUOTED_NAME || (kind == MS_TOKEN_NAME && !at_where_clause(*p->lexer)))
        return parse_name(p);
    bool bar = kind == '|' && p->lexer->syntax->bars;
    if (kind != '(' && !bar)
        return ms_lexer_unexpected(p->lexer, "a number, a name or (");
    size_t opening = p->lexer->token.first;
    ms_lexer_next(p->lexer);
    MS_TRY(parse_condition(p));
    MS_TRY(close_group(p, opening, bar ? '|' : ')'));
    return bar ? emit(p, MS_OP_ABS, 0, 0) : MODSEL_OK;
}

static bool at_exponent(const ms_lexer *lexer)
{
    return ms_lexer_at_operator(lexer, MS_OP_POW) || lexer->token.kind == MS_TOKEN_SUPERSCRIPT;
}

/* Parses the exponent after a base, if there is one. */
static ms_status parse_exponent(parser *p)
{
    if (!at_exponent(p->lexer))
        return MODSEL_OK;
    if (ms_lexer_take(p->lexer, MS_TOKEN_OPERATOR))
        MS_TRY(parse_signed(p));
    else
        MS_TRY(parse_number(p, 1));
    const ms_function *power = p->lexer->syntax->power;
    return power ? emit_function(p, power) : emit(p, MS_OP_POW, 0, 0);
}

/* Parses what follows a unary minus: -2 is one node, but -2^2 is -(2^2). */
static ms_status parse_negated(parser *p)
{
    ms_lexer *lexer = p->lexer;
    if (lexer->token.kind != MS_TOKEN_NUMBER) {
        MS_TRY(parse_signed(p));
        return emit(p, MS_OP_NEG, 0, 0);
    }
    MS_TRY(parse_number(p, -1));
    if (!at_exponent(lexer) ||
        (lexer->syntax->signed_literals && lexer->text[lexer->token.first] == '^'))
        return parse_exponent(p);
    p->tree->nodes.items[p->tree->nodes.count - 1].value *= -1;
    MS_TRY(parse_exponent(p));
    return emit(p, MS_OP_NEG, 0, 0);
}

/* Every cycle of the grammar passes through here, so this bounds the stack. */
static ms_status parse_signed(parser *p)
{
    if (++p->nesting > MS_MAX_NESTING)
        return fail_limit(p, MS_MAX_NESTING, "levels of nesting");
    if (ms_lexer_at_operator(p->lexer, MS_OP_SUB)) {
        ms_lexer_next(p->lexer);
        MS_TRY(parse_negated(p));
    } else if (ms_lexer_at_operator(p->lexer, MS_OP_ADD)) {
        ms_lexer_next(p->lexer);
        MS_TRY(parse_signed(p));
    } else {
        MS_TRY(parse_operand(p));
        MS_TRY(parse_exponent(p));
    }
    p->nesting--;
    return MODSEL_OK;
}

static ms_status parse_product(parser *p)
{
    ms_lexer *lexer = p->lexer;
    MS_TRY(parse_signed(p));
    for (;;) {
        ms_op op = MS_OP_MUL;
        const ms_function *word = lexer->token.word;
        if (ms_lexer_at_operator(lexer, MS_OP_MUL) || ms_lexer_at_operator(lexer, MS_OP_DIV)) {
            op = lexer->token.op;
            ms_lexer_next(lexer);
        } else if (!lexer->syntax->juxtaposition || lexer->previous_kind != ')' ||
                   lexer->token.kind != '(') {
            return MODSEL_OK;
        }
        MS_TRY(parse_signed(p));
        MS_TRY(word ? emit_function(p, word) : emit(p, op, 0, 0));
    }
}

static ms_status parse_sum(parser *p)
{
    MS_TRY(parse_product(p));
    while (ms_lexer_at_operator(p->lexer, MS_OP_ADD) || ms_lexer_at_operator(p->lexer, MS_OP_SUB)) {
        ms_op op = p->lexer->token.op;
        ms_lexer_next(p->lexer);
        MS_TRY(parse_product(p));
        MS_TRY(emit(p, op, 0, 0));
    }
    return MODSEL_OK;
}

static bool is_name(const ms_lexer *lexer)
{
    return lexer->token.kind == MS_TOKEN_NAME || lexer->token.kind == MS_TOKEN_QUOTED_NAME;
}

ms_status ms_parse_text_comparison(ms_lexer *lexer, ms_arena *arena, ms_text_comparison *comparison)
{
    static const struct {
        const char *sign;
        ms_op mirrored;
    } OPS[MS_OP_COUNT] = {
        [MS_OP_LESS] = {"<", MS_OP_GREATER}, [MS_OP_LESS_EQUAL] = {"<=", MS_OP_GREATER_EQUAL},
        [MS_OP_GREATER] = {">", MS_OP_LESS}, [MS_OP_GREATER_EQUAL] = {">=", MS_OP_LESS_EQUAL},
        [MS_OP_EQUAL] = {"==", MS_OP_EQUAL}, [MS_OP_NOT_EQUAL] = {"!=", MS_OP_NOT_EQUAL}};
    *comparison = (ms_text_comparison){0};
    const bool text_is_first = lexer->token.kind == MS_TOKEN_STRING;
    if (!text_is_first && !is_name(lexer))
        return MODSEL_OK;
    ms_lexer second = *lexer;
    ms_lexer_next(&second);
    const ms_op op = second.token.op;
    if (second.token.kind != MS_TOKEN_OPERATOR || !ms_op_compares(op))
        return MODSEL_OK;
    ms_lexer_next(&second);
    const ms_lexer *column = text_is_first ? &second : lexer,
                   *text = text_is_first ? lexer : &second;
    if (!is_name(column) || text->token.kind != MS_TOKEN_STRING)
        return MODSEL_OK;
    comparison->op = text_is_first ? OPS[op].mirrored : op;
    comparison->column = ms_lexer_string(column, arena);
    comparison->text = ms_lexer_string(text, arena);
    comparison->name = ms_arena_printf(
        arena, "%.*s %s %.*s", (int)(column->token.last - column->token.first),
        lexer->text + column->token.first, OPS[comparison->op].sign,
        (int)(text->token.last - text->token.first), lexer->text + text->token.first);
    MS_NEED(lexer->task, comparison->column && comparison->text && comparison->name);
    *lexer = second;
    ms_lexer_next(lexer);
    return MODSEL_OK;
}

static ms_status parse_comparison(parser *p)
{
    const size_t position = p->lexer->token.first;
    ms_text_comparison with_text;
    MS_TRY(ms_parse_text_comparison(p->lexer, p->scratch, &with_text));
    if (with_text.name)
        return emit_name(p,
                         (ms_symbol){.text = with_text.name, .position = position, .quoted = true});
    MS_TRY(parse_sum(p));
    ms_op op = p->lexer->token.op;
    if (p->lexer->token.kind != MS_TOKEN_OPERATOR || !ms_op_compares(op))
        return MODSEL_OK;
    ms_lexer_next(p->lexer);
    MS_TRY(parse_sum(p));
    return emit(p, op, 0, 0);
}

/* Compares the last operand with 0. */
static ms_status emit_test(parser *p, ms_op op)
{
    MS_TRY(emit(p, MS_OP_NUMBER, 0, 0));
    return emit(p, op, 0, 0);
}

static ms_status parse_negation(parser *p)
{
    ms_lexer *lexer = p->lexer;
    size_t count = 0;
    if (!lexer->syntax->logic && !p->in_test)
        return parse_comparison(p);
    for (; lexer->token.kind == '!' || lexer->token.kind == '~' || ms_lexer_at_word(lexer, "not");
         count++) {
        ms_lexer next = *lexer;
        ms_lexer_next(&next);
        if (is_name(lexer) && (next.token.kind == MS_TOKEN_OPERATOR ||
                               next.token.kind == MS_TOKEN_END || next.token.kind == ')'))
            break; /* a column that is called `not` */
        *lexer = next;
    }
    MS_TRY(parse_comparison(p));
    return count == 0 ? MODSEL_OK : emit_test(p, count % 2 ? MS_OP_EQUAL : MS_OP_NOT_EQUAL);
}

/* Takes the word, or the sign once or twice. */
static bool take_connective(ms_lexer *lexer, const char *word, char sign)
{
    if (ms_lexer_at_word(lexer, word))
        return ms_lexer_take(lexer, MS_TOKEN_NAME);
    if (!ms_lexer_take(lexer, sign))
        return false;
    ms_lexer_take(lexer, sign);
    return true;
}

/* A formula joins only conditions, so that the (1 | g) of a random effect is not read as one. */
static bool can_connect(const parser *p)
{
    const ms_node *last = &p->tree->nodes.items[p->tree->nodes.count - 1];
    while (last->op == MS_OP_MIN || last->op == MS_OP_MAX)
        last--;
    return p->lexer->syntax->logic || p->in_test ||
           (!p->lexer->syntax->bars && ms_op_compares(last->op));
}

/* Makes the last operand 0 or 1. A formula is not charged for a test that changes nothing. */
static ms_status emit_truth_value(parser *p)
{
    const ms_op last = p->tree->nodes.items[p->tree->nodes.count - 1].op;
    return !p->lexer->syntax->logic && ms_op_compares(last) ? MODSEL_OK
                                                            : emit_test(p, MS_OP_NOT_EQUAL);
}

/* Of truth values, `and` is the minimum and `or` the maximum. */
static ms_status parse_connected(parser *p, ms_op op)
{
    const bool is_or = op == MS_OP_MAX;
    MS_TRY(is_or ? parse_connected(p, MS_OP_MIN) : parse_negation(p));
    while (can_connect(p) && take_connective(p->lexer, is_or ? "or" : "and", is_or ? '|' : '&')) {
        MS_TRY(emit_truth_value(p));
        MS_TRY(is_or ? parse_connected(p, MS_OP_MIN) : parse_negation(p));
        MS_TRY(emit_truth_value(p));
        MS_TRY(emit(p, op, 0, 0));
    }
    return MODSEL_OK;
}

static ms_status parse_condition(parser *p)
{
    return parse_connected(p, MS_OP_MAX);
}

ms_status ms_parse_grouped_formula(ms_lexer *lexer, ms_arena *scratch, ms_parse_tree *tree)
{
    *tree = (ms_parse_tree){0};
    parser p = {lexer, lexer->task, scratch, tree, .reads_groups = true};
    return lexer->syntax->bare_comparisons ? parse_condition(&p) : parse_sum(&p);
}

ms_status ms_parse_formula(ms_lexer *lexer, ms_arena *scratch, ms_parse_tree *tree)
{
    *tree = (ms_parse_tree){0};
    parser p = {lexer, lexer->task, scratch, tree, .nesting = 0};
    return lexer->syntax->bare_comparisons ? parse_condition(&p) : parse_sum(&p);
}
