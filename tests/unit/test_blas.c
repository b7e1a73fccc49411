/* How many threads a call gets. */
#include "support/harness.h"

#include "numeric/blas.h"

#include <omp.h>
#include <stdlib.h>

static void calls_share_the_buffers_of_openblas(void **state)
{
    const harness *h = *state;
    const char *stated = strstr(ms_blas_description(), "MAX_THREADS=");
    assert_non_null(stated);
    long most = strtol(strchr(stated, '=') + 1, NULL, 10);
    ms_task first = h->task, second = h->task;
    first.threads = second.threads = 1024;
    assert_ok(h, ms_blas_enter(&first));
    assert_ok(h, ms_blas_enter(&second));
    assert_in_range(first.threads, most / 2, most - 1);
    assert_int_equal(second.threads, 1);
    ms_blas_leave(first.threads);
    ms_blas_leave(second.threads);

    second.threads = 1024;
    assert_ok(h, ms_blas_enter(&second));
    assert_int_equal(second.threads, first.threads);
    ms_blas_leave(second.threads);
}

static void the_default_is_that_of_openmp(void **state)
{
    harness *h = *state;
    int wanted = omp_get_num_procs() + 3;
    omp_set_num_threads(wanted); /* the setting that OMP_NUM_THREADS starts */
    h->options.threads = 0;
    ms_task_init(&h->task, &h->runtime, &h->options);
    assert_int_equal(h->task.threads, wanted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        harness_test(calls_share_the_buffers_of_openblas),
        harness_test(the_default_is_that_of_openmp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
