/* PySR counts its variables from x0, and SymbolicRegression.jl, in the same file, from x1. */
#pragma once

#include "language/source.h"

/* Settles which of the two wrote each file with their header, or refuses the file. The losses that
 * it prints are checked on the table's first `rows`, with the column of `weights` if there is one.
 * What the sources pointed to is left as it was. */
ms_status ms_sources_settle_numbering(ms_task *task, const ms_scope *scope, size_t rows,
                                      size_t weights, ms_arena *arena, ms_sources *sources);
