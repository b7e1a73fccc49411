#include "select/comparison.h"

#include "base/parallel.h"
#include "base/work.h"
#include "select/averaging.h"
#include "select/duplicates.h"
#include "select/members.h"
#include "select/pack.h"
#include "select/rank.h"
#include "select/readable.h"
#include "select/screening.h"
#include "select/simplified.h"
#include "select/stability.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The results for a long candidate set are serialised to a temporary spill file, ROUND_SIZE at a
 * time to bound memory. The best REFITTED_ROWS are then refitted, since reports need predictors. */
/* With this many candidates, the share that is finished is a fair measure of the work. */
enum { MIN_COUNTED_CANDIDATES = 100 };
enum { ROUND_SIZE = 8192, REFITTED_ROWS = 20 };
/* Fewer candidates than this would leave threads idle, so each is parallelised internally. */
enum { MIN_CANDIDATES_PER_THREAD = 4 };

typedef struct comparison_job {
    const ms_comparison *comparison;
    ms_ranking *ranking;
    ms_arena *arena;
    size_t single_count;
    size_t *singles; /* the candidates that are not searches */
    ms_omitted omitted;
    const ms_candidate *first_subsets;
    int first_basis; /* of its evidence */
    ms_importance_sums importance;
} comparison_job;

static ms_status score_single(ms_task *task, const comparison_job *job, size_t item,
                              ms_arena *arena, ms_scored *scored)
{
    const ms_candidate *candidate;
    MS_TRY(
        ms_candidate_at(job->comparison->candidates, task, job->singles[item], arena, &candidate));
    return ms_score_candidate(task, job->comparison, candidate, arena, scored);
}

static ms_status score_and_keep(const ms_worker *worker, size_t item, void *state)
{
    const comparison_job *job = state;
    ms_ranking_row *row = &job->ranking->rows[item];
    ms_scored *scored;
    MS_ALLOC(worker->task, worker->arena, scored, 1);
    MS_TRY(score_single(worker->task, job, item, worker->arena, scored));
    MS_TRY(ms_ranking_row_make(worker->task, job->comparison, scored, job->singles[item],
                               worker->arena, row));
    row->result = &scored->result;
    return MODSEL_OK;
}

static ms_status score_and_pack(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    const comparison_job *job = state;
    MS_SCRATCH(scratch);
    ms_scored scored;
    MS_TRY(score_single(task, job, item, &scratch, &scored));
    ms_scored_pack(&scored, job->comparison->criterion_count, bytes);
    return MODSEL_OK;
}

static ms_status spill(ms_task *task, size_t item, void *state, const void *bytes, size_t size)
{
    const comparison_job *job = state;
    ms_ranking_row *row = &job->ranking->rows[item];
    MS_SCRATCH(scratch);
    ms_scored scored;
    MS_TRY(ms_scored_unpack(task, bytes, &scratch, &scored));
    MS_TRY(
        ms_ranking_row_make(task, job->comparison, &scored, job->singles[item], job->arena, row));
    return ms_spill_write(&job->ranking->spill, task, bytes, size, &row->packed);
}

static ms_status score_singles(ms_task *task, comparison_job *job)
{
    bool distributed = task->depth == 0 && task->runtime->callbacks.executor.claim;
    if (distributed || job->comparison->candidates->is_long) {
        ms_work work = {job->single_count, score_and_pack, spill, job, "fitting", ROUND_SIZE};
        MS_TRY(ms_work_run(task, &work));
        return ms_spill_flush(&job->ranking->spill, task);
    }
    bool serial = job->single_count < MIN_CANDIDATES_PER_THREAD * (size_t)task->threads;
    const ms_loop loop = {job->single_count, score_and_keep, job, job->arena, "fitting", serial};
    return loop.count < MIN_COUNTED_CANDIDATES ? ms_parallel_for_uneven(task, &loop)
                                               : ms_parallel_for(task, &loop);
}

/* Whether two searches try the same terms under different likelihoods. */
static bool differ_in_likelihood_only(const ms_candidate *a, const ms_candidate *b)
{
    const ms_terms *left = a->search->terms, *right = b->search->terms;
    const ms_varied *varied = a->search->varied, *other = b->search->varied;
    bool same_terms = left->count == right->count &&
                      (varied && other ? varied->group == other->group : varied == other);
    for (size_t t = 0; same_terms && t < left->count; t++)
        same_terms = strcmp(left->items[t].text, right->items[t].text) == 0;
    return same_terms && (a->likelihood->link != b->likelihood->link ||
                          !ms_likelihood_same_noise(a->likelihood, b->likelihood));
}

