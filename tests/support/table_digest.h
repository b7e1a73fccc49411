/* A hash of all that reading a table gives: notes, names, values, levels, faults or the error. */
#pragma once

#include "base/task.h"

/* Aborts if a value is infinite or names no level. */
ms_status table_digest(ms_task *task, const char *path, bool only_libcsv, uint64_t *digest);
