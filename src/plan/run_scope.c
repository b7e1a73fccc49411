/* Finds the response, the columns that options name, and the predictors that `.` stands for. */
#include "plan/run.h"

#include "base/number.h"
#include "expr/derived.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

static ms_status find_role(ms_task *task, const ms_table *table, const char *option,
                           const char *name, bool needs_numbers, size_t *column)
{
    *column = MS_NO_COLUMN;
    if (!name)
        return MODSEL_OK;
    MS_TRY(ms_table_require(task, table, name, option, column));
    const ms_column *found = &table->columns[*column];
    if (found->error)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s", found->error);
    if (needs_numbers && found->levels)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s needs numbers, but column %s is text", option,
                       found->name);
    return MODSEL_OK;
}

static ms_status find_roles(ms_task *task, const ms_table *table, ms_roles *roles)
{
    const ms_options *options = task->options;
    double number;
    bool sigma_is_number = options->sigma && ms_number_parse(options->sigma, &number);
    MS_TRY(find_role(task, table, "--weights", options->weights, true, &roles->weights));
    MS_TRY(find_role(task, table, "--sigma", sigma_is_number ? NULL : options->sigma, true,
                     &roles->sigma));
    MS_TRY(find_role(task, table, "--offset", options->offset, true, &roles->offset));
    MS_TRY(find_role(task, table, "--time", options->time, false, &roles->time));
    MS_TRY(find_role(task, table, "--group", options->group, false, &roles->group));
    MS_TRY(find_role(task, table, "--fold-column", options->fold_column, false, &roles->folds));
    return find_role(task, table, "--train-column", options->train_column, false, &roles->trains);
}

/* Models given directly must agree on the response. Without any, a model file's first decides. */
static ms_status find_response(ms_run *run, ms_task *task, bool *taken)
{
    const ms_table *table = run->table;
    size_t *response = &run->scope.response;
    MS_TRY(find_role(task, table, "-y", task->options->response, false, response));
    size_t from_file = MS_NO_COLUMN;
    for (size_t i = 0; i < run->sources.count; i++) {
        const ms_source *source = &run->sources.items[i];
        size_t left_column = MS_NO_COLUMN;
        size_t given = MS_NO_COLUMN;
        MS_TRY(ms_source_named_columns(task, source, &run->scope, &left_column, &given));
        if (given != MS_NO_COLUMN)
            taken[given] = true;
        if (left_column == MS_NO_COLUMN || left_column == *response)
            continue;
        if (source->from_file)
            from_file = from_file == MS_NO_COLUMN ? left_column : from_file;
        else if (*response == MS_NO_COLUMN)
            *response = left_column;
        else
            return ms_fail(
                task, MODSEL_ERROR_MODEL,
                "all candidates must share one response, but '%s' has %s and the run has %s",
                source->text, table->columns[left_column].name, table->columns[*response].name);
    }
    if (*response == MS_NO_COLUMN)
        *response = from_file;
    return MODSEL_OK;
}

static bool is_name_byte(char byte)
{
    return isalnum((unsigned char)byte) || (byte & 0x80) || byte == '_' || byte == '.';
}

static bool has_lone_dot(const char *text)
{
    for (const char *dot = strchr(text, '.'); dot; dot = strchr(dot + 1, '.'))
        if ((dot == text || !is_name_byte(dot[-1])) && !is_name_byte(dot[1]))
            return true;
    return false;
}

static bool uses_dot(const ms_sources *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        const ms_source *source = &sources->items[i];
        if (source->callback || (!source->dialect && source->text && has_lone_dot(source->text)))
            return true;
    }
    return sources->count == 0;
}

size_t ms_run_count_present(const ms_run *run, const ms_column *column, bool with_test_rows)
{
    const size_t rows = with_test_rows ? run->table->row_count : run->own_rows;
    const ms_stored_values stored = ms_column_stored(column, rows);
    size_t present = rows;
    if (column->sparse) /* which has zeros, not gaps, in the rows that --filter removed */
        present -= with_test_rows ? run->rows_filtered_out : run->own_rows_filtered_out;
    for (size_t k = 0; k < stored.count; k++)
        present -= isnan(stored.values[k]) != 0;
    return present;
}

/* Returns why `.` omits a column, or NULL. Text that is over 3/4 distinct is an identifier. */
static const char *why_left_out(const ms_run *run, const ms_column *column)
{
    if (column->error || !ms_column_has_values(column))
        return NULL;
    /* One value settles it for numbers, which saves a pass over the table. */
    if (column->values && !column->levels && run->table->row_count > 0 && !isnan(column->values[0]))
        return NULL;
    const size_t present = ms_run_count_present(run, column, true);
    if (present == 0)
        return "is empty";
    bool identifies = column->level_count > 2 && 4 * column->level_count > 3 * present;
    return identifies ? "looks like an identifier" : NULL;
}

