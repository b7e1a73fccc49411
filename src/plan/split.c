/* Runs `split`: assigns each row to the fold or part that `rank` would give it. */
#include "plan/commands.h"
#include "resample/splits.h"

/* Rows of a test table, which follow the user's own, are not listed. */
static void assign(const ms_run *run, size_t row, int32_t code, int32_t *codes)
{
    size_t input_row = ms_table_row_number(run->data.table, row) - 1;
    if (input_row < run->own_rows)
        codes[input_row] = code;
}

static void assign_parts(const ms_run *run, const ms_parts *parts, int32_t *codes)
{
    const ms_rows rows[] = {[-MS_ASSIGNED_TRAIN] = parts->train,
                            [-MS_ASSIGNED_VALIDATION] = parts->validation,
                            [-MS_ASSIGNED_TEST] = parts->test,
                            [-MS_ASSIGNED_SPARE] = parts->reserved};
    for (size_t part = 0; part < MS_COUNT_OF(rows); part++)
        for (size_t i = 0; i < rows[part].count; i++)
            assign(run, ms_rows_at(rows[part], i), -(int32_t)part, codes);
}

ms_status ms_run_split(ms_task *task, const void *state, ms_result *result)
{
    const ms_run_input *input = state;
    const ms_options *options = task->options;
    if (!input->table)
        return ms_fail(task, MODSEL_ERROR_USAGE, "the table is missing");
    MS_SCRATCH(scratch);
    ms_run *run;
    MS_TRY(ms_run_prepare(task, input, &scratch, &run));
    result->rows_dropped = run->rows_dropped;
    if (!run->data.y && ms_stratifies(options, run->data.likelihood.family))
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "a stratified split balances the response; name it with -y COLUMN");

    ms_parts parts;
    const ms_split *split = NULL;
    MS_TRY(ms_parts_make(task, &run->data, &scratch, &parts));
    bool asks_for_parts = options->holdout.count > 0 || options->train_column;
    if (!asks_for_parts || options->folds > 1 || options->fold_column)
        MS_TRY(ms_split_make(task, &run->data, parts.train, &scratch, &split));

    size_t repeats = split ? split->repeat_count : 1;
    int32_t *codes;
    MS_ALLOC(task, &result->arena, codes, repeats * run->own_rows);
    result->assignment = (ms_assignment){run->own_rows, repeats, codes};
    for (size_t repeat = 0; repeat < repeats; repeat++, codes += run->own_rows) {
        assign_parts(run, &parts, codes);
        for (size_t i = 0; split && i < split->rows.count; i++) {
            int32_t fold = split->fold_of[repeat * split->rows.count + i];
            if (fold >= 0)
                assign(run, ms_rows_at(split->rows, i), fold + 1, codes);
        }
    }
    return MODSEL_OK;
}
