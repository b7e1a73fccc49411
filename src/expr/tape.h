/* A tree compiled for many evaluations, with or without derivatives. Compiling a small tree and
 * making its evaluator take about a microsecond each; evaluating allocates nothing. */
#pragma once

#include "expr/kernels/kernels.h"

/* Constant once compiled, so threads may share it. */
typedef struct ms_tape ms_tape;

/* A tape bound to some rows, with its workspace: for one thread at a time. */
typedef struct ms_evaluator ms_evaluator;

typedef struct ms_tape_options {
    const ms_kernels *kernels; /* NULL for the processor's fastest */
    /* For each parameter, or NULL: those for which the evaluator's _marked shortcuts are made. It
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

/* The parts of the tree that have no parameter are kept from one evaluation to the next, if that
 * takes at most 8 MB. */
ms_status ms_evaluator_new(ms_task *task, const ms_tape *tape, const ms_table *table, ms_rows rows,
                           ms_arena *arena, ms_evaluator **evaluator);

/* The same, but it keeps nothing: for one pass over the rows. */
ms_status ms_evaluator_new_once(ms_task *task, const ms_tape *tape, const ms_table *table,
                                ms_rows rows, ms_arena *arena, ms_evaluator **evaluator);

/* All the rows at once, laid out as in expr/evaluate.h. `values` or `jacobian` may be NULL. */
void ms_evaluator_run(ms_evaluator *evaluator, const double *parameters, double *values,
                      double *jacobian, size_t stride);

/* Or a block at a time, with nothing copied: set the parameters, then go forward through any block,
 * and backward through the same one if its derivatives are wanted. */
void ms_evaluator_set(ms_evaluator *evaluator, const double *parameters);

/* A multiple of MS_LANES that depends only on the tree and the number of rows. */
size_t ms_evaluator_block_rows(const ms_evaluator *evaluator);

/* The values of the block that starts at `first`, a multiple of the block's size. The last block is
 * filled up to whole vectors with copies of its last row. */
const double *ms_evaluator_forward(ms_evaluator *evaluator, size_t first);

/* That block's Jacobian: parameter j's column starts at j times the block's size, and the caller
 * may overwrite it. Each row is multiplied by its entry in `scales` (whole vectors; NULL for 1). */
double *ms_evaluator_backward(ms_evaluator *evaluator, const double *scales);

/* The mean square, over a few of that block's rows, of the most by which rounding can have moved
 * a value, times its entry in `scales`. */
double ms_evaluator_rounding(ms_evaluator *evaluator, const double *scales);

/* Forward through the same block again, when only marked parameters have been set anew. */
const double *ms_evaluator_forward_marked(ms_evaluator *evaluator);

/* Backward, to the marked parameters' columns alone. */
double *ms_evaluator_backward_marked(ms_evaluator *evaluator, const double *scales);
