/* Lists of named warnings about a model or a run. */
#pragma once

#include "base/task.h"

typedef struct ms_warning {
    const char *name; /* part of the JSON: never renamed */
    const char *message;
} ms_warning;

typedef MS_LIST(ms_warning) ms_warnings;

/* `name` is not copied. A second warning of the same name is ignored. */
ms_status ms_warn(ms_task *task, ms_arena *arena, ms_warnings *warnings, const char *name,
                  const char *format, ...) MS_PRINTF(5);

/* Returns NULL if no warning has that name. */
const ms_warning *ms_warnings_find(const ms_warnings *warnings, const char *name);

/* Adds each of `more`, as ms_warn() would. */
ms_status ms_warnings_merge(ms_task *task, ms_arena *arena, ms_warnings *warnings,
                            const ms_warnings *more);
