/* Makes the classes of a categorical response, and refuses the options that do not suit one. */
#include "plan/run.h"

#include "design/basis.h"
#include "likelihood/classes.h"
#include "numeric/sort.h"

/* Turns numeric codes into levels, in ascending order of the codes. */
static ms_status make_levels(ms_task *task, size_t count, ms_arena *arena, ms_column *column)
{
    MS_SCRATCH(scratch);
    double *codes = ms_arena_copy(&scratch, column->values, count, sizeof *codes), *places;
    MS_NEED(task, codes);
    ms_sort_doubles(count, codes);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        if (distinct == 0 || codes[i] != codes[distinct - 1])
            codes[distinct++] = codes[i];
    const char **levels;
    MS_ALLOC(task, arena, levels, distinct);
    MS_ALLOC(task, arena, places, count);
    for (size_t k = 0; k < distinct; k++)
        MS_NEED(task, levels[k] = ms_arena_printf(arena, "%.0f", codes[k] + 0.0));
    for (size_t i = 0; i < count; i++)
        places[i] = (double)ms_level_index(codes, distinct, column->values[i]);
    column->values = places;
    column->levels = levels;
    column->level_count = distinct;
    return MODSEL_OK;
}

ms_status ms_run_make_classes(ms_run *run, ms_task *task, ms_arena *arena)
{
    ms_data *data = &run->data;
    const ms_family *family = data->likelihood.family;
    ms_column *response = &data->table->columns[data->response];
    if (data->offset || data->likelihood.link != family->default_link)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "the %s family has a linear predictor for each class, so it takes no %s",
                       family->name, data->offset ? "--offset" : "--link but logit");
    if (!response->levels)
        MS_TRY(make_levels(task, data->count, arena, response));
    data->y = response->values;
    const size_t count = response->level_count;
    if (count < 2)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "the response %s is '%s' in every row, but must have two classes or more",
                       response->name, response->levels[0]);
    if (count > MS_MAX_CLASSES || (count == data->count && !data->weights))
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "the response %s has %zu levels ('%s', ...) in %zu rows; the %s family "
                       "needs classes that recur, and at most %d",
                       response->name, count, response->levels[0], data->count, family->name,
                       MS_MAX_CLASSES);
    return MODSEL_OK;
}
