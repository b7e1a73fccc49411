#include "resample/splits.h"

#include "resample/units.h"

/* Inner splits reuse the outer folds, unless too few remain to be stable or too many to afford. */
enum { DEFAULT_FOLDS = 10, MIN_SHARED_FOLDS = 3, MAX_SHARED_FOLDS = 20 };

/* Bounds rows times repeats, since each needs a fold number and a prediction in memory. */
static const double MAX_ASSIGNMENTS = 1e9;

static bool is_forward(const ms_task *task)
{
    return task->options->scheme == MS_SCHEME_FORWARD;
}

/* The maximum number of folds. Forward validation reserves one block for training only. */
static size_t max_folds(const ms_task *task, const ms_units *units)
{
    return units->labels.count - (is_forward(task) && units->labels.count > 0);
}

/* The block of `unit`, where the first `count % blocks` blocks are one longer than the rest. */
static size_t block_of(size_t unit, size_t count, size_t blocks)
{
    size_t length = count / blocks, longer = count % blocks, in_longer = longer * (length + 1);
    return unit < in_longer ? unit / (length + 1) : longer + (unit - in_longer) / length;
}

static ms_status assign_folds(ms_task *task, const ms_units *units, size_t folds, uint64_t stream,
                              int32_t *fold_of)
{
    MS_SCRATCH(scratch);
    size_t count = units->labels.count;
    ms_scheme scheme = task->options->scheme;
    int32_t *unit_folds = fold_of;
    if (units->labels.of)
        MS_ALLOC(task, &scratch, unit_folds, count);
    if (scheme == MS_SCHEME_RANDOM && folds < count) {
        ms_random random = ms_random_stream((uint64_t)task->options->seed, "folds", stream);
        uint32_t *order;
        MS_ALLOC(task, &scratch, order, count);
        MS_TRY(ms_units_shuffle(task, units, folds, &random, order));
        for (size_t i = 0, fold = 0; i < count; i++, fold = fold + 1 < folds ? fold + 1 : 0)
            unit_folds[order[i]] = (int32_t)fold;
    } else {
        for (size_t unit = 0; unit < count; unit++)
            unit_folds[unit] = scheme == MS_SCHEME_FORWARD
                                   ? (int32_t)block_of(unit, count, folds + 1) - 1
                               : scheme == MS_SCHEME_BLOCKS ? (int32_t)block_of(unit, count, folds)
                                                            : (int32_t)(unit % folds);
    }
    for (size_t i = 0; units->labels.of && i < units->rows.count; i++)
        fold_of[i] = unit_folds[units->labels.of[i]];
    return ms_units_follow_time(task, units, fold_of, sizeof *fold_of);
}

static ms_status new_split(ms_task *task, ms_split shape, ms_arena *arena, int32_t **fold_of,
                           const ms_split **split)
{
    MS_ALLOC(task, arena, *fold_of, shape.rows.count * shape.repeat_count);
    shape.fold_of = *fold_of;
    MS_NEED(task, *split = ms_arena_copy(arena, &shape, 1, sizeof shape));
    return MODSEL_OK;
}

