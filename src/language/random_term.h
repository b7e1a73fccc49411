/* Parses a random-effect term as lme4 writes it, such as `(1 + x | g)`. */
#pragma once

#include "language/term_atom.h"

/* Whether the reader is at a parenthesis that directly holds a bar. */
bool ms_random_term_is_next(ms_term_reader *reader);

/* Reads such a term, or else a lone column g, which stands for (1 | g). */
ms_status ms_random_term_read(ms_term_reader *reader, const ms_scope *scope,
                              const ms_random_term **term);

/* Copies the scope, with the grouping column left out of `.`. */
ms_status ms_scope_without_group(ms_task *task, const ms_scope *scope, size_t group,
                                 ms_arena *arena, ms_scope *narrowed);
