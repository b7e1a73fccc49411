/* Opens and saves one search's part of the checkpoint file, which a run's searches share. */
#pragma once

#include "search/formulas/checkpoint_format.h"
#include "search/formulas/plan.h"

enum { MS_CHECKPOINT_MAX_BYTES = 1 << 30 };

typedef struct ms_checkpoint {
    const char *path; /* NULL if the run keeps no checkpoint */
    ms_saved_run run;
    ms_saved_search *own; /* this search's state; at its start if the file had none */
    bool resumed;
} ms_checkpoint;

/* Reads the file if it exists, and rejects one from another run. Every process must call this,
 * since the one that writes files reads it for all. */
ms_status ms_checkpoint_open(ms_checkpoint *checkpoint, ms_task *task, const ms_search_plan *plan,
                             ms_arena *arena);

/* Replaces the file with what `own` now holds. Does nothing in a process that writes no files. */
ms_status ms_checkpoint_save(const ms_checkpoint *checkpoint, ms_task *task);
