#include "select/contest.h"

#include "base/parallel.h"
#include "base/work.h"
#include "score/criteria.h"
#include "select/members.h"
#include "select/pack.h"
#include "select/standing.h"
#include "select/twins.h"
#include "select/unique_names.h"

#include <math.h>
#include <string.h>

/* Of packed rows, this many at the top get their learner and predictor back. */
enum { ROUND_SIZE = 8192, REVIVED_ROWS = 20 };

typedef struct contest_job {
    const ms_contest *contest;
    ms_ranking *ranking;
    ms_arena *arena;
    size_t single_count;
    size_t *singles; /* the candidates that are not searches */
    ms_left_out left_out;
} contest_job;

static const ms_learner *full_model_of(const ms_candidate *candidate)
{
    if (candidate->search)
        return candidate->search->full_model;
    return candidate->learner ? candidate->learner->full_model : NULL;
}

typedef struct variance_job {
    const ms_contest *contest;
    double *df;
    double *rss;
} variance_job;

static ms_status fit_full_model(const ms_worker *worker, size_t item, void *state)
{
    const variance_job *job = state;
    MS_SCRATCH(scratch);
    const ms_candidate *candidate;
    MS_TRY(ms_field_get(job->contest->field, worker->task, item, &scratch, &candidate));
    const ms_learner *full = full_model_of(candidate);
    ms_request request = job->contest->request;
    request.detail = false;
    ms_fit fit = ms_fit_blank(request.rows.count);
    if (full)
        MS_TRY(full->ops->fit(full, worker->task, &request, &scratch, &fit));
    job->df[item] = fit.df;
    /* The dispersion is floored, so that an exact fit's rounding is not taken for the noise. */
    job->rss[item] = (double)fit.rows * fit.dispersion;
    return MODSEL_OK;
}

ms_status ms_contest_prepare(ms_contest *contest, ms_task *task)
{
    const ms_data *data = contest->request.data;
    contest->reference_variance = data->known_variance > 0 ? data->known_variance : NAN;
    if (!ms_data_estimates_variance(data) || !ms_contest_needs(contest, MS_NEEDS_VARIANCE))
        return MODSEL_OK;
    size_t count = contest->field->count;
    MS_SCRATCH(scratch);
    variance_job job = {.contest = contest};
    MS_ALLOC(task, &scratch, job.df, count);
    MS_ALLOC(task, &scratch, job.rss, count);
    MS_TRY(ms_parallel_for(task, &(ms_loop){count, fit_full_model, &job, NULL, "fitting", false}));

    double rows = (double)contest->request.rows.count;
    double largest = -1;
    for (size_t i = 0; i < count; i++) {
        double variance = job.rss[i] / (rows - job.df[i]);
        bool better =
            job.df[i] > largest || (job.df[i] == largest && variance < contest->reference_variance);
        if (job.df[i] < rows && better) {
            largest = job.df[i];
            contest->reference_variance = variance;
        }
    }
    return MODSEL_OK;
}

static ms_status judge_single(ms_task *task, const contest_job *job, size_t item, ms_arena *arena,
                              ms_judged *judged)
{
    const ms_candidate *candidate;
    MS_TRY(ms_field_get(job->contest->field, task, job->singles[item], arena, &candidate));
    return ms_judge_candidate(task, job->contest, candidate, arena, judged);
}

static ms_status judge_and_keep(const ms_worker *worker, size_t item, void *state)
{
    const contest_job *job = state;
    ms_row *row = &job->ranking->rows[item];
    ms_judged *judged;
    MS_ALLOC(worker->task, worker->arena, judged, 1);
    MS_TRY(judge_single(worker->task, job, item, worker->arena, judged));
    MS_TRY(ms_row_make(worker->task, job->contest, judged, job->singles[item], worker->arena, row));
    row->entry = &judged->entry;
    return MODSEL_OK;
}

static ms_status judge_and_pack(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    const contest_job *job = state;
    MS_SCRATCH(scratch);
    ms_judged judged;
    MS_TRY(judge_single(task, job, item, &scratch, &judged));
    ms_judged_pack(&judged, job->contest->criterion_count, bytes);
    return MODSEL_OK;
}

static ms_status shelve(ms_task *task, size_t item, void *state, const void *bytes, size_t size)
{
    const contest_job *job = state;
    ms_row *row = &job->ranking->rows[item];
    MS_SCRATCH(scratch);
    ms_judged judged;
    MS_TRY(ms_judged_unpack(task, bytes, &scratch, &judged));
    MS_TRY(ms_row_make(task, job->contest, &judged, job->singles[item], job->arena, row));
    return ms_shelf_put(&job->ranking->shelf, task, bytes, size, &row->packed);
}

