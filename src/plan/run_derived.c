/* Applies --filter, and adds the columns that options and models derive from the table's own. */
#include "plan/run.h"

#include "base/number.h"
#include "expr/derived.h"
#include "expr/filter.h"
#include "language/derived_columns.h"

#include <math.h>
#include <string.h>

static ms_status filter_rows(ms_run *run, ms_task *task, ms_arena *arena)
{
    const char *condition = task->options->filter;
    ms_table *view;
    size_t kept;
    MS_ALLOC(task, arena, view, 1);
    MS_TRY(ms_filter_apply(task, condition, run->table, arena, view, &run->filtered_out, &kept));
    run->table = view;
    run->rows_filtered_out = view->row_count - kept;
    for (size_t row = 0; row < run->own_rows; row++)
        run->own_rows_filtered_out += run->filtered_out[row];
    return ms_run_note(run, task, arena, "rows_filtered", "--filter '%s' keeps %zu of %zu rows",
                       condition, kept, view->row_count);
}

/* The column is named by the option's value. A column's own name wins over an expression. */
static ms_status add_option(ms_task *task, const char *option, const char *text, ms_arena *arena,
                            ms_table *view)
{
    if (!text || ms_table_find(view, text) != MS_NO_COLUMN || !strpbrk(text, "+-*/^()<>=`"))
        return MODSEL_OK;
    ms_derivation derivation = {0};
    size_t column;
    MS_TRY(ms_derived_parse_option(task, option, text, arena, view, &derivation.expr));
    MS_NEED(task, text = ms_arena_string(arena, text, strlen(text)));
    return ms_derived_add(task, text, derivation, arena, view, &column);
}

ms_status ms_run_derive_columns(ms_run *run, ms_task *task, ms_arena *arena)
{
    const ms_options *options = task->options;
    if (options->filter)
        MS_TRY(filter_rows(run, task, arena));
    ms_table *view;
    MS_ALLOC(task, arena, view, 1);
    MS_TRY(ms_derived_view(task, run->table, arena, view));
    double number;
    MS_TRY(add_option(task, "--weights", options->weights, arena, view));
    MS_TRY(add_option(task, "--offset", options->offset, arena, view));
    if (options->sigma && !ms_number_parse(options->sigma, &number))
        MS_TRY(add_option(task, "--sigma", options->sigma, arena, view));
    for (size_t i = 0; i < run->sources.count; i++) {
        const ms_source *source = &run->sources.items[i];
        if (source->text && !source->dialect && !source->callback)
            MS_TRY(ms_model_add_derived_columns(task, ms_model_body(source->text), arena, view));
    }
    if (view->column_count > run->table->column_count)
        run->table = view;
    return MODSEL_OK;
}

static ms_status use_trials(ms_run *run, ms_task *task, bool *taken)
{
    const size_t response = run->scope.response;
    const ms_column *column = &run->table->columns[response];
    if (strncmp(column->name, "cbind(", strlen("cbind(")) != 0)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s cannot be the response; name the modelled level with --success",
                       column->name);
    if (task->options->weights)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "%s gives the numbers of trials, so it takes no --weights", column->name);
    run->roles.weights = response - 1;
    run->scope.counts_successes = true;
    ms_expr_mark_columns(column->derivation->expr, taken);
    return MODSEL_OK;
}

ms_status ms_run_check_derived(ms_run *run, ms_task *task, bool *taken, ms_arena *arena)
{
    const ms_table *table = run->table;
    const size_t response = run->scope.response;
    if (response == MS_NO_COLUMN)
        return MODSEL_OK;
    if (table->columns[response].derivation)
        return use_trials(run, task, taken);
    if (ms_derived_depends_on(table, run->roles.offset, response))
        return ms_fail(task, MODSEL_ERROR_USAGE, "--offset cannot use the response %s",
                       table->columns[response].name);
    const bool in_weights = ms_derived_depends_on(table, run->roles.weights, response);
    if (!in_weights && !ms_derived_depends_on(table, run->roles.sigma, response))
        return MODSEL_OK;
    return ms_run_note(run, task, arena, "weights_use_response",
                       "--%s uses the response %s, which biases the fit, and weights each held-out "
                       "row's error by its own response; `with sigma=s*fitted` does neither",
                       in_weights ? "weights" : "sigma", table->columns[response].name);
}

static bool is_logarithm(const ms_table *table, size_t column)
{
    if (column == MS_NO_COLUMN || !table->columns[column].derivation)
        return false;
    const ms_expr expr = table->columns[column].derivation->expr;
    return expr.count > 0 && expr.nodes[expr.count - 1].op == MS_OP_LOG;
}

ms_status ms_run_check_exposure(ms_run *run, ms_task *task, ms_arena *arena)
{
    const ms_data *data = &run->data;
    bool adds_logarithm = false;
    for (size_t i = 0; i < run->candidates.count; i++) {
        const ms_candidate *candidate = run->candidates.kept[i];
        if (!candidate || candidate->error || candidate->likelihood->link != &ms_link_identity ||
            candidate->statement.with.family || candidate->statement.with.link ||
            !candidate->learner || candidate->learner->transform.kind != MS_TRANSFORM_PLAIN)
            continue;
        const size_t own = candidate->likelihood->offset;
        adds_logarithm |=
            (own && is_logarithm(run->table, own)) || is_logarithm(run->table, run->roles.offset);
    }
    if (!adds_logarithm || task->options->family || task->options->link || task->options->truth)
        return MODSEL_OK;
    for (size_t i = 0; i < data->count; i++)
        if (data->y[i] < 0 || data->y[i] != floor(data->y[i]))
            return MODSEL_OK;
    return ms_run_note(
        run, task, arena, "exposure_without_log_link",
        "%s looks like counts, but is fitted by least squares, so the offset adds a logarithm to "
        "the count itself; for a rate, give --family poisson or --family negbin",
        run->table->columns[run->scope.response].name);
}
