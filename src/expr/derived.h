/* Derived columns, which are computed row by row from earlier columns of their table. Weights,
 * offsets and comparisons with quoted text are such columns, so fitting treats them as any other.
 */
#pragma once

#include "expr/expr.h"

typedef struct ms_derivation {
    ms_expr expr;
    /* If not NULL, `expr` is a factor, a number and a comparison, and the number stands for this
     * level. It is kept as text because the codes of levels differ between tables. */
    const char *level;
    bool marks_gaps; /* `expr` is a column, and this one is 1 where that is missing, or else 0 */
} ms_derivation;

/* Gives `column`, which has a derivation, its values. A row that lacks an input is missing. */
ms_status ms_derived_compute(ms_task *task, const ms_table *table, ms_arena *arena,
                             ms_column *column);

/* Also sets `used[column]` for each column from which a used one is derived. */
void ms_derived_mark_sources(const ms_table *table, bool *used);

/* Whether `column` is `source`, or is derived from it. */
bool ms_derived_depends_on(const ms_table *table, size_t column, size_t source);

/* A view of `table` to which derived columns can be added. */
ms_status ms_derived_view(ms_task *task, const ms_table *table, ms_arena *arena, ms_table *view);

/* Adds a column to such a view, unless one has that name. `name` and the tree are not copied. */
ms_status ms_derived_add(ms_task *task, const char *name, ms_derivation derivation, ms_arena *arena,
                         ms_table *view, size_t *column);

/* Adds a column that could not be derived, so that its use reports the task's message. */
ms_status ms_derived_add_invalid(ms_task *task, const char *name, ms_arena *arena, ms_table *view);

/* Adds a column for each comparison with quoted text in `text`, as its parser will look for. */
ms_status ms_derived_add_comparisons(ms_task *task, const char *text, ms_arena *arena,
                                     ms_table *view);

/* Parses an option's value as a numeric expression of columns, and adds its comparisons. */
ms_status ms_derived_parse_option(ms_task *task, const char *option, const char *text,
                                  ms_arena *arena, ms_table *view, ms_expr *expr);
