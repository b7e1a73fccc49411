#include "select/members.h"

#include "base/parallel.h"
#include "language/outline.h"
#include "resample/cross_validate.h"
#include "score/edf.h"
#include "score/held_out.h"
#include "score/leave_one_out.h"
#include "select/group_differences.h"

#include <math.h>

typedef struct search_job {
    const ms_comparison *comparison;
    const ms_candidate *candidate;
    ms_search_goal goal;
    ms_scored_search *searched;
    size_t size_count;
    size_t *best;          /* the members that are the best of their size */
    const ms_split *split; /* the folds in which the search is repeated */
    const ms_metric *metric;
    bool transformed;    /* press needs predictions of the transformed response */
    double *predictions; /* for each size, laid out like the split's fold_of */
} search_job;

static ms_status score_member(const ms_worker *worker, size_t item, void *state)
{
    const search_job *job = state;
    const ms_statement *statement = &job->candidate->statement;
    ms_member member = job->searched->found.members[item];
    if (statement->terms && statement->terms->offset) {
        const ms_table *table = job->comparison->request.data->table;
        const char *offset = table->columns[statement->terms->offset].name;
        member.text = ms_arena_printf(worker->arena, "%s + %s", member.text, offset);
        member.name = ms_arena_printf(worker->arena, "%s + %s", member.name, offset);
        MS_NEED(worker->task, member.text && member.name);
    }
    if (statement->with.text)
        MS_NEED(worker->task,
                member.text = ms_model_with(member.text, statement->with.text, worker->arena));
    const ms_likelihood_mix *mix = &job->comparison->request.data->mix;
    if (statement->with.text && (mix->noise || mix->links))
        MS_NEED(worker->task,
                member.name = ms_model_with(member.name, statement->with.text, worker->arena));
    return ms_score_member(worker->task, job->comparison, statement->kind->name,
                           job->candidate->search, &member, worker->arena,
                           &job->searched->scored[item]);
}

/* On other rows a search may not reach this size. The next smaller size is then used, or the
 * smallest if there is none. */
static const ms_member *best_of_size(const ms_search_result *found, size_t size)
{
    const ms_member *below = NULL;
    const ms_member *smallest = NULL;
    for (size_t m = 0; m < found->count; m++) {
        const ms_member *member = &found->members[m];
        if (member->best_of_size && member->size <= size && (!below || member->size > below->size))
            below = member;
        if (member->best_of_size && (!smallest || member->size < smallest->size))
            smallest = member;
    }
    return below ? below : smallest;
}

/* Repeats the search on other data, and fits the best model of each size. A fit that is not usable
 * has no predictor. */
static ms_status search_again(ms_task *task, const search_job *job, const ms_request *request,
                              ms_arena *arena, ms_fit **fits)
{
    MS_ALLOC(task, arena, *fits, job->size_count);
    ms_comparison comparison = *job->comparison;
    comparison.request = *request;
    comparison.criteria += comparison.by;
    comparison.criterion_count = 1;
    MS_TRY(ms_comparison_prepare(&comparison, task));
    ms_search_goal goal = job->goal;
    goal.best_of_size_only = true;
    for (size_t s = 0; s < job->size_count; s++) {
        size_t size = job->searched->found.members[job->best[s]].size;
        goal.largest_size = size > goal.largest_size ? size : goal.largest_size;
    }
    goal.reference_variance = comparison.reference_variance;

    const ms_search *search = job->candidate->search;
    ms_search_result found = {0};
    MS_TRY(search->run(search, task, request, &goal, arena, &found));
    for (size_t s = 0; s < job->size_count; s++) {
        size_t size = job->searched->found.members[job->best[s]].size;
        const ms_member *member = best_of_size(&found, size);
        ms_fit fit = ms_fit_blank(request->rows.count);
        if (member)
            MS_TRY(ms_learner_fit(member->learner, task, request, arena, &fit));
        (*fits)[s] = ms_fit_usable(&fit) ? fit : ms_fit_blank(request->rows.count);
    }
    return MODSEL_OK;
}

static ms_status search_for_predictors(ms_task *task, const void *state, const ms_request *request,
                                       ms_arena *arena, const ms_predictor **predictors)
{
    const search_job *job = state;
    ms_fit *fits;
    MS_TRY(search_again(task, job, request, arena, &fits));
    for (size_t s = 0; s < job->size_count; s++)
        predictors[s] = fits[s].predictor;
    return MODSEL_OK;
}