static ms_status split_units(ms_task *task, const ms_units *units, size_t folds, size_t repeats,
                             uint64_t stream, ms_arena *arena, const ms_split **split)
{
    int32_t *fold_of;
    ms_split shape = {units->rows, folds, repeats, NULL, is_forward(task)};
    MS_TRY(new_split(task, shape, arena, &fold_of, split));
    for (size_t repeat = 0; repeat < repeats; repeat++) {
        MS_TRY(assign_folds(task, units, folds, stream + repeat,
                            fold_of + repeat * units->rows.count));
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

/* The user's folds, numbered in the order of their values. */
static ms_status split_as_given(ms_task *task, const ms_data *data, ms_rows rows, ms_arena *arena,
                                const ms_split **split)
{
    MS_SCRATCH(scratch);
    ms_units given;
    MS_TRY(ms_units_make(task, data, rows, data->given_folds, &scratch, &given));
    size_t count = given.labels.count, folds = max_folds(task, &given);
    if (folds < 2)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "--fold-column needs at least %d different values, but has %zu",
                       2 + is_forward(task), count);
    if (task->options->folds && (size_t)task->options->folds != folds)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--folds asks for %zu folds, but --fold-column gives %zu; leave out --folds",
                       (size_t)task->options->folds, folds);
    MS_TRY(ms_require_whole_groups(task, data, rows, data->given_folds, "--fold-column"));

    double *values;
    uint32_t *order;
    int32_t *numbers, *fold_of;
    MS_ALLOC(task, &scratch, values, count);
    MS_ALLOC(task, &scratch, order, count);
    MS_ALLOC(task, &scratch, numbers, count);
    for (size_t label = 0; label < count; label++) {
        values[label] = data->given_folds[ms_rows_at(rows, given.labels.first[label])];
        order[label] = (uint32_t)label;
    }
    MS_TRY(ms_sort_by_key(task, values, order, count));
    for (size_t rank = 0; rank < count; rank++)
        numbers[order[rank]] = (int32_t)rank - is_forward(task);
    MS_TRY(new_split(task, (ms_split){rows, folds, 1, NULL, is_forward(task)}, arena, &fold_of,
                     split));
    for (size_t i = 0; i < rows.count; i++)
        fold_of[i] = numbers[given.labels.of[i]];
    return MODSEL_OK;
}

static ms_status split_by_scheme(ms_task *task, const ms_data *data, ms_rows rows, size_t repeats,
                                 ms_arena *arena, const ms_split **split)
{
    MS_SCRATCH(scratch);
    ms_units units;
    MS_TRY(ms_units_make(task, data, rows, data->groups, &scratch, &units));
    size_t limit = max_folds(task, &units), folds = (size_t)task->options->folds;
    if (limit < 2)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "cross-validation needs at least %d %s, but the data has %zu",
                       2 + is_forward(task), ms_units_noun(&units), units.labels.count);
    if (folds > limit)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "%zu folds cannot be made from %zu %s; use --folds %zu or fewer", folds,
                       units.labels.count, ms_units_noun(&units), limit);
    if (folds == 0)
        folds = ms_min_size(limit, DEFAULT_FOLDS);
    return split_units(task, &units, folds, repeats, 0, arena, split);
}

/* Every fold must train on both classes. An explicit --stratify also needs at least one row of each
 * class for each fold. */
static ms_status check_class(ms_task *task, const ms_data *data, const ms_split *split, int value)
{
    size_t rows = split->rows.count;
    for (size_t repeat = 0; repeat < split->repeat_count; repeat++) {
        int32_t lowest = INT32_MAX, highest = -1;
        size_t members = 0;
        for (size_t i = 0; i < rows; i++) {
            if (data->y[ms_rows_at(split->rows, i)] != value)
                continue;
            int32_t fold = split->fold_of[repeat * rows + i];
            lowest = fold < lowest ? fold : lowest;
            highest = fold > highest ? fold : highest;
            members++;
        }
        if (split->forward ? lowest >= 0 : lowest == highest)
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "class %s is too rare for this split: it has %zu row%s, and fold %d "
                           "would train on none; %s",
                           ms_class_name(data, value), members, members == 1 ? "" : "s",
                           split->forward ? 1 : lowest + 1,
                           members == 1 ? "rank by an information criterion, with --folds 1"
                                        : "use stratified random folds, or other groups");
        if (task->options->stratify && members < split->fold_count && split->fold_count < rows)
            return ms_fail(task, MODSEL_ERROR_DATA,
                           "class %s is too rare for --stratify: its %zu rows cannot be spread "
                           "over %zu folds; use --folds %zu or fewer",
                           ms_class_name(data, value), members, split->fold_count, members);
    }
    return MODSEL_OK;
}

