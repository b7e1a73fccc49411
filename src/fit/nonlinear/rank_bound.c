/* Bounds the rank of the Jacobian from the structure of the tree alone. */
#include "fit/nonlinear/shape.h"

enum { CONSTANT_TERM = 1, COLUMNS_WITH_A_BIT = 63 };

/* The transformations that a subtree's parameters can apply to it, if each is used only once. */
typedef struct rank_bound {
    size_t rank;    /* an upper bound */
    bool scales;    /* multiply it by a constant */
    bool powers;    /* raise its magnitude to a constant power */
    uint64_t terms; /* add a constant (the lowest bit), or a multiple of a column */
} rank_bound;

static uint64_t term_of(const ms_node *node)
{
    bool has_bit = node->op == MS_OP_VARIABLE && node->index < COLUMNS_WITH_A_BIT;
    return has_bit ? UINT64_C(2) << node->index : 0;
}

/* Returns the terms that a factor can add to its product with the node `other`. */
static uint64_t terms_times(const ms_shape *shape, uint64_t terms, size_t other)
{
    if (!shape->branches[other].has_variable)
        return terms;
    return terms & CONSTANT_TERM ? term_of(&shape->expr.nodes[other]) : 0;
}

/* Adds the operands' ranks, less one for each transformation that both can apply. */
static rank_bound bound_of(const ms_shape *shape, const rank_bound *known, size_t node)
{
    size_t left = ms_shape_left(shape, node), right = node - 1;
    rank_bound a = known[left], b = known[right];
    size_t rank = a.rank + b.rank;
    switch (shape->expr.nodes[node].op) {
    case MS_OP_NEG:
        return a;
    case MS_OP_ADD:
    case MS_OP_SUB:
        return (rank_bound){rank - (size_t)__builtin_popcountll(a.terms & b.terms),
                            a.scales && b.scales, .terms = a.terms | b.terms};
    case MS_OP_MUL:
        return (rank_bound){rank - (a.scales && b.scales), a.scales || b.scales,
                            a.powers && b.powers,
                            terms_times(shape, a.terms, right) | terms_times(shape, b.terms, left)};
    case MS_OP_DIV:
        return (rank_bound){rank - (a.scales && b.scales), a.scales || b.scales,
                            a.powers && b.powers, 0};
    case MS_OP_POW:
    case MS_OP_POWABS: {
        bool scales = shape->branches[left].has_variable
                          ? a.scales && !shape->branches[right].has_variable
                          : b.terms & CONSTANT_TERM;
        return (rank_bound){rank - (a.powers && b.scales), scales, a.powers || b.scales, 0};
    }
    case MS_OP_SQRT:
    case MS_OP_SQRTABS:
    case MS_OP_CBRT:
    case MS_OP_SQUARE:
    case MS_OP_CUBE:
    case MS_OP_INV:
    case MS_OP_ABS:
        return (rank_bound){a.rank, a.scales, a.powers, 0};
    case MS_OP_EXP:
        return (rank_bound){a.rank, a.terms & CONSTANT_TERM, a.scales, 0};
    case MS_OP_LOG:
    case MS_OP_LOG10:
    case MS_OP_LOG2:
    case MS_OP_LOGABS:
        return (rank_bound){a.rank, a.powers, .terms = a.scales ? CONSTANT_TERM : 0};
    default:
        return (rank_bound){.rank = ms_op_arity(shape->expr.nodes[node].op) == 2 ? rank : a.rank};
    }
}

ms_status ms_shape_max_rank(ms_task *task, const ms_shape *shape, ms_arena *arena, size_t *rank)
{
    *rank = shape->parameter_count;
    if (shape->jumps || shape->smooth.count < shape->parameter_count)
        return MODSEL_OK; /* A threshold counts although it has no derivative. */
    rank_bound *known;
    MS_ALLOC(task, arena, known, shape->expr.count);
    for (size_t node = 0; node < shape->expr.count; node++) {
        const ms_branch *branch = &shape->branches[node];
        if (branch->has_parameter)
            known[node] = branch->has_variable || shape->expr.nodes[node].op == MS_OP_PAIR
                              ? bound_of(shape, known, node)
                              : (rank_bound){1, true, true, CONSTANT_TERM};
    }
    if (known[shape->expr.count - 1].rank < *rank)
        *rank = known[shape->expr.count - 1].rank;
    return MODSEL_OK;
}
