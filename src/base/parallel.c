#include "base/parallel.h"

#include <locale.h>
#include <omp.h>

typedef struct shared_loop {
    const ms_loop *loop;
    ms_task *parent;
    int threads_each;
    bool is_uneven;
    bool in_turn; /* there is one worker */
    atomic_size_t next;
    atomic_size_t finished;
    atomic_bool stopped;
    pthread_mutex_t lock; /* guards the rest */
    size_t failed_item;
    ms_status status;
} shared_loop;

size_t ms_parallel_workers(const ms_task *task, size_t count)
{
    size_t threads = task->threads > 1 ? (size_t)task->threads : 1;
    return count > 0 && count < threads ? count : threads;
}

/* Items are claimed in order and every claimed item runs, so the lowest failure is always seen. */
static void run_items(shared_loop *shared, size_t index, ms_arena *arena)
{
    const ms_loop *loop = shared->loop;
    ms_task task; /* not zeroed whole: its message is long, and loops may be short */
    task.runtime = shared->parent->runtime;
    task.options = shared->parent->options;
    task.threads = shared->threads_each;
    task.depth = shared->parent->depth + 1;
    task.reporting_depth = shared->parent->reporting_depth;
    task.message[0] = '\0';
    const ms_worker worker = {&task, index, arena};
    bool reports = loop->stage && shared->parent->depth == shared->parent->reporting_depth;

    size_t item;
    while (!shared->stopped && (item = shared->next++) < loop->count) {
        if (reports && shared->is_uneven && shared->in_turn && item + 1 == loop->count)
            task.reporting_depth = task.depth;
        ms_status status = loop->body(&worker, item, loop->state);
        if (status == MODSEL_OK) {
            if (reports && !shared->is_uneven)
                task.runtime->done = (double)++shared->finished / (double)loop->count;
            status = ms_task_poll(&task);
        }
        if (status == MODSEL_OK)
            continue;
        shared->stopped = true;
        pthread_mutex_lock(&shared->lock);
        if (item < shared->failed_item) {
            shared->failed_item = item;
            shared->status = ms_fail(shared->parent, status, "%s", task.message);
        }
        pthread_mutex_unlock(&shared->lock);
    }
}

static ms_status run_loop(ms_task *task, const ms_loop *loop, bool is_uneven)
{
    int workers = loop->is_sequential ? 1 : (int)ms_parallel_workers(task, loop->count);
    shared_loop shared = {.loop = loop,
                          .parent = task,
                          .threads_each = workers == 1 ? task->threads : 1,
                          .is_uneven = is_uneven,
                          .in_turn = workers == 1,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .failed_item = SIZE_MAX};
    MS_SCRATCH(discarded);
    ms_arena *kept = loop->arena ? loop->arena : &discarded;
    if (workers == 1 || loop->count == 0) {
        run_items(&shared, 0, kept);
        return shared.status;
    }
    locale_t callers_locale = uselocale((locale_t)0);
#pragma omp parallel num_threads(workers)
    {
        locale_t own_locale = uselocale(callers_locale);
        ms_arena arena = {0};
        run_items(&shared, (size_t)omp_get_thread_num(), &arena);
        pthread_mutex_lock(&shared.lock);
        ms_arena_adopt(kept, &arena);
        pthread_mutex_unlock(&shared.lock);
        uselocale(own_locale);
    }
    return shared.status;
}

static ms_status run_stage(ms_task *task, const ms_loop *loop, bool is_uneven)
{
    if (!loop->stage)
        return run_loop(task, loop, is_uneven);
    const char *enclosing = task->runtime->stage;
    MS_TRY(ms_task_progress(task, loop->stage, 0));
    MS_TRY(run_loop(task, loop, is_uneven));
    /* How much of an uneven item follows one of its stages is unknown. */
    return task->depth > 0 ? ms_task_progress(task, enclosing, 0) : MODSEL_OK;
}

ms_status ms_parallel_for(ms_task *task, const ms_loop *loop)
{
    return run_stage(task, loop, false);
}

ms_status ms_parallel_for_uneven(ms_task *task, const ms_loop *loop)
{
    return run_stage(task, loop, true);
}