ms_status ms_split_make(ms_task *task, const ms_data *data, ms_rows rows, ms_arena *arena,
                        const ms_split **split)
{
    const ms_options *options = task->options;
    size_t repeats = options->repeats > 1 ? (size_t)options->repeats : 1;
    *split = NULL;
    MS_TRY(ms_resampling_check(task));
    if (options->folds == 1 && !data->given_folds)
        return MODSEL_OK;
    if (repeats > 1 && (data->given_folds || options->scheme != MS_SCHEME_RANDOM))
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--repeats needs random folds: %s would give the same ones each time",
                       data->given_folds ? "--fold-column" : "this --scheme");
    if (repeats > 1 && (double)repeats * (double)rows.count > MAX_ASSIGNMENTS)
        return ms_fail(task, MODSEL_ERROR_LIMIT,
                       "%zu repeats of %zu rows pass the limit of %.0f held-out predictions; use "
                       "fewer --repeats",
                       repeats, rows.count, MAX_ASSIGNMENTS);
    MS_TRY(data->given_folds ? split_as_given(task, data, rows, arena, split)
                             : split_by_scheme(task, data, rows, repeats, arena, split));
    if (!ms_has_two_classes(data, rows))
        return MODSEL_OK;
    MS_TRY(check_class(task, data, *split, 0));
    return check_class(task, data, *split, 1);
}

ms_status ms_split_leave_one_out(ms_task *task, const ms_data *data, ms_rows rows, ms_arena *arena,
                                 ms_split *split)
{
    ms_labels units;
    int32_t *fold_of;
    MS_TRY(ms_labels_find(task, data->groups, rows, arena, &units));
    MS_ALLOC(task, arena, fold_of, rows.count);
    for (size_t i = 0; i < rows.count; i++)
        fold_of[i] = (int32_t)ms_labels_at(&units, i);
    *split = (ms_split){rows, units.count, 1, fold_of, false};
    return MODSEL_OK;
}

ms_status ms_split_rows(ms_task *task, const ms_split *split, size_t repeat, size_t fold,
                        ms_arena *arena, ms_rows *train, ms_rows *held_out)
{
    const int32_t *fold_of = split->fold_of + repeat * split->rows.count;
    const ms_rows rows = split->rows;
    const int32_t held_fold = (int32_t)fold, trains_below = split->forward ? held_fold : INT32_MAX;
    uint32_t train_count = 0, held_count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        train_count += (fold_of[i] != held_fold) & (fold_of[i] < trains_below);
        held_count += fold_of[i] == held_fold;
    }
    /* Random folds defeat branch prediction, so each row is written to both lists and only the
     * right cursor advances. That takes one extra entry in each list. */
    uint32_t *trains, *held;
    MS_ALLOC(task, arena, trains, train_count + 1);
    MS_ALLOC(task, arena, held, held_count + 1);
    for (size_t i = 0, next_train = 0, next_held = 0; i < rows.count; i++) {
        int32_t row_fold = fold_of[i];
        trains[next_train] = held[next_held] = (uint32_t)ms_rows_at(rows, i);
        next_train += (row_fold != held_fold) & (row_fold < trains_below);
        next_held += row_fold == held_fold;
    }
    *train = ms_rows_from_index(trains, train_count);
    *held_out = ms_rows_from_index(held, held_count);
    return MODSEL_OK;
}

ms_status ms_split_inner(ms_task *task, const ms_data *data, const ms_split *split, size_t repeat,
                         size_t fold, ms_rows train, ms_arena *arena, const ms_split **inner)
{
    *inner = NULL;
    size_t remaining = split->fold_count - 1;
    if (!split->forward && remaining >= MIN_SHARED_FOLDS && remaining <= MAX_SHARED_FOLDS) {
        const int32_t *outer = split->fold_of + repeat * split->rows.count;
        int32_t *fold_of;
        MS_TRY(
            new_split(task, (ms_split){train, remaining, 1, NULL, false}, arena, &fold_of, inner));
        for (size_t next = 0; next < train.count; outer++) {
            fold_of[next] = *outer - (*outer > (int32_t)fold);
            next += *outer != (int32_t)fold;
        }
        return MODSEL_OK;
    }

    /* The user's folds are merged and never divided, since they often represent groups. */
    bool merges = data->given_folds && !split->forward && remaining > MAX_SHARED_FOLDS;
    MS_SCRATCH(scratch);
    ms_units units;
    MS_TRY(ms_units_make(task, data, train, merges ? data->given_folds : data->groups, &scratch,
                         &units));
    size_t limit = max_folds(task, &units);
    if (limit < 2)
        return MODSEL_OK;
    const uint64_t key[] = {repeat, fold, split->rows.count};
    return split_units(task, &units, ms_min_size(limit, DEFAULT_FOLDS), 1,
                       ms_hash(0, key, sizeof key), arena, inner);
}
