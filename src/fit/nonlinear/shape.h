/* Structural analysis of a tree: its linear parameters, thresholds, breakpoints and sinusoids. */
#pragma once

#include "fit/nonlinear/objective.h"

typedef struct ms_branch {
    uint32_t first;  /* the first node of its subtree */
    uint32_t parent; /* the root is its own parent */
    bool has_variable;
    bool has_parameter;
} ms_branch;

typedef struct ms_role {
    bool linear;     /* the tree is affine in all such parameters together */
    bool threshold;  /* it occurs only inside step functions, so its derivative is zero */
    bool moves_jump; /* it affects which rows lie on each side of a jump */
    uint32_t uses;   /* its number of occurrences */
} ms_role;

typedef struct ms_shape {
    ms_expr expr;
    size_t parameter_count;
    ms_branch *branches; /* for each node */
    ms_role *roles;      /* for each parameter */
    ms_indices smooth;   /* all but the thresholds */
    ms_indices linear;
    ms_indices breaks;    /* nodes with a jump or kink that a parameter moves along the rows */
    ms_indices sinusoids; /* sines and cosines of both variables and parameters */
    bool jumps;           /* some breakpoint is a discontinuity */
} ms_shape;

ms_status ms_shape_find(ms_task *task, ms_expr expr, size_t parameter_count, ms_arena *arena,
                        ms_shape *shape);

static inline bool ms_op_is_sum(ms_op op)
{
    return op == MS_OP_ADD || op == MS_OP_SUB;
}

static inline bool ms_op_is_kink(ms_op op)
{
    return op == MS_OP_ABS || op == MS_OP_RELU || op == MS_OP_MIN || op == MS_OP_MAX;
}

/* Returns an operator's first operand. Nodes are in postfix order, so its last is `node - 1`. */
static inline size_t ms_shape_left(const ms_shape *shape, size_t node)
{
    return ms_op_arity(shape->expr.nodes[node].op) == 2 ? shape->branches[node - 1].first - 1
                                                        : node - 1;
}

static inline bool ms_shape_is_nonlinear_parameter(const ms_shape *shape, size_t node)
{
    const ms_node *at = &shape->expr.nodes[node];
    return at->op == MS_OP_PARAMETER && !shape->roles[at->index].linear;
}

/* An upper bound on the Jacobian's rank, which allows for confounded parameters such as those of
 * a*b*x, a*x + b*x, a*exp(x + b) and (x^a)^b. */
ms_status ms_shape_max_rank(ms_task *task, const ms_shape *shape, ms_arena *arena, size_t *rank);

/* Whether the tree is affine in all the marked parameters together. */
ms_status ms_shape_is_affine(ms_task *task, const ms_shape *shape, const bool *marked,
                             bool *affine);

/* Marks the parameters below `node`. */
void ms_shape_mark_subtree(const ms_shape *shape, size_t node, bool *marked);

/* Returns the root of the additive term that contains `node`, such as one peak of several. Adding a
 * constant, as in x - c, does not end a term. */
size_t ms_shape_find_term(const ms_shape *shape, size_t node);

/* Marks the parameters of that term. */
void ms_shape_mark_term(const ms_shape *shape, size_t node, bool *marked);
