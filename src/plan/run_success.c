/* Applies --success: the response becomes a factor whose second level is the one modelled. */
#include "plan/run.h"

#include "base/number.h"
#include "table/levels.h"

#include <math.h>

static const char *label_of(const ms_column *column, double value, ms_arena *arena)
{
    if (column->levels)
        return column->levels[(size_t)value];
    if (column->kind == MS_KIND_BOOLEAN)
        return value == 1 ? "TRUE" : "FALSE";
    char digits[MS_NUMBER_SIZE];
    return ms_arena_string(arena, digits, ms_number_format(value, digits));
}

static ms_status recode_response(ms_task *task, size_t count, ms_arena *arena, ms_column *response)
{
    double success, distinct[3];
    const char *labels[3];
    size_t found = 0;
    MS_TRY(ms_column_value_of(task, response, task->options->success, &success));
    for (size_t i = 0; i < count && found < 3; i++) {
        double value = response->values[i];
        if (isnan(value) || (found > 0 && value == distinct[0]) ||
            (found > 1 && value == distinct[1]))
            continue;
        distinct[found] = value;
        MS_NEED(task, labels[found++] = label_of(response, value, arena));
    }
    if (found < 2)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "--success needs a response with two values, but %s has %s", response->name,
                       found ? "only one" : "none");
    if (found > 2)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "--success needs a response with two values, but %s has more, such as "
                       "'%s', '%s' and '%s'",
                       response->name, labels[0], labels[1], labels[2]);
    if (success != distinct[0] && success != distinct[1])
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "--success: %s is never '%s'; its values are '%s' and '%s'", response->name,
                       task->options->success, labels[0], labels[1]);
    const char **levels;
    double *values;
    MS_ALLOC(task, arena, levels, 2);
    MS_ALLOC(task, arena, values, count);
    for (size_t k = 0; k < 2; k++)
        levels[distinct[k] == success] = labels[k];
    for (size_t i = 0; i < count; i++)
        values[i] = isnan(response->values[i]) ? NAN : (double)(response->values[i] == success);
    *response =
        (ms_column){.name = response->name, .values = values, .levels = levels, .level_count = 2};
    return MODSEL_OK;
}

ms_status ms_run_apply_success(ms_run *run, ms_task *task, ms_arena *arena)
{
    const ms_options *options = task->options;
    if (!options->success || run->scope.response == MS_NO_COLUMN)
        return MODSEL_OK;
    const ms_family *family = options->family ? ms_family_find(options->family) : NULL;
    if (family && !family->is_binary)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--success is for the binomial family, not the %s family", family->name);
    ms_table *view;
    MS_ALLOC(task, arena, view, 1);
    *view = *run->table;
    MS_NEED(task, view->columns =
                      ms_arena_copy(arena, view->columns, view->column_count, sizeof(ms_column)));
    run->table = run->scope.table = view;
    return recode_response(task, view->row_count, arena, &view->columns[run->scope.response]);
}