/* Importance is summed from the members' rows, so it agrees with the weights that are shown. */
static ms_status sum_importance(ms_task *task, comparison_job *job, const ms_search_result *found,
                                const ms_ranking_row *rows)
{
    const ms_inclusion_weights *inclusion = found->inclusion;
    ms_ranking *ranking = job->ranking;
    const ms_criterion *by = ranking->criteria[ranking->by];
    MS_SCRATCH(scratch);
    double *scores;
    size_t *originals;
    MS_ALLOC(task, &scratch, scores, found->count);
    MS_ALLOC(task, &scratch, originals, found->count);
    for (size_t m = 0; m < found->count; m++)
        scores[m] = inclusion->criterion == by
                        ? rows[m].values[ranking->by] / ms_unit_factor(by, task->options)
                        : inclusion->members[m].score;
    MS_TRY(ms_duplicates_find(task, rows, found->count, originals));
    MS_TRY(ms_importance_add(found, task, scores, originals, job->arena, &job->importance));
    ranking->importance = job->importance.terms;
    ranking->importance_by = inclusion->criterion;
    ranking->importance_count = ranking->importance ? inclusion->terms->count : 0;
    return MODSEL_OK;
}

/* Importance comes from the first `subsets` search, and from any that repeats it under another
 * likelihood. */
static ms_status add_importance(ms_task *task, comparison_job *job, const ms_candidate *source,
                                const ms_search_result *found, const ms_ranking_row *rows)
{
    ms_ranking *ranking = job->ranking;
    if (ranking->data->groups && ms_criterion_holds_out(ranking->criteria[ranking->by]))
        return ms_warn(task, job->arena, &ranking->notes, "no_importance",
                       "terms have no importance under --group: it sums weights that take the "
                       "rows of a group as independent");
    if (ranking->data->mix.incomparable)
        return ms_warn(task, job->arena, &ranking->notes, "no_importance",
                       "terms have no importance: it sums weights from likelihoods, and those of "
                       "these candidates cannot be compared");
    if (!ranking->importance) {
        job->first_subsets = source;
        ranking->importance_of_parameters = source->search->varied;
        job->first_basis = rows->basis;
    } else if (!differ_in_likelihood_only(job->first_subsets, source) ||
               found->inclusion->criterion != ranking->importance_by ||
               (ms_criterion_has(ranking->importance_by, MS_MARGINAL_LIKELIHOOD) &&
                rows->basis != job->first_basis)) {
        return ms_warn(task, job->arena, &ranking->notes, "first_importance",
                       "the terms' importance is that within the first `subsets` or `vary` search");
    }
    return sum_importance(task, job, found, rows);
}

/* Warns where a search and a member's own fit disagree on the numerical rank. A search cannot
 * centre columns as freely as a single fit can, and its rounding errors accumulate. */
static ms_status check_numerical_ranks(ms_task *task, const comparison_job *job,
                                       const ms_search_result *found, const ms_ranking_row *rows)
{
    for (size_t m = 0; m < found->count; m++) {
        size_t rank = found->inclusion->members[m].rank;
        if (isfinite(found->inclusion->members[m].score) && fabs(rows[m].df - (double)rank) > 0.5)
            return ms_warn(task, job->arena, &job->ranking->warnings, "collinear",
                           "columns are collinear almost to rounding: the search counted %zu in "
                           "'%s' and its own fit %g, so a better subset may be missing; centre "
                           "them, or rank every subset with keep=all",
                           rank, rows[m].name, rows[m].df);
    }
    return MODSEL_OK;
}

