/* A depth-first walk through some branches of the tree of subsets. It can be paused and divided. It
 * only reads the shortlist, so many walks can go on at once. */
#pragma once

#include "search/linear/node.h"

typedef struct ms_subset_walk {
    ms_subset_node **path; /* made as they are reached */
    size_t depth;          /* so many of them have children left */
    struct {
        ms_listed *items;
        size_t count;
        size_t capacity;
    } finds;
    size_t fresh;              /* the first finds, which have yet to be offered to the shortlist */
    ms_subset_weights weights; /* of all that it has seen, where the shortlist sees all */
} ms_subset_walk;

/* With nothing to do. */
ms_status ms_subset_walk_init(ms_subset_walk *walk, ms_task *task, const ms_subset_problem *problem,
                              ms_arena *arena);

/* Gives it the whole tree. */
ms_status ms_subset_walk_start(ms_subset_walk *walk, ms_subset_tree *tree);

/* Goes on until the tree's count of work reaches `enough`, or nothing is left. */
ms_status ms_subset_walk_advance(ms_subset_walk *walk, ms_subset_tree *tree, double enough);

/* How many terms are free in the largest branch that it could give away; 0 for no such branch. */
size_t ms_subset_walk_surplus(const ms_subset_walk *walk);

/* Moves branches from a walk with a surplus to one with nothing to do. */
ms_status ms_subset_walk_divide(ms_subset_walk *walk, ms_subset_tree *tree, ms_subset_walk *idle);

/* Scores the node's own subsets, which `walk` keeps unless it is NULL, and lowers the node's `top`
 * to what is wanted of its children. */
ms_status ms_subset_node_open(ms_subset_tree *tree, ms_subset_node *node, ms_subset_walk *walk);

/* Lists the child at `place`, whose `top` is 0 where nothing is wanted of it. */
ms_status ms_subset_node_consider(ms_subset_tree *tree, const ms_subset_node *node, size_t place,
                                  ms_subset_node *child);
