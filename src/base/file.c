#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 1000 };

typedef struct destination {
    int descriptor;
    int error;
} destination;

static int write_all(void *user, const char *bytes, size_t size)
{
    destination *file = user;
    while (size > 0) {
        ssize_t written = write(file->descriptor, bytes, size);
        if (written < 0 && errno != EINTR)
            return file->error = errno;
        bytes += written > 0 ? written : 0;
        size -= written > 0 ? (size_t)written : 0;
    }
    return 0;
}

ms_status ms_fail_file(ms_task *task, const char *verb, const char *path, int error)
{
    char cause[256] = "";
    strerror_r(error, cause, sizeof cause);
    return ms_fail(task, error == ENOMEM ? MODSEL_ERROR_MEMORY : MODSEL_ERROR_IO,
                   "cannot %s %s: %s", verb, path, cause);
}

/* Closes the descriptor. */
static ms_status fill(ms_task *task, const char *path, int descriptor, bool is_file,
                      ms_text_writer write, const void *state)
{
    if (descriptor < 0)
        return ms_fail_file(task, "write", path, errno);
    destination file = {descriptor, 0};
    ms_status status = ms_text_stream(task, write, state, write_all, &file);
    if (status == MODSEL_OK && is_file && fsync(descriptor) != 0)
        file.error = errno;
    if (close(descriptor) != 0 && !file.error)
        file.error = errno;
    return file.error ? ms_fail_file(task, "write", path, file.error) : status;
}

ms_status ms_file_replace(ms_task *task, const char *path, ms_text_writer write, const void *state)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    /* A device or a pipe is written to, never replaced. */
    if (exists && !S_ISREG(old.st_mode))
        return fill(task, path, open(path, O_WRONLY | O_CLOEXEC), false, write, state);
    if (exists && access(path, W_OK) != 0)
        return ms_fail_file(task, "write", path, errno);

    char resolved[PATH_MAX]; /* so that a symbolic link stays one */
    const char *target = exists && realpath(path, resolved) ? resolved : path;
    MS_SCRATCH(scratch);
    const char *partial = NULL;
    int descriptor = -1;
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        MS_NEED(task, partial = ms_arena_printf(&scratch, "%s.%d.part", target, attempt));
        descriptor = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            break;
    }
    if (descriptor >= 0 && exists)
        fchmod(descriptor, old.st_mode & 0777);
    ms_status status = fill(task, path, descriptor, true, write, state);
    if (status == MODSEL_OK && rename(partial, target) != 0)
        status = ms_fail_file(task, "write", path, errno);
    if (status != MODSEL_OK && descriptor >= 0)
        unlink(partial);
    return status;
}
