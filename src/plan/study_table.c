#include "plan/study_table.h"

#include "base/random.h"
#include "expr/lexer.h"
#include "language/where.h"
#include "learner/simulate.h"
#include "plan/run.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TEST_POINTS = 2000, MAX_DRAWN_COLUMNS = 10000 };

typedef MS_LIST(ms_column) column_list;

typedef MS_LIST(ms_prior) prior_list;

/* Copies the text without the spaces and back-ticks around it. */
static char *trimmed(ms_arena *arena, const char *first, const char *last)
{
    while (first < last && (*first == ' ' || *first == '`'))
        first++;
    while (first < last && (last[-1] == ' ' || last[-1] == '`'))
        last--;
    return ms_arena_string(arena, first, (size_t)(last - first));
}

static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length > 0 && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

/* Expands a range such as `x1..x60` into its names. A single name stands for itself. */
static ms_status expand_names(ms_task *task, char *names, ms_arena *arena, ms_names *expanded)
{
    char *dots = strstr(names, "..");
    if (!dots) {
        MS_PUSH(task, arena, expanded, names);
        return MODSEL_OK;
    }
    const char *from = trimmed(arena, names, dots);
    const char *to = trimmed(arena, dots + 2, dots + strlen(dots));
    MS_NEED(task, from && to);
    size_t stem = stem_length(from);
    unsigned long first = strtoul(from + stem, NULL, 10);
    unsigned long last = strtoul(to + stem_length(to), NULL, 10);
    if (!from[stem] || stem_length(to) != stem || strncmp(from, to, stem) != 0 || last < first)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--draw: write a range of columns as x1..x60, not as %s", names);
    if (last - first >= MAX_DRAWN_COLUMNS)
        return ms_fail(task, MODSEL_ERROR_LIMIT, "--draw makes at most %d columns",
                       MAX_DRAWN_COLUMNS);
    for (unsigned long step = 0; step <= last - first; step++) {
        const char *name = ms_arena_printf(arena, "%.*s%lu", (int)stem, from, first + step);
        MS_NEED(task, name);
        MS_PUSH(task, arena, expanded, name);
    }
    return MODSEL_OK;
}

/* Draws one column of a Latin hypercube, which covers the distribution evenly. */
static ms_status draw_points(ms_task *task, const ms_prior *prior, size_t column, ms_arena *arena,
                             const double **points)
{
    ms_random random = ms_random_stream((uint64_t)task->options->seed, "test points", column);
    uint32_t strata[TEST_POINTS];
    for (uint32_t i = 0; i < TEST_POINTS; i++)
        strata[i] = i;
    ms_random_shuffle(&random, strata, TEST_POINTS);
    double *values;
    MS_ALLOC(task, arena, values, TEST_POINTS);
    for (size_t i = 0; i < TEST_POINTS; i++)
        values[i] =
            ms_prior_quantile(prior, (strata[i] + ms_random_uniform(&random)) / TEST_POINTS);
    *points = values;
    return MODSEL_OK;
}

static ms_status add_draw(ms_task *task, const char *text, const char *response, ms_arena *arena,
                          column_list *columns, prior_list *priors)
{
    const char *tilde = strchr(text, '~');
    char *spelling = trimmed(arena, text, tilde ? tilde : text);
    MS_NEED(task, spelling);
    if (!*spelling || strchr(spelling, ','))
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--draw takes one column or range, as in 'x ~ uniform(-1, 1)' or "
                       "'x1..x60 ~ normal(0, 1)', not '%s'",
                       text);
    ms_prior prior;
    ms_names names = {0};
    MS_TRY(ms_prior_parse(task, text, (size_t)(tilde + 1 - text), strlen(text), &prior));
    MS_TRY(expand_names(task, spelling, arena, &names));
    for (size_t i = 0; i < names.count; i++) {
        ms_table drawn = {.column_count = columns->count, .columns = columns->items};
        if (ms_table_find_exact(&drawn, names.items[i]) != MS_NO_COLUMN ||
            strcmp(names.items[i], response) == 0)
            return ms_fail(task, MODSEL_ERROR_USAGE,
                           "--draw: %s is already drawn, or is the response", names.items[i]);
        ms_column column = {.name = names.items[i]};
        MS_TRY(draw_points(task, &prior, columns->count, arena, &column.values));
        MS_PUSH(task, arena, columns, column);
        MS_PUSH(task, arena, priors, prior);
    }
    return MODSEL_OK;
}

