#include "select/nested.h"

#include "numeric/sort.h"
#include "resample/cross_validate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct nested_job {
    const ms_comparison *comparison;
    double *predictions;
    ms_win_count *selections; /* one for each fold */
    const char **failures;    /* likewise; NULL for a fold that has its predictions */
} nested_job;

static ms_status select_in_fold(ms_task *task, const ms_fold *fold, ms_arena *arena, void *state)
{
    const nested_job *job = state;
    const ms_split *split = job->comparison->request.split;
    ms_comparison inner = *job->comparison;
    inner.request = fold->request;
    inner.parts = NULL;
    inner.criteria += inner.by;
    inner.criterion_count = 1;
    inner.by = 0;

    MS_SCRATCH(scratch);
    ms_ranking ranking;
    ms_status status = ms_comparison_run(&inner, task, &scratch, &ranking);
    ms_spill_close(&ranking.spill);
    MS_TRY(status);
    const ms_ranking_row *chosen = ranking.selected;
    size_t item = fold->repeat * split->fold_count + fold->index;
    if (!chosen) {
        job->failures[item] = "no candidate could be ranked on one fold's training rows; use more "
                              "folds, or another criterion";
        return MODSEL_OK;
    }
    ms_win_count *selection = &job->selections[item];
    MS_NEED(task, selection->name = ms_arena_string(arena, chosen->name, strlen(chosen->name)));
    status = ms_fold_predict(task, split, fold, job->comparison->metric, &chosen->result->fit,
                             job->predictions);
    if (status != MODSEL_ERROR_MODEL)
        return status;
    MS_NEED(task,
            job->failures[item] = ms_arena_printf(arena, "%s won fold %zu, and then failed: %s",
                                                  chosen->name, fold->index + 1, task->message));
    return MODSEL_OK;
}

static int by_frequency(const void *left, const void *right)
{
    const ms_win_count *a = left, *b = right;
    return a->count != b->count ? MS_COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

/* Merges equal names, and returns how many remain. */
static size_t count_selections(ms_win_count *selections, size_t count)
{
    qsort(selections, count, sizeof *selections, by_frequency);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (distinct == 0 || strcmp(selections[distinct - 1].name, selections[i].name) != 0)
            selections[distinct++] = (ms_win_count){selections[i].name, 0};
        selections[distinct - 1].count++;
    }
    qsort(selections, distinct, sizeof *selections, by_frequency);
    return distinct;
}

ms_status ms_nested_run(ms_task *task, const ms_comparison *comparison, ms_arena *arena,
                        const ms_nested **nested)
{
    static const ms_nested IMPORTED = {
        .score = NAN,
        .se = NAN,
        .unavailable = "the search that found the imported formulas cannot be repeated in each "
                       "fold, and it may have seen the rows that the folds hold out; score them on "
                       "fresh rows with --test, or give --formulas-unseen if it saw none of these"};
    *nested = &IMPORTED;
    if (ms_imports_may_leak(comparison->candidates, task->options))
        return MODSEL_OK;
    const ms_request *request = &comparison->request;
    const ms_split *split = request->split;
    size_t fold_count = split->repeat_count * split->fold_count;
    size_t prediction_count = split->repeat_count * split->rows.count;
    MS_SCRATCH(scratch);
    nested_job job = {.comparison = comparison};
    MS_ALLOC(task, &scratch, job.predictions, prediction_count);
    MS_ALLOC(task, arena, job.selections, fold_count);
    MS_ALLOC(task, &scratch, job.failures, fold_count);
    bool needs_split = comparison->candidates->needs_split ||
                       (comparison->criteria[comparison->by]->needs & MS_NEEDS_SPLIT);
    MS_TRY(ms_folds_visit(task, request, needs_split, select_in_fold, &job, arena));

    ms_nested *found;
    MS_ALLOC(task, arena, found, 1);
    *found = (ms_nested){.score = NAN, .se = NAN, .chosen = job.selections};
    *nested = found;
    for (size_t f = 0; f < fold_count && !found->unavailable; f++)
        found->unavailable = job.failures[f];
    if (found->unavailable)
        return MODSEL_OK;
    found->count = count_selections(job.selections, fold_count);
    ms_assessment assessment;
    MS_TRY(ms_assess_split(task, comparison->metric, task->options->aggregate, request->data, split,
                           job.predictions, arena, &assessment));
    found->unavailable = assessment.unavailable;
    found->score = assessment.value;
    found->se = assessment.se;
    return MODSEL_OK;
}
