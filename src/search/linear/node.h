/* A node of the dropping-column tree (Gatu & Kontoghiorghes 2006). It has an ordered list of terms,
 * the first `fixed` of which are fixed, and represents every subset with those and at least one
 * more. It scores the prefixes of the list itself; the child at a position drops the term there and
 * fixes the earlier ones. Lower-order terms always precede their interactions. */
#pragma once

#include "search/linear/limits.h"

enum { MS_NODE_WORK = 200 }; /* the nominal overhead of a node, beyond its rotations */

typedef struct ms_subset_node {
    ms_term_list terms;
    size_t fixed;
    size_t max_size; /* the largest size at which it could improve the shortlist */
    /* The children that are still to be visited, as a range of positions in `terms`. */
    size_t first_child;
    size_t child_count;
    ms_givens_qr qr; /* of the free terms' columns, after projecting out the fixed ones */
    /* These are indexed by the length of a prefix, from `fixed` up. */
    size_t *starts; /* the prefix's number of columns in `qr` */
    size_t *ranks;
    double *rss;
    double *without; /* by position: a lower bound on the deviance without that term */
    double bound;    /* a lower bound on the deviance of all its subsets */
    double *eta;     /* a GLM's linear predictor, for warm starts */
} ms_subset_node;

/* One thread's workspace. */
typedef struct ms_tree_workspace {
    const ms_subset_problem *problem;
    const ms_worker *worker; /* the thread that is using it */
    ms_deviance_limits limits;
    double work;
    ms_subset_node *scratch;
    ms_column_run *runs;
    bool *present; /* all true between uses */
    double *keys;  /* by term */
    double *values;
    double *square;
    size_t *positions;
} ms_tree_workspace;

ms_status ms_tree_workspace_new(const ms_worker *worker, const ms_shortlist *list,
                                ms_tree_workspace **made);

ms_status ms_subset_node_new(ms_task *task, const ms_subset_problem *problem, ms_arena *arena,
                             ms_subset_node **made);

/* Copies the terms and the bounds, from which ms_subset_node_load() can rebuild the rest. */
void ms_subset_node_copy_listing(const ms_subset_node *from, ms_subset_node *to);
void ms_subset_node_copy(const ms_subset_problem *problem, const ms_subset_node *from,
                         ms_subset_node *to);

/* Gives the root all the terms, the forced ones first. */
void ms_subset_node_list_root(const ms_term_search *search, ms_subset_node *root);

/* Computes the QR factor of a node whose terms are set, from the full problem. */
void ms_subset_node_load(ms_tree_workspace *tree, ms_subset_node *node);

/* Sets the child's terms, and leaves its QR factor to ms_subset_node_descend(). */
void ms_subset_node_list_child(ms_tree_workspace *tree, const ms_subset_node *parent,
                               size_t position, ms_subset_node *child);

/* Computes the QR factor of the child whose terms were last set, by updating its parent's. */
void ms_subset_node_descend(ms_tree_workspace *tree, const ms_subset_node *parent,
                            ms_subset_node *child);

/* Sorts the free terms by the rise in RSS on dropping each, so that the largest subtrees have the
 * highest bounds (Hofmann, Gatu & Kontoghiorghes 2007). */
void ms_subset_node_reorder(ms_tree_workspace *tree, ms_subset_node *node);

/* The bounding step. Gives the largest size in (`fixed`, `max_size`] at which a subset with the
 * node's first `fixed` terms and a deviance of `bound` could enter the shortlist, or else 0. */
ms_status ms_subset_node_bound(ms_tree_workspace *tree, const ms_subset_node *node, size_t fixed,
                               size_t max_size, double bound, size_t *size);
