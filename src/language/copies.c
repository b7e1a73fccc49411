#include "language/copies.h"

#include <math.h>

ms_expr ms_copy_subtree(ms_expr expr, uint32_t copy)
{
    for (size_t i = 0; i < expr.count; i++)
        if (ms_node_copy(expr.nodes[i]) == copy)
            return ms_expr_subtree(expr, i);
    return (ms_expr){0};
}

size_t ms_copy_parameter(size_t count, const ms_declaration *parameters, uint32_t copy,
                         uint32_t slot)
{
    size_t j = 0;
    while (j < count && (parameters[j].place.copy != copy || parameters[j].place.slot != slot))
        j++;
    return j;
}

static bool has_op(ms_expr expr, ms_op op)
{
    for (size_t i = 0; i < expr.count; i++)
        if (expr.nodes[i].op == op)
            return true;
    return false;
}

/* In rising order of preference for a key. */
typedef enum role { NO_ROLE, COEFFICIENT, SHAPE, RATE, POSITION } role;

/* Classifies the parameter at `leaf` by where it first meets a variable. A coefficient has only
 * products above it, a position is added to the variable, and a rate multiplies it. */
static role role_at(ms_expr copy, size_t leaf)
{
    const bool is_wave = has_op(copy, MS_OP_SIN) || has_op(copy, MS_OP_COS);
    role found = NO_ROLE;
    bool is_factor = true;
    for (size_t node = leaf + 1; node < copy.count; node++) {
        const ms_expr above = ms_expr_subtree(copy, node);
        if (above.nodes > copy.nodes + leaf)
            continue;
        const ms_op op = copy.nodes[node].op;
        const bool on_left =
            ms_op_arity(op) == 2 && ms_expr_last_operand(above).nodes > copy.nodes + leaf;
        is_factor &= op == MS_OP_MUL || op == MS_OP_NEG || (op == MS_OP_DIV && on_left);
        if (found || ms_op_arity(op) < 2 || !has_op(above, MS_OP_VARIABLE))
            continue;
        const ms_expr other = on_left ? ms_expr_last_operand(above) : ms_expr_first_operand(above);
        if (op == MS_OP_ADD || op == MS_OP_SUB || ms_op_compares(op))
            found = is_wave || has_op(other, MS_OP_PARAMETER) ? SHAPE : POSITION;
        else
            found = op == MS_OP_MUL || op == MS_OP_DIV ? RATE : SHAPE;
    }
    return is_factor ? COEFFICIENT : found ? found : SHAPE;
}

size_t ms_copy_key(ms_expr expr, size_t count, const ms_declaration *parameters, uint32_t copy)
{
    const ms_expr tree = ms_copy_subtree(expr, copy);
    size_t key = count;
    role best = NO_ROLE;
    for (size_t i = 0; i < tree.count; i++) {
        const ms_node node = tree.nodes[i];
        if (node.op != MS_OP_PARAMETER || parameters[node.index].place.copy != copy)
            continue;
        const role found = role_at(tree, i);
        if (found > best) {
            best = found;
            key = node.index;
        }
    }
    return key;
}

static bool are_alike(const ms_declaration *a, const ms_declaration *b)
{
    return a->place.copy && b->place.copy && a->place.repeat == b->place.repeat &&
           a->place.slot == b->place.slot && a->lower == b->lower && a->upper == b->upper &&
           a->prior.kind == b->prior.kind && a->prior.first == b->prior.first &&
           a->prior.second == b->prior.second;
}

bool ms_copies_are_exchangeable(ms_expr expr, size_t count, const ms_declaration *parameters,
                                uint32_t a, uint32_t b)
{
    const ms_expr first = ms_copy_subtree(expr, a), second = ms_copy_subtree(expr, b);
    if (first.count != second.count || ms_copy_key(expr, count, parameters, a) == count)
        return false;
    for (size_t i = 0; i < first.count; i++) {
        const ms_node x = first.nodes[i], y = second.nodes[i];
        const bool own = x.op == MS_OP_PARAMETER && parameters[x.index].place.copy == a;
        if (x.op != y.op || x.value != y.value ||
            (own ? !are_alike(&parameters[x.index], &parameters[y.index])
                 : ms_op_arity(x.op) == 0 && x.index != y.index))
            return false;
    }
    return true;
}

static void order_pair(const ms_formula *formula, uint32_t a, uint32_t b, double *values)
{
    const size_t count = formula->parameter_count;
    const ms_declaration *p = formula->parameters;
    if (!ms_copies_are_exchangeable(formula->right, count, p, a, b) ||
        values[ms_copy_key(formula->right, count, p, a)] <=
            values[ms_copy_key(formula->right, count, p, b)])
        return;
    for (size_t j = 0; j < count; j++) {
        if (p[j].place.copy != a)
            continue;
        const double other = p[ms_copy_parameter(count, p, b, p[j].place.slot)].start;
        if (p[j].start != other && !(isnan(p[j].start) && isnan(other)))
            return;
    }
    for (size_t j = 0; j < count; j++) {
        if (p[j].place.copy != a)
            continue;
        const size_t k = ms_copy_parameter(count, p, b, p[j].place.slot);
        const double kept = values[j];
        values[j] = values[k];
        values[k] = kept;
    }
}

void ms_copies_sort(const ms_formula *formula, double *values)
{
    const uint32_t copies = ms_expr_copy_count(formula->right);
    for (uint32_t a = 1; a < copies; a++)
        for (uint32_t b = a + 1; b <= copies; b++)
            order_pair(formula, a, b, values);
}
