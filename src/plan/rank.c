/* Runs `rank` and `fit`: chooses the criteria and the split, and compares the candidates. */
#include "plan/commands.h"
#include "plan/recheck.h"
#include "report/result_access.h"
#include "select/inference.h"
#include "select/nested.h"

static ms_status make_split(ms_task *task, ms_comparison *comparison, ms_arena *arena)
{
    const ms_options *options = task->options;
    const ms_criterion *by = comparison->criteria[comparison->by];
    if (options->nested && (by->needs & MS_NEEDS_PARTS))
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--nested cannot repeat a choice by validation; the test part of --holdout "
                       "already gives its honest error");
    if (options->final == MS_FINAL_AVERAGE && by->scale == MS_SCALE_OTHER)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--final average mixes the confidence set, and %s gives none; rank by aic, "
                       "bic, evidence or cv",
                       by->name);
    bool required = options->nested || options->final == MS_FINAL_ENSEMBLE;
    if (required && options->folds == 1)
        return ms_fail(task, MODSEL_ERROR_USAGE, "%s needs --folds of 2 or more",
                       options->nested ? "--nested" : "--final ensemble");
    if (!required && !comparison->candidates->needs_split &&
        !ms_comparison_needs(comparison, MS_NEEDS_SPLIT))
        return MODSEL_OK;
    ms_request *request = &comparison->request;
    return ms_split_make(task, request->data, request->rows, arena, &request->split);
}

static ms_status forward_notes(ms_run *run, ms_task *task, const ms_warnings *notes,
                               ms_arena *arena)
{
    for (size_t i = 0; i < notes->count; i++)
        MS_TRY(ms_run_note(run, task, arena, notes->items[i].name, "%s", notes->items[i].message));
    return MODSEL_OK;
}

/* Returns the first resampling option that was given but has no effect on this run, or NULL. */
static const char *unused_resampling_option(const ms_options *options,
                                            const ms_comparison *comparison)
{
    if (comparison->request.split)
        return NULL;
    if (options->folds > 1)
        return "folds";
    if (options->fold_column)
        return "fold-column";
    if (options->repeats > 1)
        return "repeats";
    if (comparison->request.rows.count < comparison->request.data->count ||
        ms_comparison_needs(comparison, MS_NEEDS_SPLIT))
        return NULL;
    return options->metric ? "metric" : options->scheme != MS_SCHEME_RANDOM ? "scheme" : NULL;
}

static ms_status note_unused_options(ms_run *run, ms_task *task, const ms_comparison *comparison,
                                     ms_arena *arena)
{
    const ms_options *options = task->options;
    const char *unused = unused_resampling_option(options, comparison);
    if (unused)
        MS_TRY(
            ms_run_note(run, task, arena, "idle_option",
                        "--%s applies to cross-validation, and this run has none; add --by cv, or "
                        "cv to --criteria",
                        unused));
    bool searches_formulas = false;
    for (size_t i = 0; i < run->candidates.count; i++) {
        const ms_candidate *candidate = run->candidates.kept[i];
        searches_formulas |= candidate && candidate->search && candidate->search->operators &&
                             !candidate->search->is_sampled;
    }
    if (options->checkpoint && !searches_formulas)
        MS_TRY(ms_run_note(run, task, arena, "idle_option",
                           "--checkpoint keeps the progress of a `search`, and this run has none"));
    if ((options->dialect || options->no_refit) && !run->candidates.has_imports)
        MS_TRY(
            ms_run_note(run, task, arena, "idle_option",
                        "--%s applies to other tools' formulas in --models, and this run has none",
                        options->dialect ? "dialect" : "no-refit"));
    return MODSEL_OK;
}

/* A single model gets diagnostics even if the ranking criterion does not apply to it. */
static ms_status diagnose(ms_task *task, const ms_ranking *ranking, ms_arena *arena,
                          const ms_diagnostics **diagnostics)
{
    const ms_model_result *model = ranking->row_count ? ms_detailed_row(ranking)->result : NULL;
    if (!model)
        return MODSEL_OK;
    return ms_diagnose(task, model->learner, &ranking->request, &model->fit, arena, diagnostics);
}

ms_status ms_run_rank(ms_task *task, const void *state, ms_result *result)
{
    const ms_run_input *input = state;
    ms_arena *arena = &result->arena;
    ms_ranking *ranking = &result->ranking;
    if (!input->table)
        return ms_fail(task, MODSEL_ERROR_USAGE, "the table is missing");
    if (task->options->truth || task->options->draw.count || task->options->rows.count)
        return ms_fail(task, MODSEL_ERROR_USAGE, "--truth, --draw and --rows are for `study`");
    MS_TRY(ms_inference_check(task));
    ms_run *run;
    MS_TRY(ms_run_prepare(task, input, arena, &run));
    result->rows_dropped = run->rows_dropped;

    ms_parts parts;
    ms_warnings notes = {0};
    MS_TRY(ms_parts_make(task, &run->data, arena, &parts));
    const ms_data *imputed = &run->data;
    MS_TRY(ms_data_impute(task, parts.train, arena, &imputed));
    run->data.table = imputed->table;
    ms_comparison comparison = {
        .candidates = &run->candidates,
        .request = {.data = &run->data, .rows = parts.train, .detail = true},
        .parts = &parts,
    };
    MS_TRY(ms_comparison_choose_criteria(&comparison, task, arena, &notes));
    MS_TRY(make_split(task, &comparison, arena));
    MS_TRY(forward_notes(run, task, &notes, arena));
    MS_TRY(note_unused_options(run, task, &comparison, arena));

    MS_TRY(ms_comparison_run(&comparison, task, arena, ranking));
    MS_TRY(forward_notes(run, task, &ranking->notes, arena));
    bool is_complete = !ms_warnings_find(&ranking->warnings, "interrupted");
    if (is_complete)
        MS_TRY(ms_run_check(run, task, &comparison, result));
    MS_TRY(forward_notes(run, task, &ranking->notes, arena));
    const ms_criterion *by = ranking->criteria[ranking->by];
    if (ms_ranking_ignores_groups(ranking) && !ms_criterion_holds_out(by))
        MS_TRY(
            ms_run_note(run, task, arena, "groups_ignored",
                        "%s takes the rows of a group as independent, and so favours models that "
                        "are too large; cv and loo keep groups whole",
                        by->name));
    ranking->notes = run->notes;
    if (task->options->nested && is_complete)
        MS_TRY(ms_nested_run(task, &comparison, arena, &ranking->nested));

    ms_recheck *recheck = result->checking.recheck;
    if (is_complete && recheck)
        MS_TRY(ms_infer(task, &recheck->typed, result->kind == MS_RESULT_FIT, arena));
    if (is_complete)
        MS_TRY(ms_infer(task, ranking, result->kind == MS_RESULT_FIT, arena));
    if (result->kind != MS_RESULT_FIT)
        return MODSEL_OK;
    if (recheck)
        MS_TRY(diagnose(task, &recheck->typed, arena, &recheck->typed_diagnostics));
    return diagnose(task, ranking, arena, &result->diagnostics);
}
