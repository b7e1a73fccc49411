#include "plan/recheck.h"

#include "numeric/distributions.h"
#include "numeric/sort.h"
#include "plan/recheck_candidates.h"
#include "report/result_access.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RIVALS_TRIED = 5 }; /* bounds the cost of a recheck that is not made */

/* Below this p, a check that passed is still worth the fits that show whether BIC agrees. */
static const double BORDERLINE_LEVEL = 0.05;

typedef struct recheck_job {
    ms_run *run;
    ms_task *task;
    ms_result *result;
    ms_arena *arena;
    ms_comparison comparison; /* first as typed, and then as it is to be repeated */
    bool is_ordered;
    ms_run_under *under; /* the run under the best noise; NULL where only the folds change */
    ms_recheck recheck;
} recheck_job;

static ms_status check_winner(const recheck_job *job, const ms_ranking *ranking, ms_checks *checks)
{
    const ms_ranking_row *winner = ms_detailed_row(ranking);
    if (!winner || !winner->result || !(ranking->selected || ranking->row_count == 1))
        return MODSEL_OK;
    return ms_checks_run(job->task, winner->result->learner, &ranking->request,
                         &winner->result->fit, job->is_ordered,
                         !ms_criterion_holds_out(ranking->criteria[ranking->by]), job->arena,
                         checks);
}

/* Records why there is no recheck, as the end of a sentence. */
static ms_status MS_PRINTF(2) decline(const recheck_job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    job->result->checking.why_unchanged = ms_arena_vprintf(job->arena, format, arguments);
    va_end(arguments);
    MS_NEED(job->task, job->result->checking.why_unchanged);
    return MODSEL_OK;
}

static bool states_its_noise(const ms_run *run)
{
    for (size_t i = 0; i < run->candidates.count; i++) {
        const ms_candidate *candidate = run->candidates.kept[i];
        if (candidate && (candidate->statement.with.text ||
                          candidate->likelihood->errors != run->default_likelihood.errors))
            return true;
    }
    return false;
}

static double bic_of(const ms_fit *fit)
{
    return 2 * fit->nll + fit->k * log((double)fit->rows);
}

/* Fits a row's model under the noise, and gives its BIC, or NaN if it cannot take it. */
static ms_status try_model(const recheck_job *job, const ms_run_under *under,
                           const ms_ranking_row *row, double *bic)
{
    ms_task *task = job->task;
    *bic = NAN;
    MS_SCRATCH(scratch);
    ms_candidate candidate;
    MS_TRY(ms_run_under_candidate(under, task, row->candidate, &scratch, &candidate));
    if (candidate.error)
        return MODSEL_OK;
    const ms_learner *learner = candidate.search ? row->result->learner : candidate.learner;
    if (learner->held_out_only)
        return MODSEL_OK;
    ms_request request = job->result->ranking.request;
    request.detail = false;
    MS_TRY(ms_request_under(task, candidate.likelihood, &scratch, &request));
    ms_fit fit = ms_fit_blank(request.rows.count);
    MS_TRY(ms_learner_fit(learner, task, &request, &scratch, &fit));
    if (ms_fit_usable(&fit))
        *bic = bic_of(&fit);
    return MODSEL_OK;
}

/* The BICs of a few models under another noise. Each is NaN where the model cannot take it. */
typedef struct trial {
    ms_run_under *under;
    double gain; /* how far the best of them lowers the winning BIC; NaN if none takes the noise */
    double winner;
    double best_rival;
    size_t rival_count;
    ms_ranking_row *rivals[RIVALS_TRIED + 1];
    double rival_bics[RIVALS_TRIED + 1];
} trial;

/* Lists the next best models after the winner, and the smallest one. */
static void list_rivals(const ms_ranking *ranking, trial *tried)
{
    const ms_ranking_row *winner = ms_detailed_row(ranking);
    ms_ranking_row *smallest = NULL;
    for (size_t i = 0; i < ranking->ranked_count; i++) {
        ms_ranking_row *row = &ranking->rows[i];
        if (i < RIVALS_TRIED && row != winner)
            tried->rivals[tried->rival_count++] = row;
        if (row->df < (smallest ? smallest : winner)->df)
            smallest = row;
    }
    if (smallest && smallest->rank > RIVALS_TRIED)
        tried->rivals[tried->rival_count++] = smallest;
}

