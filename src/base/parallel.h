/* The parallel for loop. So that results do not depend on the number of threads, partition the work
 * by the problem's size alone, and reduce the results in item order afterwards. */
#pragma once

#include "base/task.h"

typedef struct ms_worker {
    ms_task *task;
    size_t index;    /* below ms_parallel_workers(): picks a workspace made before the loop */
    ms_arena *arena; /* what is allocated here ends up in the loop's arena */
} ms_worker;

typedef struct ms_loop {
    size_t count;
    ms_status (*body)(const ms_worker *worker, size_t item, void *state);
    void *state;
    ms_arena *arena;   /* may be NULL when the items keep nothing */
    const char *stage; /* for progress; NULL reports none */
    /* Runs the items one after another, each with all the threads: for a few large items. */
    bool is_sequential;
} ms_loop;

size_t ms_parallel_workers(const ms_task *task, size_t count);

/* Items run one level deeper than `task`. A lone item gets all the threads; otherwise each has one.
 * On failure the status and message are those of the lowest item that failed. */
ms_status ms_parallel_for(ms_task *task, const ms_loop *loop);

/* Does the same for items that may differ greatly in cost, so that the count of finished ones says
 * nothing of the time left. Only the last, if it runs alone, reports progress: that of its stages.
 */
ms_status ms_parallel_for_uneven(ms_task *task, const ms_loop *loop);
