/* The moments of a design that has sparse columns, for this folder alone. */
#pragma once

#include "design/gram.h"

/* As ms_design_gram(). */
ms_status ms_design_gram_sparse(ms_task *task, const ms_design *design, const double *y,
                                const double *weights, size_t count, const ms_rows *sets,
                                ms_arena *arena, ms_moments *moments);