static ms_status search_fold(ms_task *task, const ms_fold *fold, ms_arena *unused, void *state)
{
    (void)unused;
    const search_job *job = state;
    const ms_split *split = job->split;
    MS_SCRATCH(scratch);
    ms_fit *fits;
    MS_TRY(search_again(task, job, &fold->request, &scratch, &fits));
    for (size_t s = 0; s < job->size_count; s++) {
        double *predictions = job->predictions + s * split->repeat_count * split->rows.count;
        if (!fits[s].predictor)
            continue;
        ms_predictor predictor = *fits[s].predictor;
        fits[s].predictor = &predictor;
        if (job->transformed) {
            predictor.transform = (ms_transform){0};
            predictor.smearing = 0;
        }
        MS_TRY(ms_fold_predict(task, split, fold, job->metric, &fits[s], predictions));
    }
    return MODSEL_OK;
}

static ms_status score_press(ms_task *task, const ms_scoring *scoring, const double *means,
                             ms_score *score)
{
    MS_SCRATCH(scratch);
    const ms_request *request = scoring->request;
    double *residuals;
    MS_ALLOC(task, &scratch, residuals, request->rows.count);
    for (size_t i = 0; i < request->rows.count; i++) {
        ms_transform_apply(&scoring->learner->transform, 1,
                           &request->data->y[ms_rows_at(request->rows, i)], &residuals[i]);
        residuals[i] -= means[i];
    }
    return ms_press_of_residuals(task, scoring, residuals, score);
}

static ms_status cross_validate(ms_task *task, search_job *job, size_t criterion, ms_arena *arena)
{
    ms_request with_split = job->comparison->request;
    with_split.split = job->split;
    const ms_request *request = &with_split;
    size_t stride = request->split->repeat_count * request->split->rows.count;
    MS_SCRATCH(scratch);
    MS_ALLOC(task, &scratch, job->predictions, job->size_count * stride);
    for (size_t i = 0; i < job->size_count * stride; i++)
        job->predictions[i] = NAN;
    MS_TRY(ms_folds_visit(task, request, false, search_fold, job, &scratch));
    for (size_t s = 0; s < job->size_count; s++) {
        const double *predictions = job->predictions + s * stride;
        ms_scored *scored = &job->searched->scored[job->best[s]];
        scored->scores[criterion] = ms_score_blank();
        if (job->transformed) {
            const ms_scoring scoring = {
                .learner = scored->result.learner, .request = request, .arena = arena};
            MS_TRY(score_press(task, &scoring, predictions, &scored->scores[criterion]));
        } else if (ms_criterion_has(job->comparison->criteria[criterion], MS_LEAVES_ONE_OUT)) {
            MS_TRY(ms_loo_of_predictions(task, request, predictions, arena,
                                         &scored->scores[criterion]));
        } else {
            ms_assessment assessment;
            MS_TRY(ms_assess_split(task, job->metric, task->options->aggregate, request->data,
                                   request->split, predictions, arena, &assessment));
            ms_score_from_assessment(&assessment, &scored->scores[criterion]);
        }
        MS_TRY(ms_warn_unseen_levels(task, scored->result.learner, request->data, request->split,
                                     arena, &scored->result.fit.warnings));
    }
    return MODSEL_OK;
}

/* Estimates the search's effective df by a parametric bootstrap from the best member by BIC. */
static ms_status simulate_df(ms_task *task, const search_job *job, size_t criterion)
{
    const ms_fit *generating_fit = NULL;
    double min_bic = INFINITY;
    for (size_t s = 0; s < job->size_count; s++) {
        const ms_fit *fit = &job->searched->scored[job->best[s]].result.fit;
        double bic = 2 * fit->nll + fit->k * log((double)fit->rows);
        if (!generating_fit || (bic < min_bic && fit->df < (double)fit->rows)) {
            generating_fit = fit;
            min_bic = bic;
        }
    }
    MS_SCRATCH(scratch);
    ms_score *scores;
    MS_ALLOC(task, &scratch, scores, job->size_count);
    search_job simulated = *job;
    simulated.goal.simulated = true;
    ms_procedure procedure = {job->size_count, search_for_predictors, &simulated};
    MS_TRY(ms_simulate_df(task, &job->comparison->request, generating_fit, &procedure, scores));
    for (size_t s = 0; s < job->size_count; s++)
        job->searched->scored[job->best[s]].scores[criterion] = scores[s];
    return MODSEL_OK;
}

