#include "search/linear/unlisted.h"

#include "base/parallel.h"
#include "numeric/integrate/density.h"

#include <math.h>

/* These keep the average a small part of a search's cost. */
static const double MAX_ROTATION_WORK = 0.3 * MS_WORK_PER_SECOND;
static const double MAX_FIT_WORK = 2 * MS_WORK_PER_SECOND;

enum {
    MIN_SAMPLE = 16,        /* whatever the cost */
    MAX_SAMPLE = 4096,      /* its error is 1/64 of the spread of the subsets' estimates */
    SOLVE_OVERHEAD = 1000,  /* the nominal work of setting up a subset's factor */
    SUBSETS_PER_ROUND = 512 /* bounds the memory of their estimates */
};

/* Whether the search's factor gives the estimates and errors that a subset's own fit would. Without
 * an intercept, the coding of a factor depends on the other terms. */
static bool uses_factor(const ms_subset_problem *problem)
{
    return problem->least_squares && !ms_data_is_clustered(problem->request->data) &&
           (problem->intercept || problem->working.basis.factor_count == 0);
}

size_t ms_unlisted_limit(const ms_subset_problem *problem, double count)
{
    const ms_term_search *search = problem->search;
    const double terms = fmax((double)problem->term_count, 1);
    const double columns =
        1 + fmin(terms / 2, (double)search->max_terms) * (double)problem->full.columns / terms;
    ms_subset_problem plain = *problem;
    ms_subset_problem_use_bic(&plain);
    const double affordable =
        uses_factor(problem)
            ? MAX_ROTATION_WORK /
                  (SOLVE_OVERHEAD + 2 * (double)problem->full.rows * columns * columns)
            : MAX_FIT_WORK / ms_subset_work(&plain, columns);
    if (count <= fmin(affordable, MS_MAX_MEMBERS))
        return (size_t)count;
    return (size_t)fmin(fmax(affordable, MIN_SAMPLE), MAX_SAMPLE) + search->keep +
           search->max_terms + 1;
}

typedef struct estimates {
    bool exist;
    size_t count;
    const ms_parameter *parameters;
} estimates;

/* Writes the rows of [R^-1, R^-1 Q'y], whose last column is the coefficients. */
static void invert(const ms_givens_qr *qr, double *inverse)
{
    const size_t count = qr->columns, width = count + 1;
    for (size_t i = count; i-- > 0;) {
        const double *r = qr->values + i * qr->stride;
        double *row = inverse + i * width;
        row[i] = 1;
        row[count] = r[count];
        for (size_t k = i + 1; k < count; k++)
            for (size_t j = k; j < width; j++)
                row[j] -= r[k] * inverse[k * width + j];
        for (size_t j = i; j < width; j++)
            row[j] /= r[i];
    }
}

/* Leaves `found` alone if the subset is rank deficient, or if centring reaches outside it. */
static ms_status solve(const ms_subset_problem *problem, ms_task *task, ms_term_list subset,
                       ms_arena *arena, estimates *found)
{
    MS_SCRATCH(scratch);
    ms_column_run *runs;
    ms_givens_qr qr;
    MS_LIST(size_t) columns = {0};
    if (problem->intercept)
        MS_PUSH(task, &scratch, &columns, 0);
    for (size_t i = 0; i < subset.count; i++)
        for (size_t c = 0; c < problem->runs[subset.items[i]].count; c++)
            MS_PUSH(task, &scratch, &columns, problem->runs[subset.items[i]].first + c);
    const size_t count = columns.count, width = count + 1;
    MS_ALLOC(task, &scratch, runs, subset.count + 1);
    MS_TRY(ms_givens_new(task, problem->full.rows, count, &scratch, &qr));
    ms_subset_select(problem, subset, runs, &qr);
    ms_givens_reduce(&qr, count);
    if (ms_givens_rank(&qr, count) < count)
        return MODSEL_OK;
    double *working, *raw;
    MS_ALLOC(task, &scratch, working, count * width);
    MS_ALLOC(task, &scratch, raw, count * width);
    invert(&qr, working);
    for (size_t i = 0; i < count; i++) {
        const ms_raw_expansion *expansion = &problem->working.expansions[columns.items[i]];
        for (size_t e = 0; e < expansion->count; e++) {
            size_t k = i;
            while (k > 0 && columns.items[k] > expansion->items[e].column)
                k--;
            if (columns.items[k] != expansion->items[e].column)
                return MODSEL_OK;
            const double weight = (double)expansion->items[e].weight;
            for (size_t j = i; j < width; j++)
                raw[k * width + j] += weight * working[i * width + j];
        }
    }
    ms_fit fit = ms_fit_blank(problem->row_count);
    ms_fit_set_likelihood(&fit, &problem->target, ms_givens_rss(&qr, count), (double)count);
    const double variance = ms_fit_residual_variance(&fit, problem->request->data);
    ms_parameter *parameters;
    MS_ALLOC(task, arena, parameters, count);
    for (size_t i = 0; i < count; i++) {
        const double *row = raw + i * width;
        parameters[i] = (ms_parameter){problem->working.basis.columns[columns.items[i]].name,
                                       row[count], sqrt(variance * ms_dot(count, row, row)), NAN};
    }
    *found = (estimates){true, count, parameters};
    return MODSEL_OK;
}

