/* A node of the tree of subsets (Gatu & Kontoghiorghes 2006). It has an ordered list of terms, of
 * which the first are fixed, and stands for every subset that holds those and at least one more. Of
 * these it scores the list's leading parts itself; its child at a place drops the term there and
 * fixes those before. Margins always come before their interactions. */
#pragma once

#include "search/linear/limits.h"

enum { MS_NODE_WORK = 200 }; /* beside the rotations */

typedef struct ms_subset_node {
    ms_term_list terms;
    size_t fixed;
    size_t top; /* the largest size that may be wanted of it */
    /* The places of the children that are still to be visited. */
    size_t first_child;
    size_t child_count;
    ms_echelon echelon; /* of the other terms' columns, with the fixed ones fitted */
    /* By the length of a leading part, from `fixed` up. */
    size_t *starts; /* its columns in the echelon */
    size_t *ranks;
    double *rss;
    double *without; /* by place: no more than the deviance of all the terms but that one */
    double bound;    /* no more than the deviance of any of its subsets */
    double *eta;     /* of a GLM, to start others from */
} ms_subset_node;

/* One thread's workspace. */
typedef struct ms_subset_tree {
    const ms_subset_problem *problem;
    const ms_worker *worker; /* that is using it now */
    ms_deviance_limits limits;
    double work;
    ms_subset_node *spare;
    ms_column_run *runs;
    bool *present; /* all true between uses */
    double *keys;  /* by term */
    double *values;
    double *square;
    size_t *places;
} ms_subset_tree;

ms_status ms_subset_tree_new(const ms_worker *worker, const ms_shortlist *list,
                             ms_subset_tree **made);

ms_status ms_subset_node_new(ms_task *task, const ms_subset_problem *problem, ms_arena *arena,
                             ms_subset_node **made);

void ms_subset_node_copy(const ms_subset_problem *problem, const ms_subset_node *from,
                         ms_subset_node *to);

/* Lists all the terms, the forced ones first. */
void ms_subset_node_list_root(const ms_term_search *search, ms_subset_node *root);

/* Finishes a listed node from nothing. */
void ms_subset_node_load(ms_subset_tree *tree, ms_subset_node *node);

/* Lists the child's terms, but leaves its numbers to ms_subset_node_descend(). */
void ms_subset_node_list_child(ms_subset_tree *tree, const ms_subset_node *parent, size_t place,
                               ms_subset_node *child);

/* Finishes the child that was last listed. */
void ms_subset_node_descend(ms_subset_tree *tree, const ms_subset_node *parent,
                            ms_subset_node *child);

/* Puts first the free terms that would be missed most, so that the largest subtrees have the
 * highest bounds (Hofmann, Gatu & Kontoghiorghes 2007). */
void ms_subset_node_reorder(ms_subset_tree *tree, ms_subset_node *node);

/* The largest size, above `fixed` and up to `most`, at which some of the node's subsets that hold
 * its first `fixed` terms might be listed, if none fits better than `bound`; else 0. */
ms_status ms_subset_node_reach(ms_subset_tree *tree, const ms_subset_node *node, size_t fixed,
                               size_t most, double bound, size_t *size);