static ms_status add_members(ms_task *task, comparison_job *job, size_t candidate,
                             const ms_scored_search *searched)
{
    const ms_comparison *comparison = job->comparison;
    const ms_search_result *found = &searched->found;
    const ms_candidate *source = comparison->candidates->kept[candidate];
    ms_ranking *ranking = job->ranking;
    for (size_t m = 0; m < found->count; m++) {
        ms_ranking_row *row = &ranking->rows[ranking->row_count++];
        MS_TRY(ms_ranking_row_make(task, comparison, &searched->scored[m], candidate, job->arena,
                                   row));
        row->result = &searched->scored[m].result;
        row->search_size = found->members[m].size;
        row->is_sampled = source->search->is_sampled;
        /* If one more term would leave no residual df, the limit is set by the data. */
        row->at_size_limit = row->search_size >= source->search->size_limit &&
                             row->df + 1 < (double)comparison->request.rows.count;
        for (size_t c = 0; !found->members[m].is_fixed && c < comparison->criterion_count; c++)
            row->scores_search |=
                ms_criterion_repeats_search(comparison->criteria[c],
                                            c == comparison->by && !found->lists_all) &&
                !isnan(row->values[c]);
    }
    if (!job->omitted.subsets && source->search->covers_all_subsets)
        job->omitted.subsets = source->search;
    const ms_ranking_row *rows = ranking->rows + ranking->row_count - found->count;
    if (found->inclusion) {
        MS_TRY(check_numerical_ranks(task, job, found, rows));
        MS_TRY(add_importance(task, job, source, found, rows));
    }
    MS_TRY(ms_ranking_average(task, ranking, source->statement.text, found, rows, job->arena));
    MS_TRY(ms_warnings_merge(task, job->arena, &ranking->warnings, &found->warnings));
    MS_TRY(ms_warnings_merge(task, job->arena, &ranking->notes, &found->notes));
    ms_omitted_add(&job->omitted, found, comparison->criteria[comparison->by]);
    return MODSEL_OK;
}

static int by_name_then_index(const void *left, const void *right)
{
    const ms_ranking_row *a = *(const ms_ranking_row *const *)left;
    const ms_ranking_row *b = *(const ms_ranking_row *const *)right;
    int order = strcmp(a->name, b->name);
    return order ? order : (a > b) - (a < b);
}

/* Searches name their members by terms, so a name may repeat. Such a member becomes `x1 (2)`. */
static ms_status make_names_unique(ms_task *task, ms_ranking *ranking, size_t first_member,
                                   ms_arena *arena)
{
    MS_SCRATCH(scratch);
    ms_ranking_row **sorted;
    MS_ALLOC(task, &scratch, sorted, ranking->row_count);
    for (size_t i = 0; i < ranking->row_count; i++)
        sorted[i] = &ranking->rows[i];
    qsort((void *)sorted, ranking->row_count, sizeof(ms_ranking_row *), by_name_then_index);

    for (size_t i = 1, first = 0; i < ranking->row_count; i++) {
        ms_ranking_row *row = sorted[i];
        if (strcmp(row->name, sorted[first]->name) != 0) {
            first = i;
        } else if (row >= ranking->rows + first_member) {
            ms_model_result *result = ms_arena_copy(arena, row->result, 1, sizeof *result);
            MS_NEED(task, row->result = result);
            result->name = ms_arena_printf(arena, "%s (%zu)", row->name, i - first + 1);
            MS_NEED(task, row->name = result->name);
        }
    }
    return MODSEL_OK;
}

/* Searches run first and one at a time, because each is parallelised internally. */
static ms_status score_all(ms_task *task, comparison_job *job)
{
    const ms_candidate_set *candidates = job->comparison->candidates;
    MS_SCRATCH(scratch);
    size_t *searches;
    size_t search_count = 0;
    MS_ALLOC(task, &scratch, searches, candidates->count);
    MS_ALLOC(task, &scratch, job->singles, candidates->count);
    bool *dropped;
    MS_ALLOC(task, &scratch, dropped, candidates->count);
    if (candidates->is_line_up)
        MS_TRY(
            ms_screen_candidates(task, job->comparison, job->arena, dropped, &job->ranking->notes));
    for (size_t i = 0; i < candidates->count; i++) {
        if (dropped[i])
            continue;
        if (candidates->kept[i] && candidates->kept[i]->search)
            searches[search_count++] = i;
        else
            job->singles[job->single_count++] = i;
    }
    ms_scored_search *searched;
    MS_ALLOC(task, &scratch, searched, search_count);
    size_t row_count = job->single_count;
    for (size_t s = 0; s < search_count; s++) {
        MS_TRY(ms_score_search(task, job->comparison, candidates->kept[searches[s]], job->arena,
                               &searched[s]));
        row_count += searched[s].found.count;
    }
    MS_ALLOC(task, job->arena, job->ranking->rows, row_count);
    MS_TRY(score_singles(task, job));
    job->ranking->row_count = job->single_count;
    for (size_t s = 0; s < search_count; s++)
        MS_TRY(add_members(task, job, searches[s], &searched[s]));
    /* Inside folds the plain names stay, so that --nested counts one model once. */
    if (search_count > 0 && candidates->count > 1 && job->comparison->request.detail)
        MS_TRY(make_names_unique(task, job->ranking, job->single_count, job->arena));
    return MODSEL_OK;
}