/* Finds the response's name: that on the left of --truth, or else that of -y, or else "y". */
static ms_status name_response(ms_task *task, ms_arena *arena, const char **name)
{
    const char *truth = task->options->truth;
    ms_lexer at = ms_lexer_start(task, NULL, truth, 0, strlen(truth)), variable = at;
    bool found = false;
    while (at.token.kind != MS_TOKEN_END && at.token.kind != MS_TOKEN_UNCLOSED &&
           at.token.kind != '=' && !ms_lexer_at_word(&at, "where")) {
        ms_lexer before = at;
        ms_lexer_next(&at);
        bool is_name =
            before.token.kind == MS_TOKEN_NAME || before.token.kind == MS_TOKEN_QUOTED_NAME;
        if (is_name && !found && at.token.kind != '(' && at.token.kind != ':') {
            variable = before;
            found = true;
        }
    }
    *name = task->options->response ? task->options->response : "y";
    if (found && at.token.kind == '=')
        MS_NEED(task, *name = ms_lexer_string(&variable, arena));
    return MODSEL_OK;
}

static ms_status read_truth(ms_task *task, ms_arena *arena, ms_study_table *result)
{
    ms_scope scope = {.table = &result->table,
                      .response = result->table.column_count - 1,
                      .kinds = ms_model_kinds};
    ms_status status = ms_statement_parse(task, &(ms_source){.text = task->options->truth}, &scope,
                                          arena, &result->truth);
    if (status != MODSEL_OK)
        return ms_fail(task, status, "--truth: %s", task->message);
    const ms_formula *formula = result->truth.formula;
    if (!formula)
        return ms_fail(task, MODSEL_ERROR_MODEL, "--truth takes a formula, such as 'y = sin(3*x)'");
    if (formula->transform.kind != MS_TRANSFORM_PLAIN &&
        formula->transform.kind != MS_TRANSFORM_LOG)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "--truth takes the response or its logarithm on the left; under another "
                       "function, normal noise may give no response, or one with no variance");
    double *parameters;
    MS_ALLOC(task, arena, parameters, formula->parameter_count);
    result->parameters = parameters;
    for (size_t i = 0; i < formula->parameter_count; i++) {
        const char *name = formula->parameters[i].name;
        parameters[i] = formula->parameters[i].start;
        if (isnan(parameters[i]))
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "--truth: %s is neither a column nor a number; draw it with --draw, or "
                           "add: where %s = 1",
                           name, name);
    }
    return MODSEL_OK;
}

/* Sets the response to NaN where the true model lacks an input, so that the row is dropped. */
static ms_status mark_incomplete_rows(ms_task *task, const ms_study_table *result, double *response)
{
    const ms_table *table = &result->table;
    MS_SCRATCH(scratch);
    bool *used;
    MS_ALLOC(task, &scratch, used, table->column_count);
    const ms_scope scope = {.table = table, .response = table->column_count - 1};
    ms_statement_mark_columns(&result->truth, &scope, used);
    for (size_t j = 0; j < table->column_count; j++)
        for (size_t i = 0; used[j] && i < table->row_count; i++)
            if (isnan(table->columns[j].values[i]))
                response[i] = NAN;
    return MODSEL_OK;
}

ms_status ms_study_table_make(ms_task *task, const ms_table *design, ms_arena *arena,
                              ms_study_table *result)
{
    ms_column response = {0};
    column_list columns = {0};
    prior_list priors = {0};
    MS_TRY(name_response(task, arena, &response.name));
    for (size_t i = 0; i < task->options->draw.count; i++)
        MS_TRY(
            add_draw(task, task->options->draw.items[i], response.name, arena, &columns, &priors));
    /* The truth takes the place of a response that the design already has. */
    size_t replaced = design ? ms_table_find_exact(design, response.name) : MS_NO_COLUMN;
    for (size_t j = 0; design && j < design->column_count; j++)
        if (j != replaced)
            MS_PUSH(task, arena, &columns, design->columns[j]);

    size_t rows = design ? design->row_count : TEST_POINTS;
    /* Each training set is written below the design's rows, in every column. */
    for (size_t j = 0; j < columns.count; j++)
        MS_TRY(ms_column_make_dense(task, rows, arena, &columns.items[j]));
    double *values;
    MS_ALLOC(task, arena, values, rows);
    for (size_t i = 0; i < rows; i++)
        values[i] = 1; /* a placeholder that every family accepts */
    response.values = values;
    MS_PUSH(task, arena, &columns, response);
    *result = (ms_study_table){
        .table = {.row_count = rows,
                  .column_count = columns.count,
                  .columns = columns.items,
                  .source = design ? design->source : NULL},
        .draws = priors.items,
    };
    MS_TRY(read_truth(task, arena, result));
    return mark_incomplete_rows(task, result, values);
}
