/* The columns that a model's text derives from others: comparisons with quoted text, offset() and
 * cbind(). They are added to the table before the model is parsed, which finds them by name. */
#pragma once

#include "language/outline.h"
#include "table/table.h"

/* Adds them to a view from ms_derived_view(). One that is invalid is reported when it is used.
 * The column of a cbind(), a proportion, comes just after that of its trials. */
ms_status ms_model_add_derived_columns(ms_task *task, const char *text, ms_arena *arena,
                                       ms_table *view);

/* If `span` starts with a call of `function`, offset or cbind, sets `*column` to its column and
 * `*end` to the position after it. Otherwise `*column` is MS_NO_COLUMN. The column of an offset()
 * is the sum of all those in `text`. */
ms_status ms_find_derived_call(ms_task *task, const char *function, const char *text, ms_span span,
                               const ms_table *table, size_t *column, size_t *end);
