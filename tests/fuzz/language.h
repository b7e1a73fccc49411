/* What the two fuzzers of the model language share: a table, and a reading of every source. */
#pragma once

#include "expr/derived.h"
#include "expr/print.h"
#include "language/derived_columns.h"
#include "language/outline.h"
#include "language/statement.h"
#include "plan/run.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const double fuzz_values[] = {0, 1, 1};
static const char *const fuzz_levels[] = {"north", "south"};
static const size_t fuzz_dot[] = {1, 2, 3, 4};

static ms_column fuzz_columns[] = {
    {.name = "y", .values = fuzz_values},
    {.name = "x", .values = fuzz_values},
    {.name = "dose (µg)", .values = fuzz_values},
    {.name = "pi", .values = fuzz_values},
    {.name = "site", .values = fuzz_values, .levels = fuzz_levels, .level_count = 2},
    {.name = "bad", .values = fuzz_values, .error = "a cell is not a number"},
};

static const ms_table fuzz_table = {
    .row_count = 3, .column_count = MS_COUNT_OF(fuzz_columns), .columns = fuzz_columns};

static const ms_scope fuzz_scope = {.table = &fuzz_table,
                                    .dot_count = MS_COUNT_OF(fuzz_dot),
                                    .dot = fuzz_dot,
                                    .variable_count = MS_COUNT_OF(fuzz_dot),
                                    .variables = fuzz_dot,
                                    .kinds = ms_model_kinds};

static void print_in_every_notation(const ms_formula *formula, ms_arena *arena)
{
    double *values = ms_arena_alloc(arena, formula->parameter_count, sizeof *values);
    for (ms_notation notation = 0; values && notation <= MS_NOTATION_MATHML; notation++) {
        MS_TEXT(text);
        ms_expr_print(formula->right, &(ms_print_style){notation, &fuzz_table, NULL, values},
                      &text);
    }
}

static void read_with_derived_columns(ms_task *task, const ms_source *source)
{
    MS_SCRATCH(arena);
    ms_table view;
    ms_scope scope = fuzz_scope;
    scope.table = &view;
    ms_statement statement;
    if (ms_derived_view(task, &fuzz_table, &arena, &view) == MODSEL_OK &&
        ms_model_add_derived_columns(task, ms_model_body(source->text), &arena, &view) ==
            MODSEL_OK &&
        view.column_count > fuzz_table.column_count)
        ms_statement_parse(task, source, &scope, &arena, &statement);
}

/* Aborts where an imported formula's text does not read back as the same tree. */
static void read_source(ms_task *task, const ms_source *source)
{
    MS_SCRATCH(arena);
    if (source->text && !source->dialect)
        read_with_derived_columns(task, source);
    size_t response, given;
    ms_source_named_columns(task, source, &fuzz_scope, &response, &given);
    ms_statement statement, again;
    if (ms_statement_parse(task, source, &fuzz_scope, &arena, &statement) != MODSEL_OK)
        return;
    ms_model_with(statement.text, "ar=1", &arena);
    if (!statement.formula)
        return;
    print_in_every_notation(statement.formula, &arena);
    if (!source->dialect)
        return;
    ms_status status =
        ms_statement_parse(task, &(ms_source){.text = statement.text}, &fuzz_scope, &arena, &again);
    if (status == MODSEL_ERROR_MODEL ||
        (status == MODSEL_OK && !ms_expr_equal(statement.formula->right, again.formula->right)))
        abort();
}

static void fuzz_with(ms_status (*add)(ms_task *, char *text, ms_arena *, ms_sources *),
                      const uint8_t *bytes, size_t size)
{
    enum { MOST_READ = 60 };
    ms_options options = ms_options_default();
    ms_runtime runtime;
    ms_task task;
    ms_task_init(&task, &runtime, &options);
    MS_SCRATCH(arena);
    ms_sources sources = {0};
    char *text = ms_arena_string(&arena, (const char *)bytes, size);
    if (text)
        add(&task, text, &arena, &sources);
    for (size_t i = 0; i < sources.count && i < MOST_READ; i++)
        read_source(&task, &sources.items[i]);
}
