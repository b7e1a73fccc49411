#include "support/harness.h"

#include "base/parallel.h"
#include "base/work.h"

enum { ITEMS = 1000 };

static ms_status keep_a_square(const ms_worker *worker, size_t item, void *state)
{
    size_t **squares = state;
    MS_ALLOC(worker->task, worker->arena, squares[item], 1);
    *squares[item] = item * item;
    return MODSEL_OK;
}

static void what_items_allocate_outlives_the_loop(void **state)
{
    harness *h = *state;
    harness_set(h, "threads", "3");
    size_t *squares[ITEMS];
    assert_ok(h, ms_parallel_for(
                     &h->task, &(ms_loop){ITEMS, keep_a_square, squares, &h->arena, NULL, false}));
    for (size_t i = 0; i < ITEMS; i++)
        assert_int_equal(*squares[i], i * i);
}

static ms_status fail_from_the_37th(const ms_worker *worker, size_t item, void *state)
{
    (void)state;
    return item < 37 ? MODSEL_OK : ms_fail(worker->task, MODSEL_ERROR_DATA, "item %zu", item);
}

static void the_lowest_failure_is_reported(void **state)
{
    harness *h = *state;
    harness_set(h, "threads", "4");
    for (int attempt = 0; attempt < 20; attempt++) {
        ms_loop loop = {.count = ITEMS, .body = fail_from_the_37th};
        assert_int_equal(ms_parallel_for(&h->task, &loop), MODSEL_ERROR_DATA);
        assert_string_equal(h->task.message, "item 37");
    }
}

static int ask_to_stop(void *user, const char *stage, double done)
{
    (void)done;
    *(const char **)user = stage;
    return 1;
}

static void the_progress_callback_cancels(void **state)
{
    harness *h = *state;
    const char *stage = NULL;
    h->runtime.callbacks = (ms_callbacks){.progress = ask_to_stop, .progress_user = (void *)&stage};
    h->runtime.next_report = 0;
    size_t *squares[ITEMS] = {0};
    ms_loop loop = {ITEMS, keep_a_square, squares, &h->arena, "squaring", false};
    assert_int_equal(ms_parallel_for(&h->task, &loop), MODSEL_CANCELLED);
    assert_string_equal(stage, "squaring");
    assert_null(squares[ITEMS - 1]);
}

enum { CANDIDATES = 3, FOLDS = 4 };

static ms_status note_progress(const ms_worker *worker, size_t fold, void *state)
{
    ((double *)state)[fold] = worker->task->runtime->done;
    return MODSEL_OK;
}

static ms_status run_folds(const ms_worker *worker, size_t candidate, void *state)
{
    double *seen = (double *)state + candidate * FOLDS;
    return ms_parallel_for(worker->task,
                           &(ms_loop){FOLDS, note_progress, seen, NULL, "folds", true});
}

static void finished_items_of_uneven_cost_are_not_progress(void **state)
{
    harness *h = *state;
    double seen[CANDIDATES][FOLDS];
    const ms_loop loop = {CANDIDATES, run_folds, seen, NULL, "fitting", true};
    assert_ok(h, ms_parallel_for_uneven(&h->task, &loop));
    for (size_t candidate = 0; candidate < CANDIDATES; candidate++)
        for (size_t fold = 0; fold < FOLDS; fold++)
            assert_near(seen[candidate][fold],
                        candidate + 1 < CANDIDATES ? 0 : (double)fold / FOLDS, 0);
    assert_string_equal(h->runtime.stage, "fitting");
    assert_near(h->runtime.done, 0, 0);
}

static ms_status write_number(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    (void)task;
    (void)state;
    if (item % 3 != 0)
        ms_text_printf(bytes, "%zu,", item);
    return MODSEL_OK;
}

static ms_status join(ms_task *task, size_t item, void *state, const void *bytes, size_t size)
{
    (void)item;
    ms_text_append(state, bytes, size);
    return ms_text_finish(state, task);
}

static void work_is_consumed_in_order_across_rounds(void **state)
{
    harness *h = *state;
    harness_set(h, "threads", "3");
    MS_TEXT(joined);
    assert_ok(h, ms_work_run(&h->task, &(ms_work){12, write_number, join, &joined, NULL, 5}));
    assert_string_equal(joined.bytes, "1,2,4,5,7,8,10,11,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(what_items_allocate_outlives_the_loop),
        harness_test(the_lowest_failure_is_reported),
        harness_test(the_progress_callback_cancels),
        harness_test(finished_items_of_uneven_cost_are_not_progress),
        harness_test(work_is_consumed_in_order_across_rounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
