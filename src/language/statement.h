/* One model of the model language, parsed and bound to a table's columns. */
#pragma once

#include "base/warnings.h"
#include "language/source.h"
#include "language/terms.h"
#include "language/varied.h"
#include "language/with.h"

/* A named argument, such as `lambda=[1, 0.1]`. Items are text, with their quotes removed. */
typedef struct ms_argument {
    const char *name;
    bool is_list;
    size_t count;
    const char *const *items;
} ms_argument;

typedef struct ms_statement {
    const char *name;
    const char *text;       /* in modsel's language, without the name */
    const char *as_written; /* another tool's own text; or NULL */
    const ms_model_kind *kind;
    const ms_formula *formula; /* of `vary`, that of its largest member */
    const ms_varied *varied;
    const ms_terms *terms; /* of a terms model, a penalised method or a search */
    size_t given;          /* the column of `given`; else MS_NO_COLUMN */
    const char *command;   /* of `external` */
    const ms_callback *callback;
    size_t argument_count;
    const ms_argument *arguments;
    ms_with with;
    ms_warnings notes; /* on how it was read, for the user */
} ms_statement;

/* An error in the text is a MODSEL_ERROR_MODEL (or _LIMIT), whose message shows the position. */
ms_status ms_statement_parse(ms_task *task, const ms_source *source, const ms_scope *scope,
                             ms_arena *arena, ms_statement *statement);

/* Sets `used[column]` for each column that the model reads, the response aside. */
void ms_statement_mark_columns(const ms_statement *statement, const ms_scope *scope, bool *used);

/* Refuses an argument that is not among the space-separated `allowed`, and names those. */
ms_status ms_arguments_allow(ms_task *task, const ms_statement *statement, const char *allowed);

/* Returns NULL if the argument was not given. */
const ms_argument *ms_argument_find(const ms_statement *statement, const char *name);

/* These leave `*value` alone if the argument was not given, and reject a wrong type or a value
 * outside [lowest, highest]. A word must be one of the space-separated `words`, and gives its
 * index. */
ms_status ms_argument_number(ms_task *task, const ms_statement *statement, const char *name,
                             double lowest, double highest, double *value);
ms_status ms_argument_count(ms_task *task, const ms_statement *statement, const char *name,
                            size_t lowest, size_t highest, size_t *value);
ms_status ms_argument_flag(ms_task *task, const ms_statement *statement, const char *name,
                           bool *value);
ms_status ms_argument_word(ms_task *task, const ms_statement *statement, const char *name,
                           const char *words, int *value);
ms_status ms_argument_numbers(ms_task *task, const ms_statement *statement, const char *name,
                              ms_arena *arena, ms_numbers *values);

/* Sets `chosen[term]` for each term that the argument lists, as in `free=[age, sex]`. */
ms_status ms_argument_terms(ms_task *task, const ms_statement *statement, const char *name,
                            bool *chosen);
