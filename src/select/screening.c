/* The trial is a comparison by validation, between samples of one fold's training and held-out
 * rows, so it keeps groups whole and time in order as the folds do. */
#include "select/screening.h"

#include "base/text.h"
#include "fit/spectral/nystrom.h"
#include "score/criteria.h"
#include "select/equivalence.h"

/* With fewer rows the trial would cost about as much as it saves. */
enum { MIN_SCREENED_ROWS = 4000 };
enum { TRIAL_ROWS = 2000, VALIDATION_ROWS = 5000 };
/* A sample with fewer rows for each column says little about a fit to all the rows. */
enum { MIN_TRIAL_ROWS_PER_COLUMN = 10 };

/* A hopeless model trails by this many standard errors, beyond this share of the best loss. */
static const double HOPELESS_ERRORS = 3;
static const double HOPELESS_GAP = 0.02;
/* Estimating df parameters from m rows adds about df/m to the relative loss, which more rows would
 * take away. A penalised fit also loses its bias, which is of the same order. */
static const double GAIN_PER_DF = 2;

/* `*split` is NULL where the sample cannot be split, as when it lacks a rare class. */
static ms_status sample_parts(ms_task *task, const ms_request *request, ms_arena *arena,
                              ms_parts *parts, const ms_split **split)
{
    ms_rows train, held_out;
    MS_TRY(ms_split_rows(task, request->split, 0, request->split->fold_count - 1, arena, &train,
                         &held_out));
    MS_TRY(ms_rows_sample(task, train, TRIAL_ROWS, arena, &parts->train));
    MS_TRY(ms_rows_sample(task, held_out, VALIDATION_ROWS, arena, &parts->validation));
    const ms_status status = ms_split_make(task, request->data, parts->train, arena, split);
    if (status != MODSEL_ERROR_DATA && status != MODSEL_ERROR_USAGE)
        return status;
    *split = NULL;
    return MODSEL_OK;
}

/* A search is hopeless when all its ranked members are. A candidate that has none is kept. */
static ms_status find_hopeless(ms_task *task, const ms_ranking *trial, bool *dropped)
{
    for (size_t i = 0; i < trial->ranked_count; i++)
        dropped[trial->rows[i].candidate] = true;
    for (size_t i = 0; i < trial->ranked_count; i++) {
        const ms_ranking_row *row = &trial->rows[i];
        ms_loss_gap gap;
        MS_TRY(ms_loss_gap_of(task, trial, row, trial->rows, &gap));
        const double gain = GAIN_PER_DF * row->df / (double)trial->request.rows.count;
        dropped[row->candidate] &=
            gap.value > HOPELESS_ERRORS * gap.se + (HOPELESS_GAP + gain) * gap.scale;
    }
    return MODSEL_OK;
}

static ms_status run_trial(ms_task *task, const ms_comparison *comparison, bool *dropped)
{
    static const ms_criterion *const BY_VALIDATION[] = {&ms_criterion_validation};
    MS_SCRATCH(scratch);
    ms_parts parts = {0};
    const ms_split *split;
    MS_TRY(sample_parts(task, &comparison->request, &scratch, &parts, &split));
    if (!split)
        return MODSEL_OK;
    ms_candidate_set candidates = *comparison->candidates;
    candidates.is_line_up = false;
    const ms_data *data = comparison->request.data;
    MS_TRY(ms_data_impute(task, parts.train, &scratch, &data));
    const ms_comparison trial = {
        .candidates = &candidates,
        .request = {.data = data, .rows = parts.train, .split = split},
        .parts = &parts,
        .metric = comparison->metric,
        .criterion_count = 1,
        .criteria = BY_VALIDATION,
    };
    ms_ranking ranking;
    ms_status status = ms_comparison_run(&trial, task, &scratch, &ranking);
    if (status == MODSEL_OK)
        status = find_hopeless(task, &ranking, dropped);
    ms_spill_close(&ranking.spill);
    return status;
}

ms_status ms_screen_candidates(ms_task *task, const ms_comparison *comparison, ms_arena *arena,
                               bool *dropped, ms_warnings *notes)
{
    const ms_request *request = &comparison->request;
    if (request->rows.count < MIN_SCREENED_ROWS || !request->split ||
        !ms_criterion_has(comparison->criteria[comparison->by], MS_CROSS_VALIDATES) ||
        request->data->available_columns * MIN_TRIAL_ROWS_PER_COLUMN > TRIAL_ROWS)
        return MODSEL_OK;
    MS_TRY(run_trial(task, comparison, dropped));
    MS_TEXT(names);
    for (size_t i = 0; i < comparison->candidates->count; i++) {
        const ms_statement *statement = &comparison->candidates->kept[i]->statement;
        /* Plain regressions are cheap, and show how much the winner gains. */
        dropped[i] &= statement->kind->syntax != MS_MODEL_TERMS;
        if (dropped[i])
            ms_text_printf(&names, "%s%s", names.size ? "; " : "", statement->name);
    }
    MS_TRY(ms_text_finish(&names, task));
    if (names.size == 0)
        return MODSEL_OK;
    return ms_warn(task, arena, notes, "dropped_early",
                   "these predicted far worse than the best on a sample of the rows, so they were "
                   "not fitted to all of them: %s",
                   names.bytes);
}
