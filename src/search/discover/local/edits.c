/* The moves that are drawn at random, or all tried, without a screen. */
#include "search/discover/local/moves.h"

#include <math.h>

static bool is_constant(ms_node node)
{
    return node.op == MS_OP_NUMBER || node.op == MS_OP_PARAMETER;
}

static size_t random_node(ms_neighbourhood *hood, const ms_draft *draft)
{
    size_t node = ms_draw(hood, draft->size);
    while (node + 1 < draft->size && is_constant(draft->nodes[node]))
        node++;
    return node;
}

static double log_uniform(ms_neighbourhood *hood, double low, double high)
{
    return low * pow(high / low, ms_random_uniform(&hood->random));
}

static double random_sign(ms_neighbourhood *hood)
{
    return ms_draw(hood, 2) ? 1 : -1;
}

ms_draft ms_random_variable(ms_neighbourhood *hood)
{
    return ms_draft_variable(ms_draw(hood, hood->input->sample->variable_count));
}

ms_draft ms_random_subtree(ms_neighbourhood *hood, const ms_draft *draft)
{
    return draft->size > 1 ? ms_draft_subtree(draft, random_node(hood, draft))
                           : ms_random_variable(hood);
}

/* Returns MS_OP_COUNT if no allowed operator has this arity. */
static ms_op random_operator(ms_neighbourhood *hood, int arity)
{
    ms_op allowed[MS_OP_COUNT];
    size_t count = 0;
    for (ms_op op = MS_OP_NEG; op < MS_OP_PAIR; op++)
        if (ms_op_arity(op) == arity && ms_proposer_allows(hood->input, op) &&
            hood->nodes.kernels->ops[op].value)
            allowed[count++] = op;
    return count ? allowed[ms_draw(hood, count)] : MS_OP_COUNT;
}

static ms_draft random_wave(ms_neighbourhood *hood, ms_op op, ms_draft operand, double range)
{
    static const double MOST_RADIANS = 60; /* over the range: about ten periods */
    ms_draft angle = ms_draft_scaled(log_uniform(hood, 1, MOST_RADIANS) / range, operand);
    if (ms_draw(hood, 2))
        angle = ms_draft_shifted(2 * M_PI * ms_random_uniform(&hood->random), angle);
    return ms_draft_unary(op, angle);
}

ms_draft ms_random_function(ms_neighbourhood *hood, ms_draft operand)
{
    if (operand.size == 0)
        return operand;
    const double *values = ms_draft_evaluate(&hood->scratch, &operand);
    double low = values[0], high = values[0];
    for (size_t i = 1; i < hood->scratch.rows; i++) {
        low = values[i] < low ? values[i] : low;
        high = values[i] > high ? values[i] : high;
    }
    double range = high - low;
    if (!(range > 0) || !isfinite(range))
        return (ms_draft){0};
    /* This is positive on every row, with its zero below or above the operand's range. */
    double gap = range * log_uniform(hood, 0.03, 2);
    ms_draft positive = ms_draw(hood, 3)
                            ? ms_draft_shifted(gap - low, operand)
                            : ms_draft_binary(MS_OP_SUB, ms_draft_parameter(high + gap), operand);
    ms_draft decay =
        ms_draft_scaled((ms_draw(hood, 3) ? -1 : 1) * log_uniform(hood, 0.5, 12) / range, operand);
    size_t kind = ms_draw(hood, 10);
    ms_op op = random_operator(hood, 1);
    if (kind == 0 || op == MS_OP_COUNT)
        return ms_draft_binary(MS_OP_DIV, ms_draft_number(1), positive);
    if (kind == 1) {
        ms_draft exponent = ms_draft_parameter(random_sign(hood) * log_uniform(hood, 0.3, 3));
        return ms_draft_binary(MS_OP_POW, low >= 0 && ms_draw(hood, 3) ? operand : positive,
                               exponent);
    }
    if (kind == 2 && ms_proposer_allows(hood->input, MS_OP_EXP))
        op = MS_OP_EXP;
    else if (kind <= 4)
        return ms_draft_unary(op, operand);
    if (op == MS_OP_SIN || op == MS_OP_COS)
        return random_wave(hood, op, operand, range);
    if (op == MS_OP_SQUARE)
        return ms_draft_unary(
            op, ms_draft_shifted(-low - range * ms_random_uniform(&hood->random), operand));
    return ms_draft_unary(op, op == MS_OP_LOG || op == MS_OP_SQRT ? positive : decay);
}

/* Replaces a node by the multiple of `subtree`, with or without an offset, that changes the output
 * least to first order. */
