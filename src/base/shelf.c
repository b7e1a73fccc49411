#include "base/shelf.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static const char NAME[] = "the temporary file that holds a long list of results (in TMPDIR)";

/* tmpfile() ignores TMPDIR, and on a cluster /tmp is often small. */
static FILE *open_unnamed(void)
{
    const char *folder = getenv("TMPDIR"); /* NOLINT(concurrency-mt-unsafe): we set none */
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/modsel-XXXXXX", folder && *folder ? folder : "/tmp");
    int descriptor = mkstemp(path);
    if (descriptor < 0)
        return NULL;
    unlink(path);
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    FILE *file = fdopen(descriptor, "w+");
    if (!file)
        close(descriptor);
    return file;
}

ms_status ms_shelf_put(ms_shelf *shelf, ms_task *task, const void *bytes, size_t size,
                       ms_shelf_place *place)
{
    if (!shelf->file)
        shelf->file = open_unnamed();
    if (!shelf->file || fwrite(bytes, 1, size, shelf->file) != size)
        return ms_fail_file(task, "write", NAME, errno);
    *place = (ms_shelf_place){shelf->size, size};
    shelf->size += size;
    return MODSEL_OK;
}

ms_status ms_shelf_flush(ms_shelf *shelf, ms_task *task)
{
    if (shelf->file && fflush(shelf->file) != 0)
        return ms_fail_file(task, "write", NAME, errno);
    return MODSEL_OK;
}

ms_status ms_shelf_get(const ms_shelf *shelf, ms_task *task, ms_shelf_place place, ms_arena *arena,
                       char **bytes)
{
    MS_ALLOC(task, arena, *bytes, place.size);
    if (pread(fileno(shelf->file), *bytes, place.size, (off_t)place.offset) != (ssize_t)place.size)
        return ms_fail_file(task, "read", NAME, errno);
    return MODSEL_OK;
}

void ms_shelf_close(ms_shelf *shelf)
{
    if (shelf->file)
        fclose(shelf->file);
    *shelf = (ms_shelf){0};
}
