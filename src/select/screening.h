/* Drops the line-up's hopeless candidates after a trial on a sample of the rows. */
#pragma once

#include "select/comparison.h"

/* Sets `dropped[candidate]` for each that is not worth cross-validating, and names them in a note.
 * It reads only the rows of the comparison's request. */
ms_status ms_screen_candidates(ms_task *task, const ms_comparison *comparison, ms_arena *arena,
                               bool *dropped, ms_warnings *notes);