static ms_draft substitute(ms_neighbourhood *hood, size_t node, ms_draft subtree, bool has_offset)
{
    if (subtree.size == 0)
        return subtree;
    const double *x = ms_draft_evaluate(&hood->scratch, &subtree);
    const double *y = ms_node_values(&hood->nodes, node), *g = ms_node_adjoints(&hood->nodes, node);
    double total = 0, sx = 0, sy = 0, sxx = 0, sxy = 0;
    for (size_t i = 0; i < hood->nodes.rows; i++) {
        double weight = g[i] * g[i];
        total += weight;
        sx += weight * x[i];
        sy += weight * y[i];
        sxx += weight * x[i] * x[i];
        sxy += weight * x[i] * y[i];
    }
    double slope = has_offset ? (sxy - sx * sy / total) / (sxx - sx * sx / total) : sxy / sxx;
    if (!isfinite(slope))
        return (ms_draft){0};
    subtree = ms_draft_scaled(slope, subtree);
    return ms_draft_replace(&hood->parent, node,
                            has_offset ? ms_draft_shifted((sy - slope * sx) / total, subtree)
                                       : subtree);
}

void ms_add_deletions(ms_neighbourhood *hood)
{
    const ms_draft *parent = &hood->parent;
    for (size_t node = 0; node + 1 < parent->size; node++) {
        if (is_constant(parent->nodes[node]))
            continue;
        ms_add_neighbour(hood, substitute(hood, node, ms_draft_number(1), false));
        ms_op above = parent->nodes[hood->nodes.links[node].parent].op;
        if (above == MS_OP_ADD || above == MS_OP_SUB)
            ms_add_neighbour(hood, ms_draft_replace(parent, node, ms_draft_number(0)));
    }
}

/* Frees a number or exponent, or moves a parameter far enough to reach another optimum. */
static ms_draft change_constant(ms_neighbourhood *hood)
{
    ms_draft draft = hood->parent;
    size_t node = ms_draw(hood, draft.size);
    ms_node *chosen = &draft.nodes[node];
    if (chosen->op == MS_OP_PARAMETER)
        chosen->value *= (ms_draw(hood, 4) ? 1 : -1) * log_uniform(hood, 0.2, 5);
    if (is_constant(*chosen))
        return ms_draft_replace(&draft, node, ms_draft_parameter(chosen->value));
    return ms_draft_replace(
        &draft, node,
        ms_draft_binary(MS_OP_POW, ms_draft_subtree(&draft, node), ms_draft_parameter(1.001)));
}

static ms_draft change_operator(ms_neighbourhood *hood, size_t node)
{
    ms_draft subtree = ms_draft_subtree(&hood->parent, node);
    ms_node *root = &subtree.nodes[subtree.size - 1];
    if (ms_op_arity(root->op) == 0)
        return ms_random_variable(hood);
    root->op = random_operator(hood, ms_op_arity(root->op));
    return root->op == MS_OP_COUNT ? (ms_draft){0} : subtree;
}

ms_draft ms_random_edit(ms_neighbourhood *hood)
{
    size_t node = random_node(hood, &hood->parent);
    ms_draft old = ms_draft_subtree(&hood->parent, node), edited;
    size_t kind = ms_draw(hood, 16);
    if (kind < 2)
        return change_constant(hood);
    if (kind < 6) {
        edited = ms_random_function(hood, old);
    } else if (kind < 8) { /* a function of one of its parts */
        edited = ms_random_function(hood, ms_random_subtree(hood, &old));
    } else if (kind < 9) { /* two functions in turn, as in a sigmoid */
        edited = ms_random_function(hood, ms_random_function(hood, ms_random_subtree(hood, &old)));
    } else if (kind < 10) {
        edited = ms_random_subtree(hood, &old);
    } else if (kind < 11) {
        edited = ms_random_subtree(hood, &hood->donor);
    } else if (kind < 12) {
        edited = change_operator(hood, node);
    } else {
        ms_op op =
            kind < 15 ? (ms_draw(hood, 2) ? MS_OP_MUL : MS_OP_DIV) : random_operator(hood, 2);
        ms_draft other =
            ms_draw(hood, 3) ? ms_random_variable(hood) : ms_random_subtree(hood, &hood->donor);
        if (op == MS_OP_COUNT)
            return (ms_draft){0};
        edited =
            ms_draft_binary(op, old, ms_draw(hood, 3) ? other : ms_random_function(hood, other));
    }
    size_t match = ms_draw(hood, 5);
    return match == 0 ? ms_draft_replace(&hood->parent, node, edited)
                      : substitute(hood, node, edited, match > 2);
}
