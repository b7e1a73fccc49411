#include "search/formulas/tree.h"

#include <string.h>

_Static_assert((int)MS_OP_COUNT <= (int)MS_TREE_FIRST_VARIABLE, "operators come before variables");

ms_tree ms_tree_join(ms_op op, const ms_tree *left, const ms_tree *right)
{
    ms_tree tree = *left;
    if (right) {
        memcpy(tree.nodes + tree.size, right->nodes, right->size);
        tree.size += right->size;
    }
    tree.nodes[tree.size++] = (uint8_t)op;
    return tree;
}

int ms_tree_compare(const ms_tree *a, const ms_tree *b)
{
    return memcmp(a, b, sizeof *a);
}

size_t ms_tree_parameters(const ms_tree *tree)
{
    size_t count = 0;
    for (size_t i = 0; i < tree->size; i++)
        count += tree->nodes[i] == MS_OP_PARAMETER;
    return count;
}

ms_symbols ms_tree_symbols(const ms_tree *tree)
{
    ms_symbols symbols = {0};
    for (size_t i = 0; i < tree->size; i++) {
        ms_op op = ms_tree_op(tree, i);
        symbols.operators |= ms_op_bit(op);
        if (op == MS_OP_VARIABLE)
            symbols.variables |= UINT64_C(1) << (tree->nodes[i] - MS_TREE_FIRST_VARIABLE);
    }
    return symbols;
}

static bool in_grammar(uint8_t node, const ms_grammar *grammar)
{
    if (node >= MS_TREE_FIRST_VARIABLE)
        return (size_t)(node - MS_TREE_FIRST_VARIABLE) < grammar->variable_count;
    return node == MS_OP_PARAMETER || (grammar->operators >> node & 1);
}

bool ms_tree_valid(const ms_tree *tree, const ms_grammar *grammar)
{
    int depth = 0;
    for (size_t i = 0; i < tree->size; i++) {
        depth += 1 - ms_op_arity(ms_tree_op(tree, i));
        if (depth < 1 || !in_grammar(tree->nodes[i], grammar))
            return false;
    }
    return depth == 1;
}

ms_expr ms_tree_expr(const ms_tree *tree, const ms_grammar *grammar,
                     ms_node nodes[MS_TREE_MAX_SIZE])
{
    uint32_t parameters = 0;
    for (size_t i = 0; i < tree->size; i++) {
        nodes[i] = (ms_node){.op = ms_tree_op(tree, i)};
        if (nodes[i].op == MS_OP_VARIABLE)
            nodes[i].index = (uint32_t)grammar->columns[tree->nodes[i] - MS_TREE_FIRST_VARIABLE];
        else if (nodes[i].op == MS_OP_PARAMETER)
            nodes[i].index = parameters++;
    }
    return (ms_expr){nodes, tree->size};
}
