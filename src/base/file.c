#include "base/file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_TEMPORARY_NAMES = 1000, MAX_SYMLINKS = 40 /* as in Linux */ };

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

static ms_status write_and_close(ms_task *task, const char *path, int descriptor, bool is_file,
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

/* Cuts a path into its folder, which it returns, and the name within. dirname() and basename() need
 * not be safe on several threads. */
static const char *split_path(char *path, const char **name)
{
    for (size_t length = strlen(path); length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
    char *slash = strrchr(path, '/');
    *name = slash ? slash + 1 : path;
    if (!slash)
        return ".";
    *slash = '\0';
    return slash == path ? "/" : path;
}

/* As realpath(), but the last name need not exist, and a link to an open descriptor is not followed
 * to the file that the shell redirected it to. Returns an errno value, or 0. */
static int follow_links(const char *path, ms_file_target *target)
{
    char next[PATH_MAX], copy[PATH_MAX], folder[PATH_MAX], own_descriptors[PATH_MAX] = "";
    if (snprintf(next, PATH_MAX, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    bool lists_descriptors = realpath("/dev/fd", own_descriptors);
    for (int links = 0; links <= MAX_SYMLINKS; links++) {
        const char *name;
        if (!realpath(split_path(next, &name), folder))
            return errno;
        if (snprintf(target->path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
            return ENAMETOOLONG;
        bool is_own = lists_descriptors && strcmp(folder, own_descriptors) == 0;
        if (is_own || fnmatch("/proc/*/fd", folder, 0) == 0) {
            target->is_open = true;
            if (access(target->path, F_OK) != 0)
                return errno;
            target->descriptor =
                is_own && isdigit((unsigned char)*name) ? (int)strtol(name, NULL, 10) : -1;
            return 0;
        }
        ssize_t length = readlink(target->path, copy, PATH_MAX - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT ? 0 : errno;
        copy[length] = '\0';
        if (snprintf(next, PATH_MAX, "%s/%s", *copy == '/' ? "" : folder, copy) >= PATH_MAX)
            return ENAMETOOLONG;
    }
    return ELOOP;
}

/* Returns an errno value, or 0. Replacing a file needs write access to its folder too. */
static int check_writable(const char *path, bool wants_folder, const ms_file_target *target)
{
    struct stat info;
    if (stat(path, &info) == 0) {
        if (S_ISDIR(info.st_mode) != wants_folder)
            return wants_folder ? ENOTDIR : EISDIR;
        if (target->descriptor >= 0)
            return (fcntl(target->descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY ? EBADF : 0;
        if (access(path, W_OK) != 0)
            return errno;
        if (target->is_open || !S_ISREG(info.st_mode))
            return 0;
    } else if (errno != ENOENT || !*path) {
        return errno;
    } else if (!wants_folder && path[strlen(path) - 1] == '/') {
        return EISDIR;
    }
    char copy[PATH_MAX];
    const char *name, *folder = split_path(memcpy(copy, target->path, PATH_MAX), &name);
    return access(folder, W_OK | X_OK) == 0 ? 0 : errno;
}

ms_status ms_file_find_target(ms_task *task, const char *path, bool wants_folder,
                              ms_file_target *target)
{
    *target = (ms_file_target){.descriptor = -1};
    int error = follow_links(path, target);
    if (error == ENOENT && !target->is_open)
        return ms_fail(task, MODSEL_ERROR_IO, "cannot write %s: its folder does not exist", path);
    error = error ? error : check_writable(path, wants_folder, target);
    if (error == EISDIR || (error == ENOTDIR && wants_folder))
        return ms_fail(task, MODSEL_ERROR_IO, "cannot write %s: it is %s folder", path,
                       wants_folder ? "not a" : "a");
    return error ? ms_fail_file(task, "write", path, error) : MODSEL_OK;
}

ms_status ms_file_replace(ms_task *task, const char *path, ms_text_writer write, const void *state)
{
    ms_file_target target;
    MS_TRY(ms_file_find_target(task, path, false, &target));
    /* A duplicate shares the descriptor's offset, so earlier and later output stay whole. */
    if (target.descriptor >= 0)
        return write_and_close(task, path, fcntl(target.descriptor, F_DUPFD_CLOEXEC, 0), false,
                               write, state);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (target.is_open || (exists && !S_ISREG(old.st_mode))) {
        int flags = O_WRONLY | O_CLOEXEC | (target.is_open ? O_APPEND : 0);
        return write_and_close(task, path, open(path, flags), false, write, state);
    }

    MS_SCRATCH(scratch);
    const char *temporary = NULL;
    int descriptor = -1;
    for (int attempt = 0; attempt < MAX_TEMPORARY_NAMES; attempt++) {
        MS_NEED(task, temporary = ms_arena_printf(&scratch, "%s.%d.part", target.path, attempt));
        descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            break;
    }
    if (descriptor >= 0 && exists)
        fchmod(descriptor, old.st_mode & 0777);
    ms_status status = write_and_close(task, path, descriptor, true, write, state);
    if (status == MODSEL_OK && rename(temporary, target.path) != 0)
        status = ms_fail_file(task, "write", path, errno);
    if (status != MODSEL_OK && descriptor >= 0)
        unlink(temporary);
    return status;
}