static ms_status judge_singles(ms_task *task, contest_job *job)
{
    bool shared = task->depth == 0 && task->runtime->callbacks.executor.claim;
    if (shared || job->contest->field->is_long) {
        ms_work work = {job->single_count, judge_and_pack, shelve, job, "fitting", ROUND_SIZE};
        MS_TRY(ms_work_run(task, &work));
        return ms_shelf_flush(&job->ranking->shelf, task);
    }
    /* A few candidates would leave threads idle; in turn, each spreads over its folds or rows. */
    bool in_turn = job->single_count < 4 * (size_t)task->threads;
    return ms_parallel_for(
        task, &(ms_loop){job->single_count, judge_and_keep, job, job->arena, "fitting", in_turn});
}

/* From the members' own rows, so that it is the sum of the weights that the table shows. */
static ms_status sum_importance(ms_task *task, const contest_job *job, const ms_findings *findings,
                                const ms_row *rows)
{
    const ms_census *census = findings->census;
    ms_ranking *ranking = job->ranking;
    const ms_criterion *by = ranking->criteria[ranking->by];
    MS_SCRATCH(scratch);
    double *scores;
    size_t *leaders;
    MS_ALLOC(task, &scratch, scores, findings->count);
    MS_ALLOC(task, &scratch, leaders, findings->count);
    for (size_t m = 0; m < findings->count; m++)
        scores[m] = census->criterion == by
                        ? rows[m].values[ranking->by] / ms_unit_factor(by, task->options)
                        : census->members[m].score;
    MS_TRY(ms_twins_find(task, rows, findings->count, leaders));
    MS_TRY(ms_importance_sum(findings, task, scores, leaders, job->arena, &ranking->importance));
    ranking->importance_by = census->criterion;
    ranking->importance_count = ranking->importance ? census->terms->count : 0;
    return MODSEL_OK;
}

/* A search cannot centre columns as freely as one model's fit can, and its rounding piles up. */
static ms_status check_ranks(ms_task *task, const contest_job *job, const ms_findings *findings,
                             const ms_row *rows)
{
    for (size_t m = 0; m < findings->count; m++) {
        size_t rank = findings->census->members[m].rank;
        if (isfinite(findings->census->members[m].score) && fabs(rows[m].df - (double)rank) > 0.5)
            return ms_warn(task, job->arena, &job->ranking->warnings, "collinear",
                           "columns are collinear almost to rounding: the search counted %zu in "
                           "'%s' and its own fit %g, so a better subset may be missing; centre "
                           "them, or rank every subset with keep=all",
                           rank, rows[m].name, rows[m].df);
    }
    return MODSEL_OK;
}

static ms_status add_members(ms_task *task, contest_job *job, size_t candidate,
                             const ms_searched *searched)
{
    const ms_contest *contest = job->contest;
    const ms_findings *findings = &searched->findings;
    const ms_candidate *source = contest->field->kept[candidate];
    ms_ranking *ranking = job->ranking;
    for (size_t m = 0; m < findings->count; m++) {
        ms_row *row = &ranking->rows[ranking->row_count++];
        MS_TRY(ms_row_make(task, contest, &searched->judged[m], candidate, job->arena, row));
        row->entry = &searched->judged[m].entry;
        row->search_size = findings->members[m].size;
        /* A term more would leave no residual, so the rows are then the limit. */
        row->at_size_limit = row->search_size >= source->search->size_limit &&
                             row->df + 1 < (double)contest->request.rows.count;
        for (size_t c = 0; c < contest->criterion_count; c++)
            row->scores_search |=
                ms_criterion_repeats_search(contest->criteria[c],
                                            c == contest->by && !findings->lists_all) &&
                !isnan(row->values[c]);
    }
    if (!job->left_out.subsets && strcmp(source->statement.kind, "subsets") == 0)
        job->left_out.subsets = source->search;
    const ms_row *rows = ranking->rows + ranking->row_count - findings->count;
    if (findings->census)
        MS_TRY(check_ranks(task, job, findings, rows));
    if (findings->census && contest->request.data->groups &&
        ms_criterion_keeps_groups(contest->criteria[contest->by])) {
        MS_TRY(ms_warn(task, job->arena, &ranking->notes, "no_importance",
                       "terms have no importance under --group: it sums weights that take the "
                       "rows of a group as independent"));
    } else if (findings->census && !ranking->importance_count) {
        MS_TRY(sum_importance(task, job, findings, rows));
    } else if (findings->census) {
        MS_TRY(ms_warn(task, job->arena, &ranking->notes, "first_importance",
                       "the terms' importance is that within the first `subsets` search"));
    }
    MS_TRY(ms_warnings_merge(task, job->arena, &ranking->warnings, &findings->warnings));
    MS_TRY(ms_warnings_merge(task, job->arena, &ranking->notes, &findings->notes));
    ms_left_out_add(&job->left_out, findings, contest->criteria[contest->by]);
    return MODSEL_OK;
}

