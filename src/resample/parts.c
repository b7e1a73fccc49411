/* Training, validation and test parts, and the rules on which resampling options go together. */
#include "numeric/summary.h"
#include "resample/splits.h"
#include "resample/units.h"

#include <math.h>

enum { MAX_PARTS = 4, STRATUM_SIZE = 10 }; /* A stratum can be split in tenths. */

static ms_status refuse_pair(ms_task *task, const char *first, const char *second, const char *why)
{
    return ms_fail(task, MODSEL_ERROR_USAGE, "%s cannot be used with %s: %s", first, second, why);
}

static ms_status check_holdout(ms_task *task)
{
    const ms_options *options = task->options;
    const char *why = "each says which rows test";
    if (options->train_column && options->test)
        return refuse_pair(task, "--train-column", "--test", why);
    if (options->holdout.count == 0)
        return MODSEL_OK;
    if (options->train_column || options->test)
        return refuse_pair(task, "--holdout", options->test ? "--test" : "--train-column", why);
    if (options->holdout.count < 2 || options->holdout.count > MAX_PARTS)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--holdout takes two, three or four shares, such as 80,20 or 70,20,10");
    double total = ms_sum(options->holdout.count, options->holdout.items);
    const double tolerance = 0.0101; /* so that 33,33,33 passes */
    if (fabs(total / 100 - 1) > tolerance && fabs(total - 1) > tolerance)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "the shares of --holdout add up to %g; they must add up to 100, or to 1",
                       total);
    return MODSEL_OK;
}

ms_status ms_resampling_check(ms_task *task)
{
    const ms_options *options = task->options;
    if (options->stratify && options->no_stratify)
        return refuse_pair(task, "--stratify", "--no-stratify", "choose one");
    /* With --holdout the scheme still decides the parts, even if a column gives the folds. */
    bool scheme_unused = options->fold_column && options->holdout.count == 0;
    if (scheme_unused &&
        (options->scheme == MS_SCHEME_INTERLEAVED || options->scheme == MS_SCHEME_BLOCKS))
        return refuse_pair(task, "--fold-column", "this --scheme", "each says how to make folds");
    if (options->stratify && (scheme_unused || options->scheme != MS_SCHEME_RANDOM))
        return refuse_pair(task, "--stratify", scheme_unused ? "--fold-column" : "this --scheme",
                           "only random folds can be balanced");
    return check_holdout(task);
}

/* Assigns consecutive units to parts, cutting at the boundary nearest to each proportion. */
static void cut_in_order(const ms_units *units, const ms_numbers *proportions, uint8_t *part_of)
{
    size_t count = units->labels.count, part = 0, units_in_part = 0;
    double scale = (double)units->rows.count / ms_sum(proportions->count, proportions->items);
    double end = proportions->items[0] * scale, assigned = 0;
    for (size_t unit = 0; unit < count; unit++) {
        double size = units->sizes ? units->sizes[unit] : 1;
        size_t parts_left = proportions->count - 1 - part;
        if (parts_left > 0 && units_in_part > 0 &&
            (assigned + size / 2 > end || count - unit == parts_left)) {
            end += proportions->items[++part] * scale;
            units_in_part = 0;
        }
        part_of[unit] = (uint8_t)part;
        units_in_part++;
        assigned += size;
    }
}

/* Assigns each unit to the part that is furthest below its proportion, so that any consecutive
 * units of `order` (which may be NULL) are allocated proportionally. */
static void allocate_proportionally(const ms_units *units, const ms_numbers *proportions,
                                    const uint32_t *order, uint8_t *part_of)
{
    size_t count = units->labels.count, empty_parts = proportions->count;
    double total = ms_sum(proportions->count, proportions->items), allocated[MAX_PARTS] = {0},
           assigned = 0;
    for (size_t i = 0; i < count; i++) {
        size_t unit = order ? order[i] : i, chosen = 0;
        double size = units->sizes ? units->sizes[unit] : 1, max_deficit = -INFINITY;
        assigned += size;
        for (size_t part = 0; part < proportions->count; part++) {
            double deficit = proportions->items[part] / total * assigned - allocated[part];
            if (deficit > max_deficit && (count - i > empty_parts || allocated[part] == 0)) {
                max_deficit = deficit;
                chosen = part;
            }
        }
        empty_parts -= allocated[chosen] == 0;
        allocated[chosen] += size;
        part_of[unit] = (uint8_t)chosen;
    }
}