/* Fits are repeatable, so fitting again gives the very predictor that was scored. */
static ms_status refit_spilled(const ms_worker *worker, size_t item, void *state)
{
    const comparison_job *job = state;
    ms_task *task = worker->task;
    ms_ranking_row *row = &job->ranking->rows[item];
    const ms_candidate *candidate = job->comparison->candidates->kept[row->candidate];
    size_t top = job->comparison->request.detail ? REFITTED_ROWS : 0;
    bool wanted = item < top || row == job->ranking->selected ||
                  (row->in_set && task->options->final == MS_FINAL_AVERAGE) ||
                  (candidate && candidate->learner && candidate->learner->has_path);
    if (row->result || !wanted)
        return MODSEL_OK;

    const ms_model_result *packed;
    MS_TRY(ms_ranking_result(task, job->ranking, row, worker->arena, &packed));
    MS_TRY(ms_candidate_at(job->comparison->candidates, task, row->candidate, worker->arena,
                           &candidate));
    ms_model_result *result = ms_arena_copy(worker->arena, packed, 1, sizeof *result);
    MS_NEED(task, result);
    row->result = result;
    result->learner = candidate->learner;
    if (!ms_fit_usable(&result->fit))
        return MODSEL_OK;
    ms_request request = ms_comparison_request(job->comparison);
    MS_TRY(ms_request_under(task, candidate->likelihood, worker->arena, &request));
    ms_model_result again = {.text = candidate->statement.text,
                             .learner = candidate->learner,
                             .fit = ms_fit_blank(request.rows.count)};
    MS_TRY(ms_learner_fit(again.learner, task, &request, worker->arena, &again.fit));
    MS_TRY(ms_result_simplify(task, &request, NULL, worker->arena, &again));
    const ms_fit fit = again.fit;
    result->learner = again.learner;
    result->fit.likelihood = fit.likelihood;
    result->fit.predictor = fit.predictor;
    result->fit.tuning = fit.tuning;
    result->fit.state = fit.state;
    return MODSEL_OK;
}

/* Stability selection is asked for by name, so its importance replaces that of a search. */
static ms_status add_stability(ms_task *task, const comparison_job *job)
{
    const ms_candidate_set *candidates = job->comparison->candidates;
    ms_ranking *ranking = job->ranking;
    for (size_t i = 0; i < candidates->count; i++) {
        const ms_candidate *own = candidates->kept[i];
        if (!own || !own->learner || own->learner->stability == 0)
            continue;
        if (ranking->importance)
            MS_TRY(ms_warn(task, job->arena, &ranking->notes, "first_importance",
                           "the terms' importance is that of the first model with `stability`"));
        if (ranking->half_samples == 0)
            MS_TRY(ms_ranking_stability(task, ranking, own->learner, own->likelihood, job->arena));
    }
    return MODSEL_OK;
}

ms_status ms_comparison_run(const ms_comparison *comparison, ms_task *task, ms_arena *arena,
                            ms_ranking *ranking)
{
    *ranking = (ms_ranking){
        .data = comparison->request.data,
        .parts =
            comparison->parts ? *comparison->parts : (ms_parts){.train = comparison->request.rows},
        .request = comparison->request,
        .options = task->options,
        .metric = comparison->metric,
        .criterion_count = comparison->criterion_count,
        .criteria = comparison->criteria,
        .by = comparison->by,
    };
    ms_comparison prepared = *comparison;
    MS_TRY(ms_comparison_prepare(&prepared, task));
    comparison_job job = {.comparison = &prepared,
                          .ranking = ranking,
                          .arena = arena,
                          .omitted = {.log_weight = -INFINITY}};
    MS_TRY(score_all(task, &job));
    if (comparison->request.detail && task->depth == 0)
        MS_TRY(add_stability(task, &job));
    MS_TRY(ms_ranking_sort(task, ranking, arena));
    if (comparison->request.detail)
        MS_TRY(ms_ranking_weigh(task, ranking, &job.omitted, arena));
    ranking->is_line_up = comparison->candidates->is_line_up;
    if (ranking->is_line_up)
        MS_TRY(ms_ranking_prefer_readable(task, comparison->candidates, arena, ranking));
    if (!ranking->spill.file)
        return MODSEL_OK;
    return ms_parallel_for(task,
                           &(ms_loop){ranking->row_count, refit_spilled, &job, arena, NULL, false});
}
