#include "numeric/blas.h"

#include <cblas.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* The library's only static state. OpenBLAS's thread count is process-wide, so the count of threads
 * that need it held at 1 must be process-wide too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int active_threads;
static int saved_thread_count;

#ifdef __linux__
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* OpenBLAS maps a permanent buffer for each calling thread, and retries for ever when memory is
 * short. So under `ulimit -v` or `-d` the buffers are allocated before any work, and a task keeps
 * only as many threads as have one. After the first, they may take at most half the free memory. */
static int threads_within_memory_limit(int wanted)
{
    enum { BUFFER_SIZE = 129 << 20, MAX_BUFFERS = 32 };
    static int claimed;
    if (wanted <= claimed || !(is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)))
        return wanted;
    void *buffers[MAX_BUFFERS];
    int count = 0;
    for (; count < wanted && count < MAX_BUFFERS; count++) {
        void *volatile probe =
            count < claimed ? malloc(1) : malloc((size_t)(count + 1) * BUFFER_SIZE);
        if (!probe)
            break;
        free(probe);
        buffers[count] = blas_memory_alloc(0);
    }
    claimed = count;
    while (count > 0)
        blas_memory_free(buffers[--count]);
    return claimed;
}
#else
static int threads_within_memory_limit(int wanted)
{
    return wanted;
}
#endif

/* OpenBLAS has 2 MAX_THREADS buffers, and can crash when more are in use. Its idle threads hold up
 * to half. Running calls divide the other half, less a reserve. A call that finds none left runs on
 * one thread from the reserve; it cannot wait, since a call made by a callback would deadlock. */
static int threads_with_buffers(int wanted)
{
    enum { RESERVE_DIVISOR = 8, UNSTATED_MAX_THREADS = 25 /* no build has under 50 buffers */ };
    static const char KEY[] = "MAX_THREADS=";
    const char *stated = strstr(ms_blas_description(), KEY);
    int max_threads = stated ? (int)strtol(stated + strlen(KEY), NULL, 10) : UNSTATED_MAX_THREADS;
    int available = max_threads - max_threads / RESERVE_DIVISOR - active_threads;
    return available < 1 ? 1 : available < wanted ? available : wanted;
}

ms_status ms_blas_enter(ms_task *task)
{
    pthread_mutex_lock(&lock);
    task->threads = threads_within_memory_limit(threads_with_buffers(task->threads));
    if (task->threads == 0) {
        pthread_mutex_unlock(&lock);
        return ms_fail(task, MODSEL_ERROR_MEMORY,
                       "out of memory: the process's limit leaves no room for the 128 MB "
                       "that OpenBLAS needs");
    }
    bool unsafe =
        openblas_get_parallel() == OPENBLAS_SEQUENTIAL && (task->threads > 1 || active_threads > 0);
    if (!unsafe && active_threads == 0) {
        saved_thread_count = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
    active_threads += unsafe ? 0 : task->threads;
    pthread_mutex_unlock(&lock);
    if (unsafe)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "this is the serial build of OpenBLAS, which gives wrong numbers when two "
                       "threads call it; install its pthread build (libopenblas0-pthread), or use "
                       "--threads 1");
    return MODSEL_OK;
}

void ms_blas_leave(int threads)
{
    pthread_mutex_lock(&lock);
    active_threads -= threads;
    if (active_threads == 0)
        openblas_set_num_threads(saved_thread_count);
    pthread_mutex_unlock(&lock);
}

/* OpenBLAS rewrites one static string each time that it is asked, so it is asked once. */
static char description[256];

static void describe(void)
{
    snprintf(description, sizeof description, "%s", openblas_get_config());
}

const char *ms_blas_description(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe);
    return description;
}
