/* A compact expression tree, so that millions can be stored: one byte a node, in postfix order.
 * Each parameter occurs once. */
#pragma once

#include "expr/expr.h"

enum {
    MS_TREE_MAX_SIZE = 23,
    MS_TREE_MAX_PARAMETERS = (MS_TREE_MAX_SIZE + 1) / 2,
    MS_TREE_MAX_VARIABLES = 64,
    MS_TREE_FIRST_VARIABLE = 128 /* a lower byte is an ms_op */
};

/* Nodes past `size` are 0, so that trees compare as bytes. */
typedef struct ms_tree {
    uint8_t size;
    uint8_t nodes[MS_TREE_MAX_SIZE];
} ms_tree;

/* The operators and variables from which trees are built. */
typedef struct ms_grammar {
    ms_op_set operators; /* a bit for each ms_op */
    size_t variable_count;
    const size_t *columns; /* the table column of each variable */
} ms_grammar;

/* The operators and variables that a tree uses, as bit sets. */
typedef struct ms_symbols {
    ms_op_set operators; /* including the kinds of leaf */
    uint64_t variables;
} ms_symbols;

static inline ms_op ms_tree_op(const ms_tree *tree, size_t node)
{
    return tree->nodes[node] < MS_TREE_FIRST_VARIABLE ? (ms_op)tree->nodes[node] : MS_OP_VARIABLE;
}

/* `right` is NULL for an operator of one operand. */
ms_tree ms_tree_join(ms_op op, const ms_tree *left, const ms_tree *right);

/* Orders trees by size, and then by their nodes. */
int ms_tree_compare(const ms_tree *a, const ms_tree *b);

size_t ms_tree_parameters(const ms_tree *tree);
ms_symbols ms_tree_symbols(const ms_tree *tree);

/* Whether the nodes make exactly one tree of this grammar. */
bool ms_tree_valid(const ms_tree *tree, const ms_grammar *grammar);

/* Converts the tree to an expression in `nodes`, with its parameters numbered from the left. */
ms_expr ms_tree_expr(const ms_tree *tree, const ms_grammar *grammar,
                     ms_node nodes[MS_TREE_MAX_SIZE]);
