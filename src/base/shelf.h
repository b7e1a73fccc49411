/* A spill file: an unnamed temporary file that keeps records out of memory. It starts zeroed. */
#pragma once

#include "base/task.h"

#include <stdio.h>

typedef struct ms_shelf {
    FILE *file;
    uint64_t size;
} ms_shelf;

typedef struct ms_shelf_place {
    uint64_t offset;
    size_t size;
} ms_shelf_place;

ms_status ms_shelf_put(ms_shelf *spill, ms_task *task, const void *bytes, size_t size,
                       ms_shelf_place *extent);

/* Call after the last put and before the first get. */
ms_status ms_shelf_flush(ms_shelf *spill, ms_task *task);

/* Many threads may call this at once. */
ms_status ms_shelf_get(const ms_shelf *spill, ms_task *task, ms_shelf_place extent, ms_arena *arena,
                       char **bytes);

void ms_shelf_close(ms_shelf *spill);
