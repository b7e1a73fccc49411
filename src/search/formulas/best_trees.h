/* The best trees seen so far, one for each distinct fitted curve, in bounded memory. */
#pragma once

#include "learner/fingerprint.h"
#include "score/criterion.h"
#include "search/formulas/tree.h"

typedef struct ms_scored_tree {
    ms_tree tree;
    double score;
    ms_fingerprint curve;
    double values[MS_TREE_MAX_PARAMETERS];
} ms_scored_tree;

/* The contents depend only on the trees added and their order. */
typedef struct ms_best_trees {
    const ms_criterion *criterion;
    size_t keep;
    MS_LIST(ms_scored_tree);
    ms_arena *arena;
    /* For each size, the log of the summed model weights of the discarded trees. */
    double left_out[MS_TREE_MAX_SIZE + 1];
} ms_best_trees;

ms_best_trees ms_best_trees_new(const ms_criterion *criterion, size_t keep, ms_arena *arena);

ms_status ms_best_trees_add(ms_best_trees *best, ms_task *task, const ms_scored_tree *scored);

/* Leaves the best `keep` and the best of each size, the best first, and returns the log of the
 * summed weights of all the rest. */
double ms_best_trees_finish(ms_best_trees *best);
