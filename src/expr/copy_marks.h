/* The root of each copy of a repeat() is an operator that holds the copy's number in `index`, so
 * the mark survives any rewriting that copies nodes. */
#pragma once

#include "expr/expr.h"

enum { MS_MAX_COPIES = 30 }; /* in all the repeats of a formula */

/* Returns the number, from 1, of the copy whose root this node is; or else 0. */
static inline uint32_t ms_node_copy(ms_node node)
{
    return ms_op_arity(node.op) > 0 ? node.index : 0;
}

static inline uint32_t ms_expr_copy_count(ms_expr expr)
{
    uint32_t count = 0;
    for (size_t i = 0; i < expr.count; i++)
        if (ms_node_copy(expr.nodes[i]) > count)
            count = ms_node_copy(expr.nodes[i]);
    return count;
}
