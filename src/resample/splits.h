/* Splits rows into training, validation and test parts, and into cross-validation folds. */
#pragma once

#include "learner/split.h"
#include "likelihood/data.h"

/* A part that the run lacks is empty. */
typedef struct ms_parts {
    ms_rows train;
    ms_rows validation;
    ms_rows test;
    ms_rows reserved; /* for an external search's fitness function */
} ms_parts;

/* Refuses conflicting resampling options. ms_parts_make() and ms_split_make() call it. */
ms_status ms_resampling_check(ms_task *task);

/* Whether splits are stratified by the response. */
bool ms_stratifies(const ms_options *options, const ms_family *family);

/* Splits by --holdout or the data's `trains`. With neither, all rows are training rows. */
ms_status ms_parts_make(ms_task *task, const ms_data *data, ms_arena *arena, ms_parts *parts);

/* `*split` is NULL for --folds 1. An impossible split is a MODSEL_ERROR_DATA that says why. */
ms_status ms_split_make(ms_task *task, const ms_data *data, ms_rows rows, ms_arena *arena,
                        const ms_split **split);

/* Makes a fold of each row, or of each group. */
ms_status ms_split_leave_one_out(ms_task *task, const ms_data *data, ms_rows rows, ms_arena *arena,
                                 ms_split *split);

ms_status ms_split_rows(ms_task *task, const ms_split *split, size_t repeat, size_t fold,
                        ms_arena *arena, ms_rows *train, ms_rows *held_out);

/* Splits one fold's training rows `train` for nested cross-validation: into the remaining folds
 * where 3 to 20 remain, and otherwise afresh. `*inner` is NULL where those rows cannot be split. */
ms_status ms_split_inner(ms_task *task, const ms_data *data, const ms_split *split, size_t repeat,
                         size_t fold, ms_rows train, ms_arena *arena, const ms_split **inner);

/* Wraps `index` as rows. Consecutive indices become a range, which is never copied. */
static inline ms_rows ms_rows_from_index(const uint32_t *index, size_t count)
{
    if (count > 0 && index[count - 1] - index[0] == count - 1) {
        size_t i = 1;
        while (i < count && index[i] == index[0] + i)
            i++;
        if (i == count)
            return (ms_rows){NULL, index[0], count};
    }
    return (ms_rows){index, 0, count};
}
