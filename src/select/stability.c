#include "select/stability.h"

#include "base/parallel.h"
#include "base/random.h"
#include "resample/groups.h"

#include <stdatomic.h>

typedef struct stability_job {
    const ms_learner *learner;
    ms_request request;
    ms_groups groups;      /* without --group, each row is one */
    size_t class_count;    /* 1 unless the halves are stratified */
    atomic_size_t *counts; /* by term */
    const char **failures; /* by half-sample */
} stability_job;

static size_t class_of(const stability_job *job, size_t place)
{
    const double y = job->request.data->y[ms_rows_at(job->request.rows, place)];
    return job->class_count > 2 ? (size_t)y : job->class_count == 2 && y > 0.5;
}

/* Takes every other row or group of each class, in a random order. Successive samples are the two
 * halves of one split, which lowers the variance (Shah & Samworth 2013). */
static ms_status draw_half(ms_task *task, const stability_job *job, size_t sample, ms_arena *arena,
                           ms_rows *half)
{
    const ms_rows rows = job->request.rows;
    const ms_groups *groups = job->request.data->groups ? &job->groups : NULL;
    const size_t units = groups ? groups->count : rows.count;
    uint32_t *order, *index;
    bool *taken;
    MS_ALLOC(task, arena, order, units);
    MS_ALLOC(task, arena, index, rows.count);
    MS_ALLOC(task, arena, taken, rows.count);
    for (uint32_t u = 0; u < units; u++)
        order[u] = u;
    ms_random random = ms_random_stream((uint64_t)task->options->seed, "stability", sample / 2);
    ms_random_shuffle(&random, order, units);
    for (size_t k = 0, turn = sample; k < job->class_count; k++)
        for (const uint32_t *unit = order; unit < order + units; unit++) {
            if (!groups && class_of(job, *unit) == k)
                taken[*unit] = turn++ % 2;
            if (groups && turn++ % 2)
                for (size_t i = groups->starts[*unit]; i < groups->starts[*unit + 1]; i++)
                    taken[groups->places[i]] = true;
        }
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++)
        if (taken[i])
            index[count++] = (uint32_t)ms_rows_at(rows, i);
    *half = ms_rows_from_index(index, count);
    return MODSEL_OK;
}

static void count_terms(const stability_job *job, const ms_predictor *predictor)
{
    size_t counted = SIZE_MAX; /* a term's columns are adjacent */
    for (size_t j = 0; j < predictor->basis.count; j++) {
        const size_t term = predictor->basis.columns[j].term;
        if (term != SIZE_MAX && term != counted && ms_predictor_uses(predictor, j))
            job->counts[counted = term]++;
    }
}

static ms_status fit_half(const ms_worker *worker, size_t sample, void *state)
{
    const stability_job *job = state;
    ms_task *task = worker->task;
    MS_SCRATCH(scratch);
    ms_request request = {.data = job->request.data, .stream = sample + 1};
    MS_TRY(draw_half(task, job, sample, &scratch, &request.rows));
    ms_fit fit = ms_fit_blank(request.rows.count);
    ms_status status = MODSEL_OK;
    if (job->learner->needs_split)
        status = ms_split_make(task, request.data, request.rows, &scratch, &request.split);
    if (status == MODSEL_OK)
        MS_TRY(ms_learner_fit(job->learner, task, &request, &scratch, &fit));
    else if (status != MODSEL_ERROR_DATA)
        return status;
    if (status == MODSEL_OK && ms_fit_usable(&fit))
        count_terms(job, fit.predictor);
    else
        MS_NEED(task, job->failures[sample] = ms_arena_printf(
                          worker->arena, "%s", status == MODSEL_OK ? fit.message : task->message));
    return MODSEL_OK;
}

ms_status ms_ranking_stability(ms_task *task, ms_ranking *ranking, const ms_learner *learner,
                               const ms_likelihood *likelihood, ms_arena *arena)
{
    MS_SCRATCH(scratch);
    const ms_terms *terms = learner->terms;
    stability_job job = {learner, ranking->request, .class_count = 1};
    MS_TRY(ms_request_under(task, likelihood, &scratch, &job.request));
    const ms_data *data = job.request.data;
    if (data->groups)
        MS_TRY(ms_groups_find(task, data->groups, job.request.rows, &scratch, &job.groups));
    else if (ms_stratifies(task->options, likelihood->family))
        job.class_count = ms_data_class_count(data) > 2 ? ms_data_class_count(data) : 2;
    MS_ALLOC(task, &scratch, job.counts, terms->count);
    MS_ALLOC(task, &scratch, job.failures, learner->stability);
    MS_TRY(ms_parallel_for(
        task, &(ms_loop){learner->stability, fit_half, &job, &scratch, "half-samples", false}));

    const char *failure = NULL;
    size_t fitted = 0;
    for (size_t s = 0; s < learner->stability; s++) {
        fitted += !job.failures[s];
        failure = failure ? failure : job.failures[s];
    }
    if (failure)
        MS_TRY(ms_warn(task, arena, &ranking->warnings, "stability_failed",
                       "stability: %zu of the %zu half-samples could not be fitted, and are not "
                       "counted: %s",
                       learner->stability - fitted, learner->stability, failure));
    if (fitted == 0)
        return MODSEL_OK;
    ms_importance *shares;
    MS_ALLOC(task, arena, shares, terms->count);
    for (size_t t = 0; t < terms->count; t++)
        shares[t] = (ms_importance){ms_importance_name(&terms->items[t]),
                                    (double)job.counts[t] / (double)fitted};
    ranking->importance = shares;
    ranking->importance_count = terms->count;
    ranking->importance_by = NULL;
    ranking->importance_of_parameters = false;
    ranking->half_samples = fitted;
    return MODSEL_OK;
}
