#include "fit/nonlinear/shape.h"

#include <string.h>

enum { CONSTANT, AFFINE, NONLINEAR }; /* a subtree's degree in the chosen parameters */

static bool is_step(ms_op op)
{
    return op == MS_OP_SIGN || ms_op_rounds(op) || ms_op_compares(op);
}

static uint8_t degree_of(const ms_shape *shape, const uint8_t *degrees, size_t node)
{
    uint8_t left = degrees[ms_shape_left(shape, node)], right = degrees[node - 1];
    switch (shape->expr.nodes[node].op) {
    case MS_OP_NEG:
    case MS_OP_ADD:
    case MS_OP_SUB:
    case MS_OP_PAIR:
        return left > right ? left : right;
    case MS_OP_MUL:
        return left + right < NONLINEAR ? left + right : NONLINEAR;
    case MS_OP_DIV:
    case MS_OP_AQ:
    case MS_OP_GOMEA_DIV:
        return right ? NONLINEAR : left;
    case MS_OP_COND:
    case MS_OP_IFELSE:
        return left ? NONLINEAR : right;
    default:
        return left || right ? NONLINEAR : CONSTANT;
    }
}

ms_status ms_shape_is_affine(ms_task *task, const ms_shape *shape, const bool *marked, bool *affine)
{
    MS_SCRATCH(scratch);
    uint8_t *degrees;
    MS_ALLOC(task, &scratch, degrees, shape->expr.count);
    for (size_t node = 0; node < shape->expr.count; node++) {
        const ms_node *at = &shape->expr.nodes[node];
        if (ms_op_arity(at->op) > 0)
            degrees[node] = degree_of(shape, degrees, node);
        else if (at->op == MS_OP_PARAMETER && marked[at->index])
            degrees[node] = AFFINE;
    }
    *affine = degrees[shape->expr.count - 1] != NONLINEAR;
    return MODSEL_OK;
}

/* Sets a parameter's degree, updates its ancestors, and returns the root's degree. */
static uint8_t set_degree(const ms_shape *shape, uint8_t *degrees, ms_indices leaves,
                          uint32_t parameter, uint8_t degree)
{
    for (size_t k = 0; k < leaves.count; k++) {
        size_t node = leaves.items[k];
        if (shape->expr.nodes[node].index != parameter)
            continue;
        for (uint8_t next = degree; degrees[node] != next;) {
            degrees[node] = next;
            if (node == shape->expr.count - 1)
                break;
            node = shape->branches[node].parent;
            next = degree_of(shape, degrees, node);
        }
    }
    return degrees[shape->expr.count - 1];
}

/* Greedily chooses each parameter that leaves the tree affine. */
static size_t gather_linear(const ms_shape *shape, ms_indices leaves, bool backward,
                            uint8_t *degrees, bool *chosen)
{
    size_t count = 0;
    memset(degrees, CONSTANT, shape->expr.count);
    for (size_t k = 0; k < leaves.count; k++) {
        uint32_t j = shape->expr.nodes[leaves.items[backward ? leaves.count - 1 - k : k]].index;
        if (chosen[j])
            continue;
        chosen[j] = set_degree(shape, degrees, leaves, j, AFFINE) == AFFINE;
        count += chosen[j];
        if (!chosen[j])
            set_degree(shape, degrees, leaves, j, CONSTANT);
    }
    return count;
}

/* In a*(x + b) either parameter is linear, but not both. Those nearest the root set the curve's
 * scale, so they are chosen unless starting from the deepest finds more. */
