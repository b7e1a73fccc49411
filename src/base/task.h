/* The context of a computation: its options, threads, progress callbacks and error message. Each
 * thread has a task of its own. */
#pragma once

#include "base/arena.h"
#include "base/options.h"
#include "modsel/modsel.h"

#include <pthread.h>
#include <stdatomic.h>

typedef modsel_status ms_status;

enum { MS_MESSAGE_SIZE = 2048 };

typedef struct ms_callbacks {
    modsel_progress_fn progress;
    void *progress_user;
    modsel_note_fn note;
    void *note_user;
    modsel_executor executor; /* `claim` is NULL when there is one process */
    void *executor_user;
} ms_callbacks;

/* Shared by all the tasks of one call. */
typedef struct ms_runtime {
    ms_callbacks callbacks;
    pthread_mutex_t callback_lock;
    atomic_bool cancelled;
    _Atomic double next_report;
    _Atomic(const char *) stage;
    _Atomic double done;
} ms_runtime;

typedef struct ms_task {
    ms_runtime *runtime;
    const ms_options *options;
    int threads; /* how many this task may use */
    /* How many repeating loops (over folds, items, simulations) enclose this task. Only depth 0
     * gives notes, keeps checkpoints and shares work with other processes. */
    int depth;
    int reporting_depth; /* the depth that reports progress: 0, but see ms_parallel_for_uneven() */
    char message[MS_MESSAGE_SIZE];
} ms_task;

/* `runtime` and `options` must outlive the task. */
void ms_task_init(ms_task *task, ms_runtime *runtime, const ms_options *options);

/* Writes the task's message and returns `status`. The old message may be one of the arguments. */
ms_status ms_fail(ms_task *task, ms_status status, const char *format, ...) MS_PRINTF(3);

static inline ms_status ms_fail_memory(ms_task *task)
{
    ms_fail(task, MODSEL_ERROR_MEMORY, "out of memory");
    return MODSEL_ERROR_MEMORY;
}

#define MS_TRY(call)                                                                               \
    do {                                                                                           \
        ms_status try_status = (call);                                                             \
        if (try_status != MODSEL_OK)                                                               \
            return try_status;                                                                     \
    } while (0)

/* Returns from the function with an out-of-memory error when `made` is NULL or false. */
#define MS_NEED(task, made)                                                                        \
    do {                                                                                           \
        if (!(made))                                                                               \
            return ms_fail_memory(task);                                                           \
    } while (0)

/* Points `pointer` at `count` zeroed items, or returns from the function. */
#define MS_ALLOC(task, arena, pointer, count)                                                      \
    MS_NEED(task, (pointer) = ms_arena_alloc(arena, count, sizeof(__typeof__(*(pointer)))))

/* Appends `item` to a struct with the fields `items`, `count` and `capacity`, or returns. */
#define MS_PUSH(task, arena, list, item)                                                           \
    do {                                                                                           \
        void *grown = ms_arena_grow(arena, (void *)(list)->items, (list)->count,                   \
                                    &(list)->capacity, sizeof(__typeof__(*(list)->items)));        \
        MS_NEED(task, grown);                                                                      \
        (list)->items = grown;                                                                     \
        (list)->items[(list)->count++] = (item);                                                   \
    } while (0)

/* Calls the progress callback if it is due, and returns MODSEL_CANCELLED once that has asked to
 * stop. It costs one reading of the clock: call it at least every 50 ms of work. */
ms_status ms_task_poll(ms_task *task);

/* Records the fraction of the work that is done, and polls. `stage` must be a string constant. */
ms_status ms_task_progress(ms_task *task, const char *stage, double done);

/* Clears a cancellation that has been handled by ending early. */
void ms_task_resume(ms_task *task);

/* Tells the user something now, such as an estimate of the time. Silent unless depth is 0. */
void ms_task_note(ms_task *task, const char *format, ...) MS_PRINTF(2);

/* Seconds on a monotonic clock. No result may depend on it. */
double ms_seconds(void);
