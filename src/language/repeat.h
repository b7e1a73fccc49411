/* Writes out the copies of each repeat(N, EXPRESSION) in a formula. */
#pragma once

#include "expr/parse.h"
#include "language/reading.h"
#include "language/where.h"

/* Replaces each repeated expression by the sum of its copies, and each of its own parameters A by
 * A[1], A[2], ... in `tree` and in `where`. The columns must be bound already. */
ms_status ms_expand_repeats(const ms_parse_context *r, const ms_lexer *lexer, ms_parse_tree *tree,
                            ms_where *where);
