#include "plan/run.h"

#include "language/numbering.h"
#include "plan/run_errors.h"
#include "plan/run_missing.h"
#include "table/missing.h"
#include "table/odd_cells.h"

/* Folds are cut from the training rows alone, so test rows need no value in the fold column. */
static ms_status fill_test_folds(ms_task *task, const ms_table *training, ms_arena *arena,
                                 const ms_table *stacked)
{
    const char *name = task->options->fold_column;
    size_t column = name ? ms_table_find(training, name) : MS_NO_COLUMN;
    if (column == MS_NO_COLUMN || training->columns[column].error ||
        !stacked->columns[column].error)
        return MODSEL_OK;
    stacked->columns[column].error = NULL;
    MS_TRY(ms_column_make_dense(task, stacked->row_count, arena, &stacked->columns[column]));
    for (size_t row = training->row_count; row < stacked->row_count; row++)
        ((double *)stacked->columns[column].values)[row] = 0;
    return MODSEL_OK;
}

static ms_status add_test_rows(ms_task *task, const ms_table *test, ms_arena *arena, ms_run *run)
{
    const ms_options *options = task->options;
    if (options->train_column || options->holdout.count)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--test and --%s both set test rows aside; use one",
                       options->train_column ? "train-column" : "holdout");
    ms_table *stacked;
    MS_ALLOC(task, arena, stacked, 1);
    ms_table read = {0};
    ms_status status = test ? MODSEL_OK : ms_table_read(task, options->test, &read);
    test = test ? test : &read;
    if (status == MODSEL_OK)
        status = ms_table_blank_odd_cells(task, run->table, arena, &test);
    if (status == MODSEL_OK)
        status = ms_table_apply_na_values(task, arena, &test);
    if (status == MODSEL_OK)
        status = ms_table_stack(task, run->table, test, arena, stacked);
    if (status == MODSEL_OK)
        status = fill_test_folds(task, run->table, arena, stacked);
    /* The stacked table copies the values, but borrows the text of levels and errors. */
    ms_arena_adopt(arena, &read.arena);
    ms_table_free(&read);
    run->table = stacked;
    return status;
}

ms_status ms_run_prepare(ms_task *task, const ms_run_input *input, ms_arena *arena, ms_run **result)
{
    ms_run *run;
    MS_ALLOC(task, arena, run, 1);
    *result = run;
    run->table = input->table;
    run->own_rows = input->table->row_count;
    if (input->candidates) {
        run->sources = input->candidates->sources;
        run->run_external = input->candidates->run_external;
    }
    MS_TRY(ms_resampling_check(task));
    /* The default candidates depend on the complete rows, so they are chosen after those. */
    const bool uses_defaults = run->sources.count == 0 && !input->split_only;
    if (input->is_study && task->options->missing == MS_MISSING_IMPUTE)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "a study draws its samples from complete rows; leave out --missing impute");
    if (uses_defaults)
        MS_TRY(ms_run_blank_odd_cells(run, task, arena));
    MS_TRY(ms_table_apply_na_values(task, arena, &run->table));
    if (input->test_table || task->options->test)
        MS_TRY(add_test_rows(task, input->test_table, arena, run));
    MS_TRY(ms_run_derive_columns(run, task, arena));
    MS_TRY(ms_run_find_scope(run, task, !input->split_only || run->sources.count > 0, arena));
    if (uses_defaults)
        MS_TRY(ms_line_up_assume(run, task, arena));
    MS_TRY(ms_run_apply_success(run, task, arena));
    MS_TRY(ms_sources_resolve_numbering(task, &run->scope, run->own_rows, run->roles.weights, arena,
                                        &run->sources));

    MS_SCRATCH(scratch);
    bool *used;
    MS_ALLOC(task, &scratch, used, 2 * run->table->column_count); /* with room for indicators */
    if (uses_defaults)
        MS_TRY(ms_line_up_choose_columns(run, task, arena, used));
    if (!input->is_study)
        MS_TRY(ms_run_choose_missing(run, task, uses_defaults ? used : NULL, arena));
    if (!uses_defaults)
        MS_TRY(ms_run_read_models(run, task, arena, used));
    if (run->roles.time != MS_NO_COLUMN)
        used[run->roles.time] = true;
    MS_TRY(ms_run_make_data(run, task, used, arena));
    MS_TRY(ms_run_find_steps(run, task, arena));
    MS_TRY(ms_run_read_covariance(run, task, arena));
    if (uses_defaults) {
        MS_TRY(ms_line_up_write(run, task, used, arena));
        MS_TRY(ms_run_read_models(run, task, arena, used));
        run->candidates.is_line_up = true;
    }
    return input->split_only ? MODSEL_OK : ms_run_build_candidates(run, task, arena);
}
