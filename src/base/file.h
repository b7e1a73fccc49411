/* Atomic file replacement: a full disk or a killed process never leaves a partial file. */
#pragma once

#include "base/text.h"

#include <limits.h>

typedef struct ms_file_target {
    char path[PATH_MAX]; /* with symbolic links followed, even to a file that does not exist yet */
    bool is_open;        /* it names an open descriptor, as /dev/stdout does */
    int descriptor;      /* that descriptor, if it is this process's; else -1 */
} ms_file_target;

/* Resolves `path`. Fails if a file (or, with `wants_folder`, a folder) cannot be written there. */
ms_status ms_file_find_target(ms_task *task, const char *path, bool wants_folder,
                              ms_file_target *target);

/* Streams the output of `write` into a temporary file, which is then renamed to the target. A
 * device, a pipe or an open descriptor is written to, never replaced. */
ms_status ms_file_replace(ms_task *task, const char *path, ms_text_writer write, const void *state);

/* Fails with "cannot VERB PATH: the cause", given an errno value. */
ms_status ms_fail_file(ms_task *task, const char *verb, const char *path, int error);
