/* Keys that tell, without fitting, when two trees are one function.
 *
 * A tree is brought to a normal form: sums and products are flattened and unordered, whatever has
 * no parameter is known only by its values on the rows, and parameters have no names. Equal keys
 * mean equal functions; equal functions need not have equal keys. */
#pragma once

#include "expr/kernels/kernels.h"
#include "search/formulas/tree.h"

typedef struct ms_identity {
    /* Equal where the trees differ by the order, signs, scales and reciprocals of parameters. They
     * then have one optimum, at which each parameter costs the same. */
    uint64_t function;
    /* Also distinguishes x*a from x/a, which differ when a small parameter is set to zero. */
    uint64_t orientation;
} ms_identity;

/* One thread's workspace. */
typedef struct ms_identifier {
    const ms_kernels *kernels;
    size_t rows;
    const double *const *variables; /* gathered on these rows, and padded to whole vectors */
    double *buffer;
} ms_identifier;

/* Allocates the workspace for trees of up to `size` nodes. */
ms_status ms_identifier_init(ms_identifier *identifier, ms_task *task, size_t size, size_t rows,
                             const double *const *variables, ms_arena *arena);

/* Returns false for a tree that is useless even as a subtree: one that is undefined on some row for
 * all parameter values, or that multiplies its parameters by 0. */
bool ms_identify(const ms_identifier *identifier, const ms_tree *tree, ms_identity *identity);
