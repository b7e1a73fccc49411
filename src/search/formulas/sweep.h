/* The main loop of the formula search: fits and scores each function, in order of size. */
#pragma once

#include "search/formulas/best_trees.h"
#include "search/formulas/plan.h"

typedef struct ms_sweep {
    ms_best_trees best;
    size_t complete;                       /* the largest size that was completed */
    uint64_t fitted[MS_TREE_MAX_SIZE + 1]; /* functions, by size */
} ms_sweep;

/* At depth 0 it maintains the checkpoint, and returns partial results if it is cancelled. */
ms_status ms_sweep_run(ms_task *task, const ms_search_plan *plan, ms_arena *arena, ms_sweep *sweep);