/* Fits the winner with a setting, and its rivals too unless it gains more than `enough`. The winner
 * may have absorbed the noise, and then a smaller model has the gain. */
static ms_status try_setting(const recheck_job *job, const char *setting, double enough,
                             trial *tried)
{
    const ms_ranking *ranking = &job->result->ranking;
    const ms_ranking_row *winner = ms_detailed_row(ranking);
    double typed = bic_of(&winner->result->fit);
    *tried = (trial){.gain = NAN, .winner = NAN, .best_rival = NAN};
    ms_status status = ms_run_under_new(job->task, job->run, setting, job->arena, &tried->under);
    if (status != MODSEL_OK)
        return status == MODSEL_ERROR_MODEL ? MODSEL_OK : status;
    MS_TRY(try_model(job, tried->under, winner, &tried->winner));
    if (!(typed - tried->winner > enough))
        list_rivals(ranking, tried);
    for (size_t i = 0; i < tried->rival_count; i++) {
        MS_TRY(try_model(job, tried->under, tried->rivals[i], &tried->rival_bics[i]));
        tried->best_rival = fmin(tried->best_rival, tried->rival_bics[i]);
    }
    tried->gain = typed - fmin(tried->winner, tried->best_rival);
    return MODSEL_OK;
}

/* Adds to the confidence set the rivals that it could not exclude under the other noise. */
static void widen_set(const trial *tried, double level)
{
    /* Of two models, one this far behind has a weight of 1 - level. */
    double margin = 2 * log(level / (1 - level)), best = fmin(tried->winner, tried->best_rival);
    for (size_t i = 0; i < tried->rival_count; i++)
        if (tried->rivals[i]->result && tried->rival_bics[i] - best <= margin)
            tried->rivals[i]->in_set = true;
}

/* A short table can hardly reach the checks' level, least of all once the winner has absorbed part
 * of the fault. So neither a narrow pass, nor a failure that led to no recheck, is support for a
 * noise model that BIC itself would replace. */
static ms_status allow_for_doubt(const recheck_job *job)
{
    const ms_comparison *comparison = &job->comparison;
    if (ms_criterion_holds_out(comparison->criteria[comparison->by]))
        return MODSEL_OK;
    /* BIC charges log n for the new parameter, which a weaker fault cannot repay. */
    double charge = log((double)comparison->request.rows.count);
    double level = fmin(BORDERLINE_LEVEL, 2 * ms_normal_cdf(-sqrt(charge)));
    ms_checks *checks = &job->result->checking.checks;
    for (ms_check_result *c = checks->items; c < checks->items + checks->count; c++) {
        if (c->is_inconclusive || (c->passed && c->p >= level) || c->check->is_advisory ||
            !c->advice)
            continue;
        trial tried;
        MS_TRY(try_setting(job, c->advice, INFINITY, &tried));
        if (!(tried.gain > 0))
            continue;
        if (job->result->ranking.has_set && !job->task->options->no_recheck)
            widen_set(&tried, job->task->options->level);
        /* A lead that is very strong under the other noise too is not in doubt. */
        c->is_borderline = c->passed && !(tried.best_rival - tried.winner > MS_RECHECK_GAIN);
    }
    return MODSEL_OK;
}

/* Whether cross-validation ranks on folds that mix earlier rows with later ones. */
static bool ranks_on_random_folds(const recheck_job *job)
{
    const ms_comparison *comparison = &job->comparison;
    return ms_criterion_has(comparison->criteria[comparison->by], MS_CROSS_VALIDATES) &&
           job->task->options->scheme == MS_SCHEME_RANDOM && !job->run->data.groups &&
           !job->run->data.given_folds && !job->run->candidates.needs_no_folds;
}

