/* Distributes numbered, independent items with serialised results among threads and, through the
 * executor, among processes. */
#pragma once

#include "base/task.h"
#include "base/text.h"

typedef struct ms_work {
    size_t count;
    /* Appends the item's result to `bytes`. Runs on any thread of any one process. */
    ms_status (*produce)(ms_task *task, size_t item, void *state, ms_text *bytes);
    /* Runs in every process, on the calling thread, for every item in order. `bytes` is not
     * aligned, and does not outlive the call. */
    ms_status (*consume)(ms_task *task, size_t item, void *state, const void *bytes, size_t size);
    void *state;
    const char *stage; /* for progress; NULL reports none */
    /* Items are produced and then consumed in rounds of this many, which bounds memory; 0 means all
     * at once. What `produce` reads therefore changes only between rounds. */
    size_t round_size;
} ms_work;

/* Other processes take part only when the task's depth is 0. A failure or cancellation in one
 * process is returned in all. */
ms_status ms_work_run(ms_task *task, const ms_work *work);
