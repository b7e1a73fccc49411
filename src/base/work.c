#include "base/work.h"

#include "base/parallel.h"

#include <string.h>

/* The header of an item's serialised result. For a failure, the bytes are its message. */
typedef struct frame {
    size_t item;
    size_t size;
    size_t status;
} frame;

typedef struct span {
    const char *bytes;
    size_t size;
} span;

typedef struct work_round {
    const ms_work *work;
    size_t first;
    size_t count;
    size_t worker_count;
    ms_text *outputs; /* one for each worker */
    span *results;    /* one for each item */
    bool reports;
} work_round;

static ms_status produce(const ms_worker *worker, size_t item, void *state)
{
    const work_round *round = state;
    const ms_work *work = round->work;
    MS_TEXT(bytes);
    MS_TRY(work->produce(worker->task, round->first + item, work->state, &bytes));
    MS_TRY(ms_text_finish(&bytes, worker->task));
    ms_text *output = &round->outputs[worker->index];
    ms_text_append(output, &(frame){item, bytes.size, MODSEL_OK}, sizeof(frame));
    ms_text_append(output, bytes.bytes, bytes.size);
    if (round->reports)
        worker->task->runtime->done = (double)(round->first + item) / (double)work->count;
    return ms_text_finish(output, worker->task);
}

static ms_status fail_communication(ms_task *task)
{
    return ms_fail(task, MODSEL_ERROR_IO, "lost contact with the other processes");
}

static ms_status produce_claimed(const ms_worker *worker, size_t unused, void *state)
{
    (void)unused;
    const work_round *round = state;
    ms_runtime *runtime = worker->task->runtime;
    for (;;) {
        size_t item = 0;
        pthread_mutex_lock(&runtime->callback_lock);
        int failure = runtime->callbacks.executor.claim(runtime->callbacks.executor_user, &item);
        pthread_mutex_unlock(&runtime->callback_lock);
        if (failure)
            return fail_communication(worker->task);
        if (item >= round->count)
            return MODSEL_OK;
        MS_TRY(produce(worker, item, state));
        MS_TRY(ms_task_poll(worker->task));
    }
}

/* Locates each item's bytes. Of several failures, every process picks the same one. */
static ms_status read_frames(ms_task *task, work_round *round, span all)
{
    ms_status status = MODSEL_OK;
    for (size_t at = 0; at < all.size;) {
        frame head;
        memcpy(&head, all.bytes + at, sizeof head);
        span body = {all.bytes + at + sizeof head, head.size};
        at += sizeof head + head.size;
        if (head.status == MODSEL_OK)
            round->results[head.item] = body;
        else if (status == MODSEL_OK || head.status < status)
            status = ms_fail(task, (ms_status)head.status, "%.*s", (int)body.size, body.bytes);
    }
    return status;
}

static ms_status produce_locally(ms_task *task, work_round *round)
{
    MS_TRY(ms_parallel_for(task, &(ms_loop){round->count, produce, round, NULL, NULL, false}));
    for (size_t w = 0; w < round->worker_count; w++)
        MS_TRY(read_frames(task, round, (span){round->outputs[w].bytes, round->outputs[w].size}));
    return MODSEL_OK;
}

/* Takes part in the exchange even after a failure, since the other processes block on it. */
static ms_status produce_distributed(ms_task *task, work_round *round)
{
    ms_loop loop = {.count = round->worker_count, .body = produce_claimed, .state = round};
    ms_status status = ms_parallel_for(task, &loop);
    ms_text *joined = &round->outputs[0];
    for (size_t w = 1; w < round->worker_count; w++)
        ms_text_append(joined, round->outputs[w].bytes, round->outputs[w].size);
    if (status == MODSEL_OK)
        status = ms_text_finish(joined, task);

    span own = {ms_text_string(joined), joined->size};
    char failure[sizeof(frame) + MS_MESSAGE_SIZE];
    if (status != MODSEL_OK) {
        frame head = {0, strlen(task->message), status};
        memcpy(failure, &head, sizeof head);
        memcpy(failure + sizeof head, task->message, head.size);
        own = (span){failure, sizeof head + head.size};
    }
    const ms_callbacks *callbacks = &task->runtime->callbacks;
    const void *all = NULL;
    size_t size = 0;
    if (callbacks->executor.exchange(callbacks->executor_user, own.bytes, own.size, &all, &size))
        return fail_communication(task);
    return read_frames(task, round, (span){all, size});
}

static ms_status run_round(ms_task *task, work_round *round)
{
    const ms_work *work = round->work;
    bool is_distributed = task->depth == 0 && task->runtime->callbacks.executor.claim;
    MS_TRY(is_distributed ? produce_distributed(task, round) : produce_locally(task, round));
    for (size_t i = 0; i < round->count; i++) {
        span result = round->results[i];
        if (!result.bytes)
            return fail_communication(task);
        MS_TRY(work->consume(task, round->first + i, work->state, result.bytes, result.size));
    }
    return MODSEL_OK;
}

ms_status ms_work_run(ms_task *task, const ms_work *work)
{
    size_t round_size = work->round_size ? work->round_size : work->count;
    bool reports = work->stage && task->depth == 0;
    if (reports) {
        /* ms_task_progress() would poll, and one process must not stop between exchanges. */
        task->runtime->stage = work->stage;
        task->runtime->done = 0;
    }
    for (size_t first = 0; first < work->count; first += round_size) {
        MS_SCRATCH(scratch);
        size_t count = ms_min_size(work->count - first, round_size);
        work_round round = {work, first, count,  ms_parallel_workers(task, count),
                            NULL, NULL,  reports};
        MS_ALLOC(task, &scratch, round.outputs, round.worker_count);
        MS_ALLOC(task, &scratch, round.results, count);
        ms_status status = run_round(task, &round);
        for (size_t w = 0; w < round.worker_count; w++)
            ms_text_free(&round.outputs[w]);
        MS_TRY(status);
    }
    return MODSEL_OK;
}
