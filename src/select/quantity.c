#include "select/quantity.h"

#include <string.h>

/* Returns the length of a name such as V[drug] or (Intercept) at `text[at]`, or 0. */
static size_t punctuated_name_length(const char *text, size_t at)
{
    static const char INTERCEPT[] = "(Intercept)";
    if (at > 0 && ms_is_word_byte(text[at - 1]))
        return 0;
    if (strncmp(text + at, INTERCEPT, strlen(INTERCEPT)) == 0)
        return strlen(INTERCEPT);
    size_t last = at;
    while (ms_is_word_byte(text[last]))
        last++;
    while (last > at && text[last] == '[' && strchr(text + last, ']'))
        last = (size_t)(strchr(text + last, ']') - text) + 1;
    return last > at && text[last - 1] == ']' ? last - at : 0;
}

/* Puts such names in back-ticks, so that they can be typed as they are shown. */
static ms_status quote_names(ms_task *task, const char *text, ms_arena *arena, const char **quoted)
{
    MS_TEXT(out);
    bool in_quotes = false;
    for (size_t at = 0; text[at];) {
        in_quotes ^= text[at] == '`';
        const size_t length = in_quotes ? 0 : punctuated_name_length(text, at);
        if (length)
            ms_text_printf(&out, "`%.*s`", (int)length, text + at);
        else
            ms_text_printf(&out, "%c", text[at]);
        at += length ? length : 1;
    }
    return ms_text_keep(&out, task, arena, quoted);
}

ms_status ms_quantity_parse(ms_task *task, const char *text, ms_arena *arena, ms_quantity *quantity)
{
    const char *quoted;
    MS_TRY(quote_names(task, text, arena, &quoted));
    const char *equals = strchr(quoted, '=');
    ms_lexer name = ms_lexer_start(task, NULL, quoted, 0, equals ? (size_t)(equals - quoted) : 0);
    MS_NEED(task, quantity->name = ms_lexer_string(&name, arena));
    if (!equals ||
        !(ms_lexer_take(&name, MS_TOKEN_NAME) || ms_lexer_take(&name, MS_TOKEN_QUOTED_NAME)) ||
        name.token.kind != MS_TOKEN_END)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--derive takes a name and a formula, as in 'half = log(2)/k', not '%s'",
                       text);
    ms_lexer lexer =
        ms_lexer_start(task, NULL, quoted, (size_t)(equals - quoted) + 1, strlen(quoted));
    MS_TRY(ms_parse_formula(&lexer, arena, &quantity->tree));
    return ms_expect_formula_end(&lexer);
}

ms_status ms_quantity_bind(ms_task *task, ms_quantity *quantity, const ms_fit *fit, ms_arena *arena,
                           ms_expr *expr, const char **missing)
{
    for (size_t i = 0; i < quantity->tree.names.count; i++) {
        ms_symbol *name = &quantity->tree.names.items[i];
        size_t j = 0;
        while (j < fit->parameter_count && strcmp(fit->parameters[j].name, name->text) != 0)
            j++;
        name->binding = j < fit->parameter_count ? (ms_node){MS_OP_PARAMETER, (uint32_t)j, 0}
                                                 : (ms_node){ms_named_constant(name), 0, 0};
        if (name->binding.op == MS_OP_COUNT) {
            *missing = name->text;
            return MODSEL_OK;
        }
    }
    *missing = NULL;
    return ms_parse_tree_resolve(task, &quantity->tree, arena, expr);
}

static size_t count_uses(ms_expr expr, size_t parameter)
{
    size_t count = 0;
    for (size_t i = 0; i < expr.count; i++)
        count += expr.nodes[i].op == MS_OP_PARAMETER && expr.nodes[i].index == parameter;
    return count;
}

/* Returns the operator that undoes `op` for its first operand, or MS_OP_COUNT. */
static ms_op inverse_of(ms_op op)
{
    static const ms_op PAIRS[][2] = {{MS_OP_ADD, MS_OP_SUB},   {MS_OP_MUL, MS_OP_DIV},
                                     {MS_OP_NEG, MS_OP_NEG},   {MS_OP_INV, MS_OP_INV},
                                     {MS_OP_EXP, MS_OP_LOG},   {MS_OP_EXPM1, MS_OP_LOG1P},
                                     {MS_OP_CUBE, MS_OP_CBRT}, {MS_OP_SINH, MS_OP_ASINH}};
    for (size_t i = 0; i < MS_COUNT_OF(PAIRS); i++)
        if (op == PAIRS[i][0] || op == PAIRS[i][1])
            return PAIRS[i][op == PAIRS[i][0]];
    return MS_OP_COUNT;
}

ms_status ms_quantity_invert(ms_task *task, ms_expr expr, size_t parameter, ms_arena *arena,
                             ms_expr *inverse)
{
    *inverse = (ms_expr){0};
    if (count_uses(expr, parameter) != 1)
        return MODSEL_OK;
    ms_node *nodes;
    MS_ALLOC(task, arena, nodes, expr.count);
    size_t count = 0;
    nodes[count++] = (ms_node){MS_OP_PARAMETER, (uint32_t)parameter, 0};
    while (expr.count > 1) {
        const ms_op op = ms_expr_root(expr).op;
        ms_op undo = inverse_of(op);
        if (undo == MS_OP_COUNT)
            return MODSEL_OK;
        ms_expr next = ms_expr_last_operand(expr);
        if (ms_op_arity(op) == 2) {
            const bool in_last = count_uses(next, parameter) > 0;
            const ms_expr other = in_last ? ms_expr_first_operand(expr) : next;
            next = in_last ? next : ms_expr_first_operand(expr);
            /* a - x = c gives x = a - c, and a/x = c gives x = a/c. */
            const bool swaps = in_last && (op == MS_OP_SUB || op == MS_OP_DIV);
            if (swaps) {
                memmove(nodes + other.count, nodes, count * sizeof *nodes);
                undo = op;
            }
            memcpy(nodes + (swaps ? 0 : count), other.nodes, other.count * sizeof *nodes);
            count += other.count;
        }
        nodes[count++] = (ms_node){undo, 0, 0};
        expr = next;
    }
    *inverse = (ms_expr){nodes, count};
    return MODSEL_OK;
}
