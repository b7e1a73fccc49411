/* A spill file: an unnamed temporary file that keeps records out of memory. It starts zeroed. */
#pragma once

#include "base/task.h"

#include <stdio.h>

typedef struct ms_spill_file {
    FILE *file;
    uint64_t size;
} ms_spill_file;

typedef struct ms_spill_extent {
    uint64_t offset;
    size_t size;
} ms_spill_extent;

ms_status ms_spill_write(ms_spill_file *spill, ms_task *task, const void *bytes, size_t size,
                         ms_spill_extent *extent);

/* Call after the last put and before the first get. */
ms_status ms_spill_flush(ms_spill_file *spill, ms_task *task);

/* Many threads may call this at once. */
ms_status ms_spill_read(const ms_spill_file *spill, ms_task *task, ms_spill_extent extent,
                        ms_arena *arena, char **bytes);

void ms_spill_close(ms_spill_file *spill);
