/* Compiles an expression for repeated evaluation and reverse-mode differentiation. Compiling a
 * small tree or making its evaluator takes about a microsecond. Evaluating allocates nothing. */
#pragma once

#include "expr/kernels/kernels.h"

/* A tape is immutable once compiled, so threads may share it. */
typedef struct ms_tape ms_tape;

/* An evaluator is a tape bound to rows, with a workspace. One thread may use it at a time. */
typedef struct ms_evaluator ms_evaluator;

typedef struct ms_tape_options {
    const ms_kernels *kernels; /* NULL for the processor's fastest */
    /* Flags the parameters that the evaluator's _marked functions apply to. It may be NULL, and
     * must outlive the tape. */
    const bool *marked;
} ms_tape_options;

/* `parameter_count` is raised, where needed, to cover the tree's own. The tape does not point into
 * `expr`. */
ms_status ms_tape_compile_with(ms_task *task, const ms_tape_options *options, ms_expr expr,
                               size_t parameter_count, ms_arena *arena, const ms_tape **tape);

static inline ms_status ms_tape_compile(ms_task *task, ms_expr expr, size_t parameter_count,
                                        ms_arena *arena, const ms_tape **tape)
{
    return ms_tape_compile_with(task, &(ms_tape_options){0}, expr, parameter_count, arena, tape);
}

const ms_tape_options *ms_tape_options_of(const ms_tape *tape);

/* Subexpressions without parameters are cached between evaluations, if that takes at most 8 MB. */
ms_status ms_evaluator_new(ms_task *task, const ms_tape *tape, const ms_table *table, ms_rows rows,
                           ms_arena *arena, ms_evaluator **evaluator);

/* This evaluator caches nothing, and suits a single pass over the rows. */
ms_status ms_evaluator_new_once(ms_task *task, const ms_tape *tape, const ms_table *table,
                                ms_rows rows, ms_arena *arena, ms_evaluator **evaluator);

/* Evaluates all rows, laid out as in expr/evaluate.h. `values` or `jacobian` may be NULL. */
void ms_evaluator_run(ms_evaluator *evaluator, const double *parameters, double *values,
                      double *jacobian, size_t stride);

/* To evaluate by blocks without copying, set the parameters, run the forward sweep on any block,
 * and then run the backward sweep on it if its derivatives are wanted. */
void ms_evaluator_set(ms_evaluator *evaluator, const double *parameters);

/* The block size is a multiple of MS_LANES that depends only on the tree and the row count. */
size_t ms_evaluator_block_rows(const ms_evaluator *evaluator);

/* Returns the values of the block that starts at `first`, a multiple of the block size. The last
 * block is padded to whole vectors with copies of its last row. */
const double *ms_evaluator_forward(ms_evaluator *evaluator, size_t first);

/* Returns that block's Jacobian, which the caller may overwrite. Column j starts at j times the
 * block size. Each row is multiplied by its entry in `scales` (whole vectors; NULL for 1). */
double *ms_evaluator_backward(ms_evaluator *evaluator, const double *scales);

/* Returns the mean square, over a sample of that block's rows, of a value's rounding-error bound
 * times its entry in `scales`. */
double ms_evaluator_rounding_bound(ms_evaluator *evaluator, const double *scales);

/* Repeats the forward sweep on the same block after only marked parameters have changed. */
const double *ms_evaluator_forward_marked(ms_evaluator *evaluator);

/* Computes only the marked parameters' columns of the Jacobian. */
double *ms_evaluator_backward_marked(ms_evaluator *evaluator, const double *scales);
