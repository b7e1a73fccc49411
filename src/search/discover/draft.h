/* A candidate formula as a plain value: a tree in postfix order, with its parameters' values.
 * Unlike an ms_tree, it may hold fixed numbers, such as the 1 of 1 - x. */
#pragma once

#include "expr/expr.h"

enum { MS_DRAFT_MAX_SIZE = 64, MS_DRAFT_MAX_PARAMETERS = MS_DRAFT_MAX_SIZE / 2 };

/* Each parameter occurs once. They are numbered from the left, and a parameter's node holds its
 * value, or NaN if that is unknown. A size of 0 marks a tree that was too large; it propagates
 * through the functions below, so only the finished tree needs a check. */
typedef struct ms_draft {
    size_t size;
    ms_node nodes[MS_DRAFT_MAX_SIZE];
} ms_draft;

ms_draft ms_draft_variable(size_t variable);
ms_draft ms_draft_parameter(double value);
ms_draft ms_draft_number(double value);
ms_draft ms_draft_unary(ms_op op, ms_draft operand);
ms_draft ms_draft_binary(ms_op op, ms_draft left, ms_draft right);

/* Copies a tree or subtree, and numbers its parameters afresh. They take `values`, by their old
 * numbers, or keep their nodes' values if that is NULL. */
ms_draft ms_draft_of(ms_expr expr, const double *values);

/* Replaces the subtree whose root is node `root`. */
ms_draft ms_draft_replace(const ms_draft *draft, size_t root, ms_draft subtree);

static inline ms_expr ms_draft_expr(const ms_draft *draft)
{
    return (ms_expr){draft->nodes, draft->size};
}

/* Returns the number of parameters, and copies their values unless `values` is NULL. */
size_t ms_draft_values(const ms_draft *draft, double *values);
void ms_draft_set_values(ms_draft *draft, const double *values);
