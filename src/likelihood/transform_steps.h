/* A response transform as a composition of steps, each with a known inverse. */
#pragma once

#include "expr/expr.h"

enum { MS_MAX_CHAIN_STEPS = 12, MS_MAX_CHAIN_NODES = 40 };

/* MS_OP_DIV is (a v + b)/(c v + d), which is affine, with d = 1, where c is 0. MS_OP_POW is v^a.
 * Any other operator is that function of v. */
typedef struct ms_chain_step {
    ms_op op;
    double a;
    double b;
    double c;
    double d;
} ms_chain_step;

/* The response passes through the steps in order. No two neighbours are both MS_OP_DIV. */
typedef struct ms_step_chain {
    size_t count;
    ms_chain_step steps[MS_MAX_CHAIN_STEPS];
} ms_step_chain;

/* False unless the tree is a one-to-one function of its variable, of a form that is known. */
bool ms_step_chain_of(ms_expr expr, ms_step_chain *chain);

static inline bool ms_step_is_affine(ms_chain_step step)
{
    return step.op == MS_OP_DIV && step.c == 0;
}