/* Chooses the noise that lowers the winner's BIC most, and whether the folds must change. */
static ms_status choose_remedy(recheck_job *job)
{
    const ms_checks *checks = &job->result->checking.checks;
    ms_recheck *recheck = &job->recheck;
    double clause_gain = MS_RECHECK_GAIN;
    for (const ms_check_result *c = checks->items; c < checks->items + checks->count; c++) {
        bool needs_forward = c->check->breaks_folds && ranks_on_random_folds(job);
        if (c->passed || c->check->is_advisory || !(c->advice || needs_forward))
            continue;
        trial tried = {.gain = NAN};
        if (c->advice)
            MS_TRY(try_setting(job, c->advice, MS_RECHECK_GAIN, &tried));
        double gain = tried.gain;
        if (needs_forward && !(gain > MS_RECHECK_GAIN))
            gain = fmax(gain, c->least_gain);
        if (isnan(gain)) {
            MS_TRY(decline(job, "the fit with %s is not possible", c->advice));
        } else if (gain <= MS_RECHECK_GAIN) {
            MS_TRY(decline(job, "allowing for that does not lower the BIC by more than %g",
                           MS_RECHECK_GAIN));
        } else if (needs_forward) {
            recheck->is_forward = true;
        } else if (gain > clause_gain) {
            clause_gain = gain;
            recheck->clause = c->advice;
            job->under = tried.under;
        }
        recheck->gain = fmax(recheck->gain, gain);
    }
    return MODSEL_OK;
}

/* Leaves the split NULL where the rows cannot be split so. */
static ms_status split_forward(recheck_job *job)
{
    ms_task *task = job->task;
    ms_options *options = ms_arena_copy(job->arena, task->options, 1, sizeof *options);
    MS_NEED(task, options);
    options->scheme = MS_SCHEME_FORWARD;
    options->repeats = 1;
    options->stratify = false;
    ms_request *request = &job->comparison.request;
    /* The first block only trains, so there cannot be a fold for every row. */
    if ((size_t)options->folds == request->rows.count)
        options->folds--;
    task->options = options;
    ms_status status =
        ms_split_make(task, request->data, request->rows, job->arena, &request->split);
    if (status != MODSEL_ERROR_DATA)
        return status;
    request->split = NULL;
    return decline(job, "--scheme forward fails: %s", task->message);
}

static ms_status give_clause(recheck_job *job)
{
    ms_run *run = &job->under->run;
    MS_TRY(ms_run_under_build(job->under, job->task, &job->result->ranking, job->arena));
    job->comparison.candidates = &run->candidates;
    job->comparison.request.data = &run->data;
    return MODSEL_OK;
}

/* Counts the candidates that have a rank as typed, and none in the recheck. */
static ms_status count_refused(recheck_job *job, const ms_ranking *again)
{
    const ms_ranking *typed = &job->result->ranking;
    MS_SCRATCH(scratch);
    bool *is_unranked;
    MS_ALLOC(job->task, &scratch, is_unranked, job->run->candidates.count);
    for (size_t i = again->row_count; job->under && i-- > 0;)
        is_unranked[job->under->origins[again->rows[i].candidate]] = again->rows[i].rank == 0;
    for (const ms_ranking_row *row = typed->rows; row < typed->rows + typed->ranked_count; row++) {
        if (is_unranked[row->candidate] && job->recheck.refused_count++ == 0)
            job->recheck.first_refused = row->name;
        is_unranked[row->candidate] = false;
    }
    return MODSEL_OK;
}

