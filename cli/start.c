/* Restarts the program without OpenBLAS threads when memory is limited. OpenBLAS starts a thread
 * for each core as it loads. modsel never uses them, but each maps 128 MB, and under `ulimit -v`
 * one that cannot do so retries for ever, so that the program cannot exit. Only
 * OPENBLAS_NUM_THREADS prevents them, and it is read before main(), so this runs before any library
 * is initialised. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __GLIBC__
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

#define NAME "OPENBLAS_NUM_THREADS="
#define SETTING NAME "1"

static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* setenv() would not do: the C library has yet to set `environ`. */
static void restart_without_blas_threads(int argc, char **argv, char **environment)
{
    (void)argc;
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA))
        return;
    size_t count = 0, kept = 0;
    for (; environment[count]; count++)
        if (strcmp(environment[count], SETTING) == 0)
            return;
    char **changed = calloc(count + 2, sizeof *changed);
    if (!changed)
        return;
    changed[kept++] = SETTING;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environment[i], NAME, strlen(NAME)) != 0)
            changed[kept++] = environment[i];
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the path that this program was started by */
    execve((const char *)getauxval(AT_EXECFN), argv, changed);
    free((void *)changed);
}

__attribute__((used, section(".preinit_array"))) static void (*const BEFORE_LIBRARIES)(
    int, char **, char **) = restart_without_blas_threads;
#endif
