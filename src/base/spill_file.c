#include "base/spill_file.h"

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

ms_status ms_spill_write(ms_spill_file *spill, ms_task *task, const void *bytes, size_t size,
                         ms_spill_extent *extent)
{
    if (!spill->file)
        spill->file = open_unnamed();
    if (!spill->file || fwrite(bytes, 1, size, spill->file) != size)
        return ms_fail_file(task, "write", NAME, errno);
    *extent = (ms_spill_extent){spill->size, size};
    spill->size += size;
    return MODSEL_OK;
}

ms_status ms_spill_flush(ms_spill_file *spill, ms_task *task)
{
    if (spill->file && fflush(spill->file) != 0)
        return ms_fail_file(task, "write", NAME, errno);
    return MODSEL_OK;
}

ms_status ms_spill_read(const ms_spill_file *spill, ms_task *task, ms_spill_extent extent,
                        ms_arena *arena, char **bytes)
{
    MS_ALLOC(task, arena, *bytes, extent.size);
    if (pread(fileno(spill->file), *bytes, extent.size, (off_t)extent.offset) !=
        (ssize_t)extent.size)
        return ms_fail_file(task, "read", NAME, errno);
    return MODSEL_OK;
}

void ms_spill_close(ms_spill_file *spill)
{
    if (spill->file)
        fclose(spill->file);
    *spill = (ms_spill_file){0};
}