static ms_status refit(const ms_subset_problem *problem, ms_task *task, ms_term_list subset,
                       ms_arena *arena, estimates *found)
{
    MS_SCRATCH(scratch);
    const ms_request request = {problem->request->data, problem->request->rows, .detail = true,
                                .stream = problem->request->stream};
    const ms_learner *learner;
    ms_fit fit = ms_fit_blank(request.rows.count);
    MS_TRY(ms_term_search_learner(problem->search, task, subset, &scratch, &learner));
    MS_TRY(ms_learner_fit(learner, task, &request, &scratch, &fit));
    if (!ms_fit_usable(&fit))
        return MODSEL_OK;
    ms_parameter *parameters;
    MS_ALLOC(task, arena, parameters, fit.parameter_count);
    for (size_t j = 0; j < fit.parameter_count; j++) {
        parameters[j] = fit.parameters[j];
        MS_NEED(task, parameters[j].name = ms_arena_printf(arena, "%s", parameters[j].name));
    }
    *found = (estimates){true, fit.parameter_count, parameters};
    return MODSEL_OK;
}

typedef struct round_job {
    const ms_subset_problem *problem;
    const ms_sampled_subset *subsets;
    estimates found[SUBSETS_PER_ROUND];
} round_job;

static ms_status estimate(const ms_worker *worker, size_t item, void *state)
{
    round_job *job = state;
    const ms_term_list subset = job->subsets[item].terms;
    estimates *found = &job->found[item];
    if (uses_factor(job->problem))
        MS_TRY(solve(job->problem, worker->task, subset, worker->arena, found));
    return found->exist ? MODSEL_OK
                        : refit(job->problem, worker->task, subset, worker->arena, found);
}

/* Removes the members and the negligible subsets, and scales the rest to the total `share`. */
static void keep_unlisted(ms_subset_sample *sample, const ms_subset *members, size_t member_count,
                          double share)
{
    size_t count = 0;
    double log_total = -INFINITY;
    for (size_t i = 0, m = 0; i < sample->count; i++) {
        const ms_sampled_subset own = sample->items[i];
        while (m < member_count && ms_term_list_compare(members[m].terms, own.terms) < 0)
            m++;
        if (m < member_count && ms_term_list_compare(members[m].terms, own.terms) == 0)
            continue;
        sample->items[count++] = own;
        log_total = ms_log_add(log_total, own.log_weight);
    }
    sample->count = 0;
    for (size_t i = 0; i < count; i++) {
        sample->items[i].log_weight += log(share) - log_total;
        if (sample->items[i].log_weight > log(MS_NEGLIGIBLE_WEIGHT))
            sample->items[sample->count++] = sample->items[i];
    }
}

static ms_status add_sample(ms_task *task, const ms_subset_problem *problem,
                            const ms_subset_sample *sample, ms_arena *arena,
                            ms_coefficient_sums *sums)
{
    for (size_t first = 0; first < sample->count; first += SUBSETS_PER_ROUND) {
        MS_SCRATCH(scratch);
        round_job job = {.problem = problem, .subsets = sample->items + first};
        const size_t count = ms_min_size(SUBSETS_PER_ROUND, sample->count - first);
        MS_TRY(ms_parallel_for(task, &(ms_loop){count, estimate, &job, .arena = &scratch}));
        for (size_t i = 0; i < count; i++)
            if (job.found[i].exist)
                MS_TRY(ms_coefficient_sums_add(task, sums, exp(job.subsets[i].log_weight),
                                               job.found[i].count, job.found[i].parameters, arena));
    }
    return MODSEL_OK;
}

ms_status ms_unlisted_average(ms_task *task, ms_subset_weights *weights,
                              const ms_inclusion_weights *summary, const ms_subset *members,
                              bool is_chain, ms_arena *arena, ms_search_result *result)
{
    const ms_subset_problem *problem = weights->problem;
    double log_total = summary->log_remainder, *shares;
    for (size_t m = 0; m < result->count; m++)
        if (isfinite(summary->members[m].log_weight))
            log_total = ms_log_add(log_total, summary->members[m].log_weight);
    if (!isfinite(log_total))
        return MODSEL_OK;
    ms_averaging *averaging;
    MS_ALLOC(task, arena, averaging, 1);
    MS_ALLOC(task, arena, shares, result->count);
    for (size_t m = 0; m < result->count; m++)
        shares[m] = exp(summary->members[m].log_weight - log_total);
    *averaging = (ms_averaging){.criterion = weights->criterion, .weights = shares};
    result->averaging = averaging;
    for (size_t j = 0; j < problem->working.basis.count; j++)
        MS_TRY(ms_coefficient_sums_reserve(task, &averaging->sums,
                                           problem->working.basis.columns[j].name, arena));
    ms_subset_sample *sample = &weights->sample;
    const double share = exp(summary->log_remainder - log_total);
    if (is_chain || sample->log_threshold - log_total > log(MS_NEGLIGIBLE_WEIGHT))
        averaging->sampled_share = share;
    ms_subset_sample_finish(sample);
    keep_unlisted(sample, members, result->count, share);
    averaging->sample_size = sample->count;
    return add_sample(task, problem, sample, arena, &averaging->sums);
}
