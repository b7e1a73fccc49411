/* The parts of reading one statement. */
#pragma once

#include "expr/parse.h"
#include "language/statement.h"
#include "language/where.h"

enum { MS_MAX_PARAMETERS = 1000 };

typedef struct ms_reading {
    ms_task *task;
    const ms_source *source;
    const ms_scope *scope;
    ms_arena *arena; /* for what the statement keeps */
    ms_arena *scratch;
    ms_statement *statement;
} ms_reading;

/* The column on the outline's left side, and the tree around it. */
ms_status ms_read_response(ms_task *task, const ms_outline *outline, const ms_table *table,
                           ms_arena *arena, size_t *column, ms_expr *expr);

/* Leaves `left` plain where the outline has no left side. */
ms_status ms_read_left_side(const ms_reading *r, const ms_outline *outline, ms_transform *left);

ms_status ms_read_given(ms_task *task, const ms_outline *outline, const ms_table *table,
                        size_t *column);

/* These fill in the statement's formula or arguments. */
ms_status ms_read_formula(const ms_reading *r, const ms_outline *outline);
ms_status ms_read_imported(const ms_reading *r);
ms_status ms_read_arguments(const ms_reading *r, const ms_outline *outline);

/* As ms_bind_column(), for a right side, where the response may not be. */
ms_status ms_bind_predictor(const ms_reading *r, const ms_lexer *lexer, size_t column,
                            ms_draft_name *name);

/* The column that `name` is in another letter case or Unicode form; MS_NO_COLUMN for none, or for
 * several. */
ms_status ms_find_loosely(const ms_reading *r, const char *name, size_t *column);

/* Fails where a name that would be a parameter looks like a slip for a column that the draft's
 * names do not mean, or like a library's constant. */
ms_status ms_refuse_slip(const ms_reading *r, const ms_lexer *lexer, const ms_draft *draft,
                         const ms_draft_name *name);

/* Gives a name that would be a parameter the meaning of ms_likely_constant(), if any, with a note.
 */
ms_status ms_bind_likely_constant(const ms_reading *r, const ms_lexer *lexer, const ms_draft *draft,
                                  ms_draft_name *name);

ms_status ms_check_parameter_count(ms_task *task, size_t count);
