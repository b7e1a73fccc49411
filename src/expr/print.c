#include "expr/print.h"

#include "base/number.h"
#include "expr/derived.h"
#include "expr/notations/notation.h"

#include <math.h>
#include <string.h>

static const ms_notation_rules *const notations[] = {
    [MS_NOTATION_MODSEL] = &ms_notation_modsel, [MS_NOTATION_PYTHON] = &ms_notation_python,
    [MS_NOTATION_C] = &ms_notation_c,           [MS_NOTATION_LATEX] = &ms_notation_latex,
    [MS_NOTATION_MATHML] = &ms_notation_mathml,
};

typedef struct printer {
    const ms_print_style *style;
    const ms_notation_rules *rules;
    ms_text *out;
    /* The number whose minus has been written already, as the operator before it. */
    const ms_node *unsigned_number;
} printer;

static void print_tree(printer *p, ms_expr expr);

static ms_op_form form_of(const printer *p, ms_op op)
{
    if (p->rules->forms[op].pattern)
        return p->rules->forms[op];
    return (ms_op_form)MS_FORM_ATOM(ms_op_arity(op) == 1 ? p->rules->unary_call
                                                         : p->rules->binary_call);
}

static bool shown_as_number(const printer *p, const ms_node *node, double *value)
{
    bool filled_in = node->op == MS_OP_PARAMETER && !p->style->parameter_names;
    *value = filled_in ? p->style->values[node->index] : node->value;
    if (node == p->unsigned_number)
        *value = -*value;
    return filled_in || node->op == MS_OP_NUMBER;
}

static ms_precedence precedence_of(const printer *p, ms_expr expr)
{
    const ms_node *root = &expr.nodes[expr.count - 1];
    double value;
    if (!shown_as_number(p, root, &value))
        return form_of(p, root->op).precedence;
    if (p->rules->typeset) {
        char digits[MS_NUMBER_SIZE];
        ms_number_format(value, digits);
        if (strchr(digits, 'e'))
            return MS_PREC_PRODUCT;
    }
    return signbit(value) ? MS_PREC_UNARY : MS_PREC_ATOM;
}

static bool starts_with_first_operand(ms_op_form form)
{
    return form.pattern[0] == '$' && form.pattern[1] == 'a';
}

/* Whether the root's text begins with that of its first operand, with no parenthesis. */
static bool continues_first_operand(const printer *p, ms_expr expr)
{
    ms_op op = ms_expr_root(expr).op;
    ms_op_form form = form_of(p, op);
    return ms_op_arity(op) == 2 && starts_with_first_operand(form) &&
           precedence_of(p, ms_expr_first_operand(expr)) >= form.first;
}

/* Returns the subtree with which the printed text begins. */
static ms_expr leading_subtree(const printer *p, ms_expr expr)
{
    while (continues_first_operand(p, expr))
        expr = ms_expr_first_operand(expr);
    return expr;
}

static bool starts_with_minus(const printer *p, ms_expr expr)
{
    expr = leading_subtree(p, expr);
    double value;
    return ms_expr_root(expr).op == MS_OP_NEG ||
           (shown_as_number(p, &expr.nodes[expr.count - 1], &value) && signbit(value));
}

static void print_operand(printer *p, ms_expr operand, bool enclosed)
{
    if (enclosed)
        ms_text_add(p->out, p->rules->open);
    print_tree(p, operand);
    if (enclosed)
        ms_text_add(p->out, p->rules->close);
}

static bool needs_parentheses(const printer *p, ms_op op, ms_expr operand, bool second)
{
    ms_op_form form = form_of(p, op);
    if (precedence_of(p, operand) < (second ? form.second : form.first))
        return true;
    /* Without parentheses, -(2) would be read back as the single node -2. */
    if (op == MS_OP_NEG && ms_expr_root(operand).op == MS_OP_NUMBER &&
        p->rules == &ms_notation_modsel)
        return true;
    return second && p->rules->typeset && starts_with_minus(p, operand);
}

