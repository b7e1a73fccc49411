#include "numeric/blas.h"

#include <cblas.h>

#include <stdlib.h>
#include <sys/resource.h>

/* The library's only static state. OpenBLAS's thread count belongs to the whole process, so the
 * count of the calls that hold it down must too. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int calls_under_way;
static int callers_threads;

#ifdef __linux__
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* OpenBLAS maps a buffer for each thread inside it, keeps it for good, and tries for ever when
 * there is no room. So under `ulimit -v` or `-d` the buffers are claimed before any work, and a
 * task keeps only as many threads as have one. Past the first, they may take no more than half of
 * the room. */
static int threads_with_room(int wanted)
{
    enum { BUFFER_SIZE = 129 << 20, MOST_BUFFERS = 32 };
    static int claimed;
    if (wanted <= claimed || !(is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA)))
        return wanted;
    void *buffers[MOST_BUFFERS];
    int count = 0;
    for (; count < wanted && count < MOST_BUFFERS; count++) {
        void *volatile room =
            count < claimed ? malloc(1) : malloc((size_t)(count + 1) * BUFFER_SIZE);
        if (!room)
            break;
        free(room);
        buffers[count] = blas_memory_alloc(0);
    }
    claimed = count;
    while (count > 0)
        blas_memory_free(buffers[--count]);
    return claimed;
}
#else
static int threads_with_room(int wanted)
{
    return wanted;
}
#endif

ms_status ms_blas_enter(ms_task *task)
{
    pthread_mutex_lock(&lock);
    task->threads = threads_with_room(task->threads);
    if (task->threads == 0) {
        pthread_mutex_unlock(&lock);
        return ms_fail(task, MODSEL_ERROR_MEMORY,
                       "out of memory: the process's limit leaves no room for the 128 MB "
                       "that OpenBLAS needs");
    }
    bool unsafe = openblas_get_parallel() == OPENBLAS_SEQUENTIAL &&
                  (task->threads > 1 || calls_under_way > 0);
    if (!unsafe && calls_under_way++ == 0) {
        callers_threads = openblas_get_num_threads();
        openblas_set_num_threads(1);
    }
    pthread_mutex_unlock(&lock);
    if (unsafe)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "this is the serial build of OpenBLAS, which gives wrong numbers when two "
                       "threads call it; install its pthread build (libopenblas0-pthread), or use "
                       "--threads 1");
    return MODSEL_OK;
}

void ms_blas_leave(void)
{
    pthread_mutex_lock(&lock);
    if (--calls_under_way == 0)
        openblas_set_num_threads(callers_threads);
    pthread_mutex_unlock(&lock);
}

const char *ms_blas_description(void)
{
    return openblas_get_config();
}
