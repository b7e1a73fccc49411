/* Enumeration: the distinct functions of each size, in batches of bounded memory.
 *
 * Trees of one size are joined from the smaller ones that were kept. A tree is dropped where
 * another of the same identity has no more nodes and no symbol that it lacks: putting that one in
 * its place never lengthens any formula that holds it. */
#pragma once

#include "likelihood/data.h"
#include "search/formulas/tree.h"

/* Bounds the memory of a batch, in trees. */
enum { MS_SPACE_BATCH = 1 << 21 };

typedef struct ms_space {
    const ms_grammar *grammar;
    const ms_data *data;
    size_t rows;
    const double *const *variables; /* gathered on the rows of the search */
    size_t largest;                 /* trees of this size are never subtrees, so are not stored */
    size_t batch_size;
    ms_text kept[MS_TREE_MAX_SIZE + 1]; /* by size */
} ms_space;

/* One function, with those of its equivalent trees that might score best, shortest code first. */
typedef struct ms_tree_class {
    const ms_tree *trees;
    size_t count;
} ms_tree_class;

typedef struct ms_function_batch {
    size_t count;
    const ms_tree_class *functions;
    uint64_t digest; /* a hash of the functions and their order */
} ms_function_batch;

ms_status ms_space_init(ms_space *space, ms_task *task, const ms_grammar *grammar,
                        const ms_data *data, ms_rows rows, size_t largest, ms_arena *arena);
void ms_space_free(ms_space *space);

/* Returns the number of batches for a size, once all smaller sizes have been enumerated. */
size_t ms_space_batches(const ms_space *space, size_t size);

/* Lists the functions for which this size has a new tree or one with a shorter code. Each batch of
 * each size must be requested once, in order. */
ms_status ms_space_list(ms_space *space, ms_task *task, size_t size, size_t index, ms_arena *arena,
                        ms_function_batch *batch);

/* Counts all the trees of exactly this size. */
double ms_grammar_trees(const ms_grammar *grammar, size_t size);

/* Counts the trees left after ordering commutative operands and folding parameter-only subtrees.
 * This bounds the work before any is done. */
double ms_grammar_candidates(const ms_grammar *grammar, size_t size);