static void print_pattern(printer *p, ms_op op, const char *pattern, ms_expr first, ms_expr second)
{
    for (const char *slot; (slot = strchr(pattern, '$')); pattern = slot + 2) {
        ms_text_append(p->out, pattern, (size_t)(slot - pattern));
        bool is_second = slot[1] == '2' || slot[1] == 'b';
        ms_expr operand = is_second ? second : first;
        if (ms_op_takes_pair(op) && (slot[1] == '2' || slot[1] == '3'))
            operand = is_second ? ms_expr_first_operand(second) : ms_expr_last_operand(second);
        if (slot[1] == 'f')
            ms_text_add(p->out, ms_op_name(op));
        else
            print_operand(p, operand,
                          slot[1] >= 'a' && needs_parentheses(p, op, operand, is_second));
    }
    ms_text_add(p->out, pattern);
}

static void print_leaf(printer *p, const ms_node *node)
{
    const ms_print_style *style = p->style;
    double value;
    if (shown_as_number(p, node, &value)) {
        char digits[MS_NUMBER_SIZE];
        ms_number_format(value, digits);
        p->rules->number(digits, p->out);
    } else if (node->op == MS_OP_PI) {
        ms_text_add(p->out, p->rules->forms[MS_OP_PI].pattern);
        if (style->notation == MS_NOTATION_MODSEL && style->table &&
            ms_table_find_exact(style->table, "pi") != MS_NO_COLUMN)
            ms_text_add(p->out, "()");
    } else if (node->op == MS_OP_VARIABLE && style->notation == MS_NOTATION_MODSEL &&
               style->table->columns[node->index].derivation &&
               !style->table->columns[node->index].derivation->marks_gaps) {
        ms_text_printf(p->out, "(%s)", style->table->columns[node->index].name);
    } else {
        p->rules->name(node->op == MS_OP_VARIABLE ? style->table->columns[node->index].name
                                                  : style->parameter_names[node->index],
                       p->out);
    }
}

/* Prints an infix operator and its second operand. A negative fitted value turns a + -2*x into a -
 * 2*x, which evaluates identically. */
static void print_continuation(printer *p, ms_op op, ms_expr first, ms_expr second)
{
    if ((op == MS_OP_ADD || op == MS_OP_SUB) && !p->style->parameter_names &&
        precedence_of(p, second) >= MS_PREC_PRODUCT) {
        ms_expr lead = leading_subtree(p, second);
        const ms_node *leaf = &lead.nodes[lead.count - 1];
        if (leaf->op == MS_OP_PARAMETER && p->style->values[leaf->index] < 0) {
            p->unsigned_number = leaf;
            op = op == MS_OP_ADD ? MS_OP_SUB : MS_OP_ADD;
        }
    }
    print_pattern(p, op, form_of(p, op).pattern + 2, first, second);
    p->unsigned_number = NULL;
}

static const char *pattern_for(const printer *p, ms_expr expr)
{
    const char *const *nested = p->rules->nested_patterns;
    ms_op op = ms_expr_root(expr).op;
    for (size_t i = 0; nested && nested[op] && i + 1 < expr.count; i++)
        if (nested[expr.nodes[i].op])
            return nested[op];
    return form_of(p, op).pattern;
}

/* A long sum is a deep tree, so its first operands are walked in a loop, not by recursion. */
static void print_tree(printer *p, ms_expr expr)
{
    ms_expr done = leading_subtree(p, expr);
    ms_op op = ms_expr_root(done).op;
    if (ms_op_arity(op) == 0) {
        print_leaf(p, done.nodes);
    } else {
        ms_expr last = ms_expr_last_operand(done);
        ms_expr first = ms_op_arity(op) == 2 ? ms_expr_first_operand(done) : last;
        print_pattern(p, op, pattern_for(p, done), first, last);
    }
    int pending = 0;
    for (size_t i = done.count; i < expr.count; i++) {
        pending += 1 - ms_op_arity(expr.nodes[i].op);
        if (pending == 0) {
            ms_expr second = {expr.nodes + done.count, i - done.count};
            print_continuation(p, expr.nodes[i].op, done, second);
            done.count = i + 1;
        }
    }
}

void ms_expr_print(ms_expr expr, const ms_print_style *style, ms_text *out)
{
    printer p = {style, notations[style->notation], out, NULL};
    if (expr.count > 0)
        print_tree(&p, expr);
}

void ms_name_print(const char *name, ms_notation notation, ms_text *out)
{
    notations[notation]->name(name, out);
}
