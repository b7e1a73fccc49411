/* Depth-first traversal of part of the subset tree, which can be paused and split. It only reads
 * the shortlist, so traversals can run concurrently. */
#pragma once

#include "search/linear/node.h"

typedef struct ms_subset_walk {
    ms_subset_node **path; /* allocated on first use */
    size_t depth;          /* the number of nodes with unvisited children */
    ms_subset_array candidates;
    size_t pending;            /* how many candidates have yet to be offered to the shortlist */
    ms_subset_weights weights; /* of every subset visited, if none is pruned */
} ms_subset_walk;

/* Makes an idle traversal. */
ms_status ms_subset_walk_init(ms_subset_walk *walk, ms_task *task, const ms_subset_problem *problem,
                              ms_arena *arena);

/* Starts the traversal at the root of the whole tree. */
ms_status ms_subset_walk_start(ms_subset_walk *walk, ms_tree_workspace *tree);

/* Continues until the work counter reaches `work_limit` or no node is left. */
ms_status ms_subset_walk_advance(ms_subset_walk *walk, ms_tree_workspace *tree, double work_limit);

/* Returns the number of free terms in the largest branch that can be split off, or 0. */
size_t ms_subset_walk_surplus(const ms_subset_walk *walk);

/* Moves branches from a traversal that has a surplus to an idle one. */
ms_status ms_subset_walk_divide(ms_subset_walk *walk, ms_tree_workspace *tree,
                                ms_subset_walk *idle);

/* Scores the node's prefixes, records them in `walk` unless that is NULL, and lowers the
 * node's `max_size` to the largest size that its children could improve. */
ms_status ms_subset_node_expand(ms_tree_workspace *tree, ms_subset_node *node,
                                ms_subset_walk *walk);

/* Sets the terms of the child at `position`, whose `max_size` is 0 if it is pruned. */
ms_status ms_subset_node_consider(ms_tree_workspace *tree, const ms_subset_node *node,
                                  size_t position, ms_subset_node *child);