static ms_status find_dot(ms_run *run, ms_task *task, const bool *taken, bool notes,
                          ms_arena *arena)
{
    const ms_table *table = run->table;
    size_t *dot;
    MS_ALLOC(task, arena, dot, table->column_count);
    run->scope.dot = dot;
    for (size_t j = 0; j < table->column_count; j++) {
        const ms_column *column = &table->columns[j];
        if (taken[j] || column->is_row_names || column->derivation)
            continue;
        const char *reason = why_left_out(run, column);
        if (!reason)
            dot[run->scope.dot_count++] = j;
        else if (notes)
            MS_TRY(ms_run_note(run, task, arena, "column_left_out",
                               "column %s %s, so it is left out of `.`", column->name, reason));
    }
    return MODSEL_OK;
}

static ms_status find_variables(ms_run *run, ms_task *task, ms_arena *arena)
{
    const ms_names *names = &task->options->variables;
    ms_scope *scope = &run->scope;
    scope->variable_count = names->count ? names->count : scope->dot_count;
    scope->variables = scope->dot;
    if (names->count == 0)
        return MODSEL_OK;
    size_t *variables;
    MS_ALLOC(task, arena, variables, names->count);
    for (size_t i = 0; i < names->count; i++)
        MS_TRY(ms_table_require(task, run->table, names->items[i], "--variables", &variables[i]));
    scope->variables = variables;
    return MODSEL_OK;
}

void ms_run_mark_roles(const ms_run *run, bool *marked)
{
    const ms_roles *roles = &run->roles;
    const size_t named[] = {run->scope.response, roles->weights, roles->sigma, roles->offset,
                            roles->group,        roles->folds,   roles->trains};
    for (size_t i = 0; i < MS_COUNT_OF(named); i++)
        if (named[i] != MS_NO_COLUMN)
            marked[named[i]] = true;
}

/* The response and the columns that options name are read in full everywhere. */
static ms_status expand_roles(ms_run *run, ms_task *task, ms_arena *arena)
{
    MS_SCRATCH(scratch);
    ms_table *view = NULL;
    bool *has_role;
    MS_ALLOC(task, &scratch, has_role, run->table->column_count);
    ms_run_mark_roles(run, has_role);
    for (size_t j = 0; j < run->table->column_count; j++) {
        if (!run->table->columns[j].sparse || !(has_role[j] || j == run->roles.time))
            continue;
        if (!view) {
            MS_ALLOC(task, arena, view, 1);
            MS_TRY(ms_derived_view(task, run->table, arena, view));
            run->table = run->scope.table = view;
        }
        MS_TRY(ms_column_make_dense(task, view->row_count, arena, &view->columns[j]));
        for (size_t row = 0; run->filtered_out && row < view->row_count; row++)
            if (run->filtered_out[row])
                ((double *)view->columns[j].values)[row] = NAN;
    }
    return MODSEL_OK;
}

ms_status ms_run_find_scope(ms_run *run, ms_task *task, bool needs_response, ms_arena *arena)
{
    const ms_table *table = run->table;
    const ms_roles *roles = &run->roles;
    run->scope.table = table;
    run->scope.kinds = ms_model_kinds;
    MS_ALLOC(task, arena, run->scope.memo, 1);
    MS_SCRATCH(scratch);
    bool *taken;
    MS_ALLOC(task, &scratch, taken, table->column_count);
    MS_TRY(find_roles(task, table, &run->roles));
    MS_TRY(find_response(run, task, taken));
    size_t response = run->scope.response;
    if (response == MS_NO_COLUMN && needs_response)
        return ms_fail(
            task, MODSEL_ERROR_USAGE,
            "which column is the response? Name it with -y COLUMN, or on a model's left side");
    if (response != MS_NO_COLUMN && table->columns[response].error)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s", table->columns[response].error);
    if (response != MS_NO_COLUMN && (response == roles->offset || response == roles->trains))
        return ms_fail(task, MODSEL_ERROR_USAGE, "the response %s cannot also be the --%s",
                       table->columns[response].name,
                       response == roles->offset ? "offset" : "train-column");

    if (response != MS_NO_COLUMN && response == roles->time)
        return ms_fail(task, MODSEL_ERROR_USAGE, "the response %s cannot also be the --time",
                       table->columns[response].name);

    MS_TRY(ms_run_check_derived(run, task, taken, arena));
    ms_run_mark_roles(run, taken);
    for (size_t i = 0; i < task->options->drop.count; i++) {
        size_t column;
        MS_TRY(ms_table_require(task, table, task->options->drop.items[i], "--drop", &column));
        taken[column] = true;
    }
    MS_TRY(find_dot(run, task, taken, needs_response && uses_dot(&run->sources), arena));
    MS_TRY(find_variables(run, task, arena));
    return expand_roles(run, task, arena);
}