/* Scores "search, and take the best model of this size" as a procedure, so that the criterion
 * includes the effect of selection. The other members get no score by it. */
static ms_status repeat_search(ms_task *task, search_job job, size_t criterion, ms_arena *arena)
{
    const ms_search_result *found = &job.searched->found;
    bool is_cv = ms_criterion_has(job.comparison->criteria[criterion], MS_CROSS_VALIDATES);
    bool is_loo = ms_criterion_has(job.comparison->criteria[criterion], MS_LEAVES_ONE_OUT);
    job.transformed = ms_criterion_has(job.comparison->criteria[criterion], MS_SUMS_RESIDUALS);
    job.metric = is_cv ? job.comparison->metric : &ms_metrics[MS_METRIC_MSE];
    if (job.transformed &&
        (job.comparison->candidates->mixed_transforms || job.comparison->request.data->mix.noise))
        return MODSEL_OK; /* press is already unavailable for every member */
    if (ms_criterion_refuses_family(job.comparison->criteria[criterion],
                                    job.comparison->request.data->likelihood.family))
        return MODSEL_OK; /* likewise */
    MS_SCRATCH(scratch);
    ms_split left_out = {0};
    if (is_loo)
        MS_TRY(ms_split_leave_one_out(task, job.comparison->request.data,
                                      job.comparison->request.rows, &scratch, &left_out));
    job.split = is_loo ? &left_out : job.comparison->request.split;
    const char *reason = NULL;
    if (ms_warnings_find(&found->warnings, "interrupted"))
        reason = "the search was interrupted, so it was not repeated";
    else if (is_cv && !job.comparison->request.split)
        reason = "there are no folds; use --folds 2 or more";
    else if (is_loo && (left_out.fold_count < 2 || left_out.fold_count > MS_MAX_LEFT_OUT_SEARCHES))
        MS_NEED(task, reason = ms_arena_printf(arena,
                                               "it repeats the search without each row or group, "
                                               "and takes from 2 to %d of them; use cv",
                                               MS_MAX_LEFT_OUT_SEARCHES));
    for (size_t m = 0; m < found->count; m++) {
        ms_scored *scored = &job.searched->scored[m];
        scored->scores[criterion] = ms_score_blank();
        if (ms_fit_usable(&scored->result.fit))
            scored->scores[criterion].unavailable =
                reason ? reason
                       : "it repeats the whole search, so only the best model of each size has one";
    }
    if (reason || job.size_count == 0)
        return MODSEL_OK;
    return is_cv || is_loo ? cross_validate(task, &job, criterion, arena)
                           : simulate_df(task, &job, criterion);
}

ms_status ms_score_search(ms_task *task, const ms_comparison *comparison,
                          const ms_candidate *candidate, ms_arena *arena,
                          ms_scored_search *searched)
{
    const ms_criterion *by = comparison->criteria[comparison->by];
    ms_comparison own = *comparison;
    MS_TRY(ms_request_under(task, candidate->likelihood, arena, &own.request));
    comparison = &own;
    search_job job = {
        .comparison = comparison,
        .candidate = candidate,
        .goal = {.criterion = by->search_by ? by->search_by : by,
                 .reference_variance = comparison->reference_variance,
                 .mixed_transforms = comparison->candidates->mixed_transforms},
        .searched = searched,
    };
    *searched = (ms_scored_search){0};
    const ms_search_result *found = &searched->found;
    MS_TRY(candidate->search->run(candidate->search, task, &comparison->request, &job.goal, arena,
                                  &searched->found));
    MS_ALLOC(task, arena, searched->scored, found->count);
    MS_TRY(ms_parallel_for(task,
                           &(ms_loop){found->count, score_member, &job, arena, "scoring", false}));
    if (candidate->search->varied)
        return ms_compare_group_differences(task, comparison, candidate->search, arena, searched);

    MS_SCRATCH(scratch);
    MS_ALLOC(task, &scratch, job.best, found->count);
    for (size_t m = 0; m < found->count; m++)
        if (found->members[m].best_of_size && ms_fit_usable(&searched->scored[m].result.fit))
            job.best[job.size_count++] = m;
    for (size_t c = 0; c < comparison->criterion_count; c++)
        if (ms_criterion_repeats_search(comparison->criteria[c],
                                        c == comparison->by && !found->lists_all))
            MS_TRY(repeat_search(task, job, c, arena));
    return MODSEL_OK;
}
