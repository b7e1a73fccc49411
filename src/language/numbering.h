/* Distinguishes files of PySR (variables from x0) and of SymbolicRegression.jl (from x1). */
#pragma once

#include "language/source.h"

/* Decides which of the two wrote each file with their shared header, or rejects the file. Its
 * printed losses are checked on the table's first `rows`, with the column of `weights` if there is
 * one. The array that `sources` pointed to is not modified. */
ms_status ms_sources_resolve_numbering(ms_task *task, const ms_scope *scope, size_t rows,
                                       size_t weights, ms_arena *arena, ms_sources *sources);
