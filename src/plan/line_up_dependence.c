/* Reads how the rows depend on each other, for the line-up: repeated subjects and time order. */
#include "plan/line_up.h"

#include "resample/labels.h"
#include "table/cells.h"
#include "table/dates.h"

#include <string.h>

enum {
    MIN_NAMED_SUBJECTS = 5, /* fewer groups make too few folds */
    MIN_SUBJECTS = 10,      /* with fewer levels, a factor is more likely to be a treatment */
    MIN_SERIES_ROWS = 3,
    MIN_ORDERED_ROWS = 12,
    MAX_FORWARD_FOLDS = 10
};

#define SUBJECT_WORDS "subject|subj|patient|participant|person|individual"
#define TIME_WORDS "time|date|year|yr|quarter|month|week|day|timestamp"

static bool is_quantity(const ms_column *column)
{
    return column->values && !column->levels && !column->is_quoted && !column->error;
}

/* Whether each label's rows are adjacent, and the column rises in them and then starts again. */
static bool restarts_in_each(const ms_column *column, const ms_labels *labels, size_t rows)
{
    for (size_t i = 1; i < rows; i++) {
        const bool continues = labels->of[i] == labels->of[i - 1];
        if (labels->of[i] < labels->of[i - 1] ||
            continues != (column->values[i] > column->values[i - 1]))
            return false;
    }
    return true;
}

/* `*count` is the number of subjects that the column names, or 0 if it names none. */
static ms_status count_subjects(const ms_run *run, ms_task *task, const ms_column *column,
                                size_t *count)
{
    const size_t rows = run->own_rows;
    bare_codes bare;
    MS_TRY(ms_line_up_read_bare_codes(run, task, column, &bare));
    const bool is_named = bare == MANY_CODES || ms_line_up_is_named_as_identifier(column->name) ||
                          ms_line_up_name_has(column->name, SUBJECT_WORDS);
    *count = 0;
    if (!column->values || column->error || column->kind != MS_KIND_NUMBER ||
        (is_quantity(column) && !is_named) ||
        ms_run_count_present(run, column, true) < run->table->row_count)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_labels labels;
    MS_TRY(ms_labels_find(task, column->values, ms_rows_all(rows), &scratch, &labels));
    /* A name such as patient_age has a subject's word, but does not name one. */
    const ms_cell name = {column->name, strlen(column->name)};
    bool repeats = (bare == MANY_CODES || ms_line_up_is_named_as_identifier(column->name) ||
                    ms_cell_among(name, SUBJECT_WORDS)) &&
                   labels.count >= MIN_NAMED_SUBJECTS && 3 * labels.count <= 2 * rows;
    const bool may_be_series =
        labels.of && labels.count >= MIN_SUBJECTS && MIN_SERIES_ROWS * labels.count <= rows;
    for (size_t i = 0; !repeats && may_be_series && i < run->scope.dot_count; i++) {
        const ms_column *other = &run->table->columns[run->scope.dot[i]];
        repeats = is_quantity(other) && restarts_in_each(other, &labels, rows);
    }
    *count = repeats ? labels.count : 0;
    return MODSEL_OK;
}

static bool states_its_folds(const ms_options *options)
{
    return options->group || options->fold_column || options->scheme_is_given ||
           options->stratify || options->covariance || options->folds == 1;
}

ms_status ms_line_up_assume_groups(ms_run *run, ms_task *task, ms_arena *arena)
{
    ms_scope *scope = &run->scope;
    size_t place = 0, count = 0;
    if (states_its_folds(task->options) || task->options->train_column || scope->dot_count < 2)
        return MODSEL_OK;
    for (; place < scope->dot_count; place++) {
        if (scope->dot[place] != run->roles.time)
            MS_TRY(count_subjects(run, task, &run->table->columns[scope->dot[place]], &count));
        if (count > 0)
            break;
    }
    if (count == 0 || (size_t)task->options->folds > count)
        return MODSEL_OK;
    ms_options *options = ms_line_up_own_options(task, arena);
    MS_NEED(task, options);
    run->roles.group = scope->dot[place];
    options->group = run->table->columns[run->roles.group].name;
    MS_NEED(task, options->group = ms_arena_string(arena, options->group, strlen(options->group)));
    size_t *dot = ms_arena_copy(arena, scope->dot, scope->dot_count, sizeof *dot);
    MS_NEED(task, dot);
    memmove(dot + place, dot + place + 1, (--scope->dot_count - place) * sizeof *dot);
    scope->dot = dot;
    return ms_run_note(run, task, arena, "assumed",
                       "%s names %zu subjects with several rows each, so --group %s is assumed",
                       options->group, count, options->group);
}

static bool gives_time_order(const ms_column *column, size_t rows)
{
    const bool is_date = ms_kind_is_date(column->kind);
    if (!column->values || column->levels ||
        !(is_date || ms_line_up_name_has(column->name, TIME_WORDS)))
        return false;
    for (size_t i = 1; i < rows; i++)
        if (!(column->values[i] > column->values[i - 1] ||
              (is_date && column->values[i] == column->values[i - 1])))
            return false;
    return column->values[rows - 1] > column->values[0];
}

ms_status ms_line_up_assume_order(const line_up *list)
{
    ms_run *run = list->run;
    ms_task *task = list->task;
    const ms_data *data = &run->data;
    const ms_options *given = task->options;
    /* An early block may lack a class. */
    if (states_its_folds(given) || given->repeats > 1 || given->holdout.count ||
        data->likelihood.family->is_binary || list->categorical || list->rows < MIN_ORDERED_ROWS ||
        (size_t)given->folds >= list->rows)
        return MODSEL_OK;
    size_t time = run->roles.time;
    for (size_t i = 0; time == MS_NO_COLUMN && i < list->quantities; i++)
        if (gives_time_order(&data->table->columns[list->predictors[i].column], data->count))
            time = list->predictors[i].column;
    if (time == MS_NO_COLUMN)
        return MODSEL_OK;
    ms_options *options = ms_line_up_own_options(task, list->arena);
    MS_NEED(task, options);
    /* The first block alone trains the first fold, so it needs enough rows for the full model. */
    const size_t blocks = list->rows / (MIN_ROWS_PER_COLUMN * (list->columns + 1));
    const char *name = data->table->columns[time].name;
    options->scheme = blocks > 2 || given->folds ? MS_SCHEME_FORWARD : MS_SCHEME_BLOCKS;
    if (options->scheme == MS_SCHEME_BLOCKS)
        return ms_run_note(run, task, list->arena, "assumed",
                           "the rows are in order of %s, but too few for forward folds, so "
                           "--scheme blocks is assumed",
                           name);
    if (!options->folds)
        options->folds = (int64_t)ms_min_size(blocks - 1, MAX_FORWARD_FOLDS);
    return ms_run_note(run, task, list->arena, "assumed",
                       "the rows are in order of %s, so --scheme forward --folds %d is assumed",
                       name, (int)options->folds);
}