static ms_status assign_parts(ms_task *task, const ms_units *units, uint8_t *part_of)
{
    const ms_options *options = task->options;
    if (units->labels.count < options->holdout.count)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "--holdout asks for %zu parts, but there are only %zu %s",
                       options->holdout.count, units->labels.count, ms_units_noun(units));
    if (options->scheme == MS_SCHEME_BLOCKS || options->scheme == MS_SCHEME_FORWARD) {
        cut_in_order(units, &options->holdout, part_of);
        return ms_units_follow_time(task, units, part_of, sizeof *part_of);
    }
    MS_SCRATCH(scratch);
    uint32_t *order = NULL;
    if (options->scheme == MS_SCHEME_RANDOM) {
        ms_random random = ms_random_stream((uint64_t)options->seed, "holdout", 0);
        ms_units unsorted = *units;
        if (!ms_stratifies(task->options, units->data->loss_family))
            unsorted.sizes = NULL; /* proportional allocation already balances the sizes */
        MS_ALLOC(task, &scratch, order, units->labels.count);
        MS_TRY(ms_units_shuffle(task, &unsorted, STRATUM_SIZE, &random, order));
    }
    allocate_proportionally(units, &options->holdout, order, part_of);
    return ms_units_follow_time(task, units, part_of, sizeof *part_of);
}

static ms_status rows_of_part(ms_task *task, const ms_units *units, const uint8_t *part_of,
                              size_t part, ms_arena *arena, ms_rows *rows)
{
    size_t count = 0;
    for (size_t row = 0; row < units->rows.count; row++)
        count += part_of[ms_labels_at(&units->labels, row)] == part;
    uint32_t *index;
    MS_ALLOC(task, arena, index, count);
    for (size_t row = 0, next = 0; next < count; row++)
        if (part_of[ms_labels_at(&units->labels, row)] == part)
            index[next++] = (uint32_t)row;
    *rows = ms_rows_from_index(index, count);
    return MODSEL_OK;
}

static ms_status read_parts(ms_task *task, const ms_data *data, uint8_t *part_of)
{
    size_t training = 0;
    for (size_t row = 0; row < data->count; row++) {
        part_of[row] = data->trains[row] == 0;
        training += !part_of[row];
    }
    if (training == 0 || training == data->count)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s leaves no complete row to %s on",
                       task->options->train_column ? "--train-column" : "--test",
                       training ? "test" : "train");
    if (!task->options->train_column)
        return MODSEL_OK;
    return ms_require_whole_groups(task, data, ms_rows_all(data->count), data->trains,
                                   "--train-column");
}

ms_status ms_parts_make(ms_task *task, const ms_data *data, ms_arena *arena, ms_parts *parts)
{
    MS_TRY(ms_resampling_check(task));
    ms_rows all = ms_rows_all(data->count);
    *parts = (ms_parts){.train = all};
    size_t part_count = task->options->holdout.count;
    if (!data->trains && part_count == 0)
        return MODSEL_OK;

    MS_SCRATCH(scratch);
    ms_units units;
    uint8_t *part_of;
    MS_TRY(ms_units_make(task, data, all, data->trains ? NULL : data->groups, &scratch, &units));
    MS_ALLOC(task, &scratch, part_of, units.labels.count);
    MS_TRY(data->trains ? read_parts(task, data, part_of) : assign_parts(task, &units, part_of));

    MS_TRY(rows_of_part(task, &units, part_of, 0, arena, &parts->train));
    MS_TRY(rows_of_part(task, &units, part_of, 1, arena,
                        part_count > 2 ? &parts->validation : &parts->test));
    if (part_count > 2)
        MS_TRY(rows_of_part(task, &units, part_of, 2, arena, &parts->test));
    if (part_count > 3)
        MS_TRY(rows_of_part(task, &units, part_of, 3, arena, &parts->reserved));
    if (ms_has_two_classes(data, all) && !ms_has_two_classes(data, parts->train))
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "no training row is of class %s, so nothing can learn to predict it",
                       ms_class_name(data, data->y[ms_rows_at(parts->train, 0)] == 0));
    return MODSEL_OK;
}