static ms_status find_roles(ms_task *task, ms_arena *arena, ms_shape *shape)
{
    size_t nodes = shape->expr.count, count = shape->parameter_count;
    uint32_t *depths;
    uint8_t *degrees;
    bool *chosen, *inside_step;
    MS_ALLOC(task, arena, depths, 2 * nodes);
    MS_ALLOC(task, arena, degrees, nodes);
    MS_ALLOC(task, arena, chosen, 2 * count + nodes);
    inside_step = chosen + 2 * count;
    ms_indices leaves = {depths + nodes, 0};
    for (size_t j = 0; j < count; j++)
        shape->roles[j].threshold = true;
    for (size_t node = nodes; node-- > 0;) {
        size_t parent = shape->branches[node].parent;
        ms_op above = shape->expr.nodes[parent].op;
        if (parent != node) {
            depths[node] = depths[parent] + 1;
            inside_step[node] =
                inside_step[parent] || is_step(above) ||
                ((above == MS_OP_COND || above == MS_OP_IFELSE) && node + 1 != parent);
        }
        if (shape->expr.nodes[node].op != MS_OP_PARAMETER)
            continue;
        ms_role *role = &shape->roles[shape->expr.nodes[node].index];
        role->uses++;
        role->threshold &= inside_step[node];
        size_t slot = leaves.count++;
        for (; slot > 0 && depths[leaves.items[slot - 1]] >= depths[node]; slot--)
            leaves.items[slot] = leaves.items[slot - 1];
        leaves.items[slot] = (uint32_t)node;
    }
    size_t shallow = gather_linear(shape, leaves, false, degrees, chosen);
    if (shallow < count && gather_linear(shape, leaves, true, degrees, chosen + count) > shallow)
        chosen += count;
    for (uint32_t j = 0; j < count; j++) {
        shape->roles[j].linear = chosen[j];
        shape->roles[j].threshold &= shape->roles[j].uses > 0;
        if (chosen[j])
            shape->linear.items[shape->linear.count++] = j;
        if (!shape->roles[j].threshold)
            shape->smooth.items[shape->smooth.count++] = j;
    }
    return MODSEL_OK;
}

ms_status ms_shape_find(ms_task *task, ms_expr expr, size_t parameter_count, ms_arena *arena,
                        ms_shape *shape)
{
    *shape = (ms_shape){.expr = expr, .parameter_count = parameter_count};
    MS_ALLOC(task, arena, shape->branches, expr.count);
    MS_ALLOC(task, arena, shape->roles, parameter_count);
    MS_ALLOC(task, arena, shape->smooth.items, 2 * (parameter_count + expr.count));
    shape->linear.items = shape->smooth.items + parameter_count;
    shape->breaks.items = shape->linear.items + parameter_count;
    shape->sinusoids.items = shape->breaks.items + expr.count;
    for (uint32_t node = 0; node < expr.count; node++) {
        ms_op op = expr.nodes[node].op;
        ms_branch *branch = &shape->branches[node];
        *branch = (ms_branch){node, node, op == MS_OP_VARIABLE, op == MS_OP_PARAMETER};
        if (ms_op_arity(op) == 0)
            continue;
        ms_branch *left = &shape->branches[ms_shape_left(shape, node)], *right = branch - 1;
        left->parent = right->parent = node;
        branch->first = left->first;
        branch->has_variable = left->has_variable || right->has_variable;
        branch->has_parameter = left->has_parameter || right->has_parameter;
        const ms_branch *argument = op == MS_OP_COND ? left : branch;
        if (!argument->has_variable || !argument->has_parameter)
            continue;
        bool jumps = (is_step(op) && !ms_op_rounds(op)) || op == MS_OP_COND;
        shape->jumps |= jumps;
        size_t end = op == MS_OP_COND ? right->first : node;
        for (size_t i = branch->first; jumps && i < end; i++)
            if (expr.nodes[i].op == MS_OP_PARAMETER)
                shape->roles[expr.nodes[i].index].moves_jump = true;
        if (jumps || ms_op_is_kink(op))
            shape->breaks.items[shape->breaks.count++] = node;
        if (op == MS_OP_SIN || op == MS_OP_COS)
            shape->sinusoids.items[shape->sinusoids.count++] = node;
    }
    return find_roles(task, arena, shape);
}

void ms_shape_mark_subtree(const ms_shape *shape, size_t node, bool *marked)
{
    for (size_t i = shape->branches[node].first; i <= node; i++)
        if (shape->expr.nodes[i].op == MS_OP_PARAMETER)
            marked[shape->expr.nodes[i].index] = true;
}

size_t ms_shape_find_term(const ms_shape *shape, size_t node)
{
    for (size_t parent; (parent = shape->branches[node].parent) != node; node = parent) {
        ms_op op = shape->expr.nodes[parent].op;
        if (ms_op_is_sum(op) && shape->branches[parent - 1].has_variable &&
            shape->branches[ms_shape_left(shape, parent)].has_variable)
            break;
    }
    return node;
}

void ms_shape_mark_term(const ms_shape *shape, size_t node, bool *marked)
{
    ms_shape_mark_subtree(shape, ms_shape_find_term(shape, node), marked);
}
