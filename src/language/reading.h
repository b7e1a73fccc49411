/* The context and the internal steps of parsing one statement. */
#pragma once

#include "expr/parse.h"
#include "language/statement.h"
#include "language/where.h"

enum { MS_MAX_PARAMETERS = 1000 };

typedef struct ms_parse_context {
    ms_task *task;
    const ms_source *source;
    const ms_scope *scope;
    ms_arena *arena; /* for what the statement keeps */
    ms_arena *scratch;
    ms_statement *statement;
} ms_parse_context;

/* Parses the text before the `=` or `~` into `expr`, and finds the response column in it. */
ms_status ms_read_response(ms_task *task, const ms_outline *outline, const ms_table *table,
                           ms_arena *arena, size_t *column, ms_expr *expr);

/* Gives the identity transform if the model does not name its response. */
ms_status ms_read_response_transform(const ms_parse_context *r, const ms_outline *outline,
                                     ms_transform *transform);

ms_status ms_read_given(ms_task *task, const ms_outline *outline, const ms_table *table,
                        size_t *column);

/* Returns the family that the statement names, or else the run's default. */
const ms_family *ms_statement_family(const ms_parse_context *r);

/* These fill in the statement's clause, formula or arguments. */
ms_status ms_read_with(const ms_parse_context *r, const ms_outline *outline);
ms_status ms_read_formula(const ms_parse_context *r, const ms_outline *outline);
ms_status ms_read_varied(const ms_parse_context *r, const ms_outline *outline);
ms_status ms_read_imported(const ms_parse_context *r);
ms_status ms_read_arguments(const ms_parse_context *r, const ms_outline *outline);

/* Reads the value of `sigma=`, with what `where` says of its parameters. */
ms_status ms_read_sigma(const ms_parse_context *r, const ms_outline *outline, ms_span span,
                        const ms_errors **errors);
bool ms_is_sigma_parameter(const ms_with *with, const char *name);

/* Acts as ms_bind_column(), but rejects the response. */
ms_status ms_bind_predictor(const ms_parse_context *r, const ms_lexer *lexer, size_t column,
                            ms_symbol *name);

/* Finds the one column that matches `name` in another letter case or Unicode form, or else gives
 * MS_NO_COLUMN. */
ms_status ms_find_column_folded(const ms_parse_context *r, const char *name, size_t *column);

/* Fails if a would-be parameter looks like a misspelling of a column that the formula does not use,
 * or like a library's constant. */
ms_status ms_reject_misspelling(const ms_parse_context *r, const ms_lexer *lexer,
                                const ms_parse_tree *tree, const ms_symbol *name);

/* Binds a would-be parameter to its ms_ambiguous_constant(), if any, and adds a note. */
ms_status ms_bind_ambiguous_constant(const ms_parse_context *r, const ms_lexer *lexer,
                                     const ms_parse_tree *tree, ms_symbol *name);

ms_status ms_check_parameter_count(ms_task *task, size_t count);