/* Searches run first and in turn, at the task's own depth: they share out their own work. */
static ms_status judge_all(ms_task *task, contest_job *job)
{
    const ms_field *field = job->contest->field;
    MS_SCRATCH(scratch);
    size_t *searches;
    size_t search_count = 0;
    MS_ALLOC(task, &scratch, searches, field->count);
    MS_ALLOC(task, &scratch, job->singles, field->count);
    for (size_t i = 0; i < field->count; i++) {
        if (field->kept[i] && field->kept[i]->search)
            searches[search_count++] = i;
        else
            job->singles[job->single_count++] = i;
    }
    ms_searched *searched;
    MS_ALLOC(task, &scratch, searched, search_count);
    size_t row_count = job->single_count;
    for (size_t s = 0; s < search_count; s++) {
        MS_TRY(ms_judge_search(task, job->contest, field->kept[searches[s]], job->arena,
                               &searched[s]));
        row_count += searched[s].findings.count;
    }
    MS_ALLOC(task, job->arena, job->ranking->rows, row_count);
    MS_TRY(judge_singles(task, job));
    job->ranking->row_count = job->single_count;
    for (size_t s = 0; s < search_count; s++)
        MS_TRY(add_members(task, job, searches[s], &searched[s]));
    /* Inside folds the plain names stay, so that --nested counts one model once. */
    if (search_count > 0 && field->count > 1 && job->contest->request.detail)
        MS_TRY(ms_make_names_unique(task, job->ranking, job->single_count, job->arena));
    return MODSEL_OK;
}

/* Fits are repeatable, so fitting again gives the very predictor that was scored. */
static ms_status revive(const ms_worker *worker, size_t item, void *state)
{
    const contest_job *job = state;
    ms_task *task = worker->task;
    ms_row *row = &job->ranking->rows[item];
    const ms_candidate *candidate = job->contest->field->kept[row->candidate];
    size_t top = job->contest->request.detail ? REVIVED_ROWS : 0;
    bool wanted = item < top || row == job->ranking->selected ||
                  (row->in_set && task->options->final == MS_FINAL_AVERAGE) ||
                  (candidate && candidate->learner && candidate->learner->penalised);
    if (row->entry || !wanted)
        return MODSEL_OK;

    const ms_entry *packed;
    MS_TRY(ms_ranking_entry(task, job->ranking, row, worker->arena, &packed));
    MS_TRY(ms_field_get(job->contest->field, task, row->candidate, worker->arena, &candidate));
    ms_entry *entry = ms_arena_copy(worker->arena, packed, 1, sizeof *entry);
    MS_NEED(task, entry);
    row->entry = entry;
    entry->learner = candidate->learner;
    if (!ms_fit_usable(&entry->fit))
        return MODSEL_OK;
    ms_request request = ms_contest_request(job->contest);
    ms_fit fit = ms_fit_blank(request.rows.count);
    MS_TRY(entry->learner->ops->fit(entry->learner, task, &request, worker->arena, &fit));
    entry->fit.predictor = fit.predictor;
    entry->fit.tuning = fit.tuning;
    entry->fit.state = fit.state;
    return MODSEL_OK;
}

ms_status ms_contest_run(const ms_contest *contest, ms_task *task, ms_arena *arena,
                         ms_ranking *ranking)
{
    *ranking = (ms_ranking){
        .data = contest->request.data,
        .parts = contest->parts ? *contest->parts : (ms_parts){.train = contest->request.rows},
        .request = contest->request,
        .options = task->options,
        .metric = contest->metric,
        .criterion_count = contest->criterion_count,
        .criteria = contest->criteria,
        .by = contest->by,
    };
    ms_contest prepared = *contest;
    MS_TRY(ms_contest_prepare(&prepared, task));
    contest_job job = {.contest = &prepared,
                       .ranking = ranking,
                       .arena = arena,
                       .left_out = {.log_weight = -INFINITY}};
    MS_TRY(judge_all(task, &job));
    MS_TRY(ms_standing_order(task, ranking, arena));
    if (contest->request.detail)
        MS_TRY(ms_standing_weigh(task, ranking, &job.left_out, arena));
    if (!ranking->shelf.file)
        return MODSEL_OK;
    return ms_parallel_for(task, &(ms_loop){ranking->row_count, revive, &job, arena, NULL, false});
}
