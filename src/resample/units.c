#include "resample/units.h"

#include "resample/splits.h"

#include <string.h>

ms_status ms_units_make(ms_task *task, const ms_data *data, ms_rows rows, const double *grouping,
                        ms_arena *arena, ms_units *units)
{
    *units = (ms_units){.data = data, .rows = rows};
    MS_TRY(ms_labels_find(task, grouping, rows, arena, &units->labels));
    if (!grouping)
        return MODSEL_OK;
    double *sizes;
    MS_ALLOC(task, arena, sizes, units->labels.count);
    for (size_t i = 0; i < rows.count; i++)
        sizes[units->labels.of[i]]++;
    units->sizes = sizes;
    return MODSEL_OK;
}

const char *ms_units_noun(const ms_units *units)
{
    return units->sizes ? "groups" : "rows";
}

bool ms_stratifies(const ms_options *options, const ms_family *family)
{
    return options->scheme == MS_SCHEME_RANDOM &&
           (options->stratify ||
            ((family->is_binary || family->is_categorical) && !options->no_stratify));
}

bool ms_has_two_classes(const ms_data *data, ms_rows rows)
{
    if (!data->y || !data->loss_family->is_binary)
        return false;
    size_t successes = 0;
    for (size_t i = 0; i < rows.count; i++) {
        double y = data->y[ms_rows_at(rows, i)];
        if (y != 0 && y != 1)
            return false;
        successes += y == 1;
    }
    return successes > 0 && successes < rows.count;
}

const char *ms_class_name(const ms_data *data, int value)
{
    const ms_column *column = &data->table->columns[data->response];
    if (column->level_count == 2)
        return column->levels[value];
    return value ? "1" : "0";
}

static ms_status mean_responses(ms_task *task, const ms_units *units, ms_arena *arena,
                                const double **means)
{
    double *sums;
    MS_ALLOC(task, arena, sums, units->labels.count);
    for (size_t i = 0; i < units->rows.count; i++)
        sums[ms_labels_at(&units->labels, i)] += units->data->y[ms_rows_at(units->rows, i)];
    for (size_t unit = 0; units->sizes && unit < units->labels.count; unit++)
        sums[unit] /= units->sizes[unit];
    *means = sums;
    return MODSEL_OK;
}

ms_status ms_units_shuffle(ms_task *task, const ms_units *units, size_t folds, ms_random *random,
                           uint32_t *order)
{
    size_t count = units->labels.count;
    for (size_t unit = 0; unit < count; unit++)
        order[unit] = (uint32_t)unit;
    ms_random_shuffle(random, order, count);

    MS_SCRATCH(scratch);
    const double *keys = units->sizes;
    if (ms_stratifies(task->options, units->data->loss_family))
        MS_TRY(mean_responses(task, units, &scratch, &keys));
    if (!keys)
        return MODSEL_OK;
    MS_TRY(ms_sort_by_key(task, keys, order, count));

    /* Shuffled classes are already stratified. Otherwise each block of `folds` units is a
     * quantile stratum, and is shuffled so that no fold always gets the lowest key. */
    bool classes = true;
    for (size_t unit = 0; unit < count && classes; unit++)
        classes = keys[unit] == 0 || keys[unit] == 1 ||
                  (units->data->loss_family->is_categorical && !units->sizes);
    for (size_t first = 0; first < count && !classes; first += folds)
        ms_random_shuffle(random, order + first, ms_min_size(count - first, folds));
    return MODSEL_OK;
}

ms_status ms_units_follow_time(ms_task *task, const ms_units *units, void *assigned, size_t size)
{
    const ms_rows rows = units->rows;
    if (!units->data->steps || units->labels.of || task->options->scheme == MS_SCHEME_RANDOM)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    const char *in_turn = ms_arena_copy(&scratch, assigned, rows.count, size);
    double *steps;
    uint32_t *order;
    MS_NEED(task, in_turn);
    MS_ALLOC(task, &scratch, steps, rows.count);
    MS_ALLOC(task, &scratch, order, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        order[i] = (uint32_t)i;
    MS_TRY(
        ms_sort_by_key(task, ms_rows_gather(rows, units->data->steps, steps), order, rows.count));
    for (size_t i = 0; i < rows.count; i++)
        memcpy((char *)assigned + order[i] * size, in_turn + i * size, size);
    return MODSEL_OK;
}

ms_status ms_require_whole_groups(ms_task *task, const ms_data *data, ms_rows rows,
                                  const double *column, const char *option)
{
    MS_SCRATCH(scratch);
    ms_labels groups;
    MS_TRY(ms_labels_find(task, data->groups, rows, &scratch, &groups));
    for (size_t i = 0; groups.of && i < rows.count; i++) {
        size_t row = ms_rows_at(rows, i);
        size_t first = ms_rows_at(rows, groups.first[groups.of[i]]);
        if (column[row] != column[first])
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "rows %zu and %zu are of one --group, but %s separates them; correct "
                           "that column, or leave out --group",
                           ms_table_row_number(data->table, first),
                           ms_table_row_number(data->table, row), option);
    }
    return MODSEL_OK;
}
