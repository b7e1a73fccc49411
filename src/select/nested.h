/* Nested cross-validation, which estimates the prediction error of the whole selection. */
#pragma once

#include "select/comparison.h"

/* The outer folds are the split of the comparison's request. */
ms_status ms_nested_run(ms_task *task, const ms_comparison *comparison, ms_arena *arena,
                        const ms_nested **nested);