/* Makes the selected row and the confidence set of the models as typed those of the recheck. */
static ms_status follow(ms_task *task, const ms_ranking *again, ms_ranking *typed)
{
    MS_SCRATCH(scratch);
    const char **in_set;
    size_t count = 0;
    MS_ALLOC(task, &scratch, in_set, again->ranked_count + 1);
    for (size_t i = 0; i < again->ranked_count; i++)
        if (again->rows[i].in_set)
            in_set[count++] = again->rows[i].name;
    qsort((void *)in_set, count, sizeof *in_set, ms_compare_texts);
    typed->selected = NULL;
    for (ms_ranking_row *row = typed->rows; row < typed->rows + typed->row_count; row++) {
        row->in_set = bsearch((const void *)&row->name, (const void *)in_set, count, sizeof *in_set,
                              ms_compare_texts);
        if (!typed->selected && again->selected && strcmp(row->name, again->selected->name) == 0)
            typed->selected = row;
    }
    return MODSEL_OK;
}

/* Exchanges the result's ranking for `again`, unless that answers less than the first one did. */
static ms_status adopt(recheck_job *job, ms_ranking *again)
{
    ms_result *result = job->result;
    ms_recheck *recheck = &job->recheck;
    const ms_criterion *by = again->criteria[again->by];
    if (ms_warnings_find(&again->warnings, "interrupted"))
        return decline(job, "it was interrupted");
    if (result->ranking.selected && !again->selected)
        return decline(job, "%s ranks no model with %s", by->name, recheck->with);
    MS_TRY(count_refused(job, again));
    /* Held-out losses do not rest on the noise model, so they are not worth a smaller field. */
    if (recheck->refused_count > 0 && ms_criterion_holds_out(by))
        return decline(job, "%s cannot be ranked with %s", recheck->first_refused, recheck->with);
    MS_TRY(check_winner(job, again, &recheck->checks));
    recheck->typed = result->ranking;
    recheck->typed_winner = ms_detailed_row(&result->ranking)->name;
    MS_TRY(follow(job->task, again, &recheck->typed));
    if (job->comparison.candidates->count < job->run->candidates.count)
        MS_TRY(ms_warn(job->task, job->arena, &again->notes, "recheck_shortlist",
                       "the recheck ranks %zu of the %zu models: the best as typed, and the best "
                       "of each size",
                       job->comparison.candidates->count, job->run->candidates.count));
    MS_NEED(job->task,
            result->checking.recheck = ms_arena_copy(job->arena, recheck, 1, sizeof *recheck));
    result->checking.why_unchanged = NULL;
    result->ranking = *again;
    again->spill = (ms_spill_file){0};
    return MODSEL_OK;
}

static ms_status rank_again(recheck_job *job)
{
    ms_task *task = job->task;
    ms_recheck *recheck = &job->recheck;
    MS_NEED(task, recheck->with =
                      ms_arena_printf(job->arena, "%s%s%s", recheck->clause ? recheck->clause : "",
                                      recheck->clause && recheck->is_forward ? " " : "",
                                      recheck->is_forward ? "--scheme forward" : ""));
    if (recheck->clause)
        MS_TRY(give_clause(job));
    if (recheck->is_forward)
        MS_TRY(split_forward(job));
    if (recheck->is_forward && !job->comparison.request.split)
        return MODSEL_OK;
    ms_ranking again = {0};
    ms_status status = ms_comparison_run(&job->comparison, task, job->arena, &again);
    if (status == MODSEL_OK)
        status = adopt(job, &again);
    ms_spill_close(&again.spill);
    return status;
}

ms_status ms_run_check(ms_run *run, ms_task *task, ms_comparison *comparison, ms_result *result)
{
    recheck_job job = {run, task, result, &result->arena, *comparison, .under = NULL};
    MS_TRY(ms_run_is_ordered(run, task, comparison->request.rows, &job.is_ordered));
    MS_TRY(check_winner(&job, &result->ranking, &result->checking.checks));
    if (states_its_noise(run))
        return MODSEL_OK;
    if (!task->options->no_recheck)
        MS_TRY(choose_remedy(&job));
    if (job.recheck.clause || job.recheck.is_forward) {
        const ms_options *typed_options = task->options;
        MS_TRY(rank_again(&job));
        if (result->checking.recheck) {
            *comparison = job.comparison;
            return MODSEL_OK;
        }
        task->options = typed_options;
    }
    return allow_for_doubt(&job);
}
