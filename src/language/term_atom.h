/* Parses one atom of a terms model: a column or a call, which R calls a variable. */
#pragma once

#include "language/terms.h"

/* A position in `text`, which is read up to `last`. */
typedef struct ms_term_reader {
    ms_task *task;
    ms_arena *arena;
    const ms_table *table;
    const char *text;
    size_t at;
    size_t last;
} ms_term_reader;

/* Moves past white space, and gives the next character; NUL at the end. */
char ms_term_reader_peek(ms_term_reader *reader);

/* Counts the bytes from the reader's position on that could belong to a name or a number. */
size_t ms_term_reader_word(const ms_term_reader *reader);

/* These leave the atom's `id` at 0. */
ms_status ms_atom_read(ms_term_reader *reader, ms_atom *atom);
ms_status ms_atom_of_column(ms_task *task, const ms_table *table, size_t column, ms_arena *arena,
                            ms_atom *atom);
