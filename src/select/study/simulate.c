/* The repeats of a study. */
#include "select/study/tally.h"

#include "base/parallel.h"

#include <math.h>
#include <string.h>

/* A hat matrix is taken HAT_ROWS rows at a time; past MOST_HAT_COLUMNS it costs more than the rest
 * of the study. */
enum { BATCHES = 20, HAT_ROWS = 200, MOST_HAT_COLUMNS = 2000 };

typedef struct simulation {
    const ms_world *world;
    const ms_contest *contest;
    size_t rows;
    size_t repeats;
    size_t batches;
    ms_estimate noise;
    ms_tally *tallies;     /* one for each candidate */
    size_t *picks;         /* [criterion * repeats + repeat]: a candidate, or SIZE_MAX */
    double *picked_errors; /* likewise */
    atomic_size_t finished;
} simulation;

/* One batch's place of work. */
typedef struct bench {
    simulation *job;
    ms_task *task;
    ms_arena *arena; /* outlives the batch */
    size_t batch;
    size_t repeat;
    ms_sample sample;
    ms_request request;
    double *at_points;
    double *at_rows;
    ms_matrix hat;
} bench;

/* Predicts the test points. `*error` is NaN where a prediction is not finite. */
static ms_status test(bench *at, const ms_fit *fit, double *error)
{
    const ms_world *world = at->job->world;
    size_t points = world->data->count;
    MS_TRY(
        ms_predict(at->task, fit->predictor, &at->sample.data, ms_rows_all(points), at->at_points));
    double sum = 0;
    double count = 0;
    for (size_t t = 0; t < points; t++) {
        double miss = at->at_points[t] - world->truth[t];
        sum += at->sample.held_out[t] * ms_data_weight(world->data, t) * miss * miss;
        count += at->sample.held_out[t];
    }
    *error = isfinite(sum) ? sum / fmax(count, 1) + at->job->noise.value : NAN;
    return MODSEL_OK;
}

/* Adds the mean of |h|^2 over these rows, as weights scale it, and for training rows tr H. */
static ms_status measure_hat(bench *at, const ms_entry *entry, ms_rows rows, bool *linear,
                             double *mean_square, double *trace)
{
    const ms_learner *learner = entry->learner;
    const ms_data *data = &at->sample.data;
    for (size_t first = 0; first < rows.count && *linear; first += HAT_ROWS) {
        ms_rows block = ms_rows_slice(
            rows, first, rows.count - first < HAT_ROWS ? rows.count - first : HAT_ROWS);
        ms_matrix hat = ms_matrix_part(at->hat, 0, block.count, 0, at->hat.columns);
        MS_TRY(learner->ops->hat(learner, at->task, &at->request, &entry->fit, block, hat, linear));
        for (size_t j = 0; j < hat.columns; j++) {
            const double *column = ms_matrix_column(hat, j);
            double squares = 0;
            for (size_t i = 0; i < block.count; i++)
                squares += column[i] * column[i] * ms_data_weight(data, ms_rows_at(block, i));
            *mean_square +=
                squares / ms_data_weight(data, ms_rows_at(at->sample.rows, j)) / (double)rows.count;
        }
        for (size_t i = 0; trace && i < block.count; i++)
            *trace += ms_matrix_column(hat, first + i)[i];
    }
    return MODSEL_OK;
}

/* Luan, Lee & Zhu (2021). Each repeat takes another block of the test points. */
static ms_status measure_smoother(bench *at, const ms_entry *entry, ms_tally *tally)
{
    const ms_world *world = at->job->world;
    bool fixed = world->design == MS_DESIGN_FIXED;
    bool linear = at->hat.values && entry->learner->ops->hat && !entry->fit.picked_on_data &&
                  entry->learner->left.kind == MS_TRANSFORM_PLAIN && (!fixed || at->repeat == 0);
    double trace = 0;
    double inside = 0;
    double outside = 0;
    MS_TRY(measure_hat(at, entry, at->sample.rows, &linear, &inside, &trace));
    if (world->design == MS_DESIGN_RANDOM) {
        size_t first = at->repeat % (world->data->count / HAT_ROWS) * HAT_ROWS;
        MS_TRY(measure_hat(at, entry, (ms_rows){NULL, first, HAT_ROWS}, &linear, &outside, NULL));
    }
    if (linear) {
        tally->traces[at->repeat] = trace;
        tally->predictive_dfs[at->repeat] =
            trace + (fixed ? 0 : (double)at->job->rows / 2 * (outside - inside));
    }
    return MODSEL_OK;
}

static ms_status measure_training(bench *at, const ms_fit *fit, ms_tally *tally,
                                  ms_point_sums *sums)
{
    const ms_world *world = at->job->world;
    const ms_sample *sample = &at->sample;
    if (world->design == MS_DESIGN_RANDOM)
        MS_TRY(ms_predict(at->task, fit->predictor, &sample->data, sample->rows, at->at_rows));
    double squares = 0;
    double covariance = 0;
    for (size_t i = 0; i < sample->rows.count; i++) {
        size_t row = ms_rows_at(sample->rows, i);
        double fitted = world->design == MS_DESIGN_RANDOM ? at->at_rows[i] : at->at_points[row];
        double y = sample->data.y[row];
        double weight = ms_data_weight(&sample->data, row);
        double variance = ms_world_variance(world, sample->means[i]);
        double noise = variance > 0 ? weight * (y - sample->means[i]) / variance : 0;
        squares += weight * (y - fitted) * (y - fitted);
        covariance += (fitted - sample->means[i]) * noise;
        if (world->design == MS_DESIGN_FIXED)
            sums[row].noise += noise;
    }
    tally->train_errors[at->repeat] = squares / (double)sample->rows.count;
    tally->covariances[at->repeat] = world->dispersion > 0 ? covariance : NAN;
    return MODSEL_OK;
}

static ms_status record(bench *at, const ms_entry *entry, ms_tally *tally)
{
    const ms_world *world = at->job->world;
    size_t points = world->data->count;
    double *error = &tally->test_errors[at->repeat];
    const char *failure = ms_fit_usable(&entry->fit) ? NULL : entry->fit.message;
    ms_status status = failure ? MODSEL_OK : test(at, &entry->fit, error);
    if (status == MODSEL_ERROR_MODEL)
        failure = at->task->message;
    else if (status != MODSEL_OK)
        return status;
    if (isnan(*error)) {
        failure = failure ? failure : "a prediction at a test point is not finite";
        const char **message = &tally->messages[at->batch];
        MS_NEED(at->task,
                *message || (*message = ms_arena_string(at->arena, failure, strlen(failure))));
        return MODSEL_OK;
    }
    ms_point_sums *sums = tally->sums[at->batch];
    for (size_t t = 0; t < points; t++) {
        double counts = at->sample.held_out[t];
        double miss = counts * (at->at_points[t] - world->truth[t]);
        sums[t].count += counts;
        sums[t].miss += miss;
        sums[t].squared_miss += miss * miss;
    }
    MS_TRY(measure_training(at, &entry->fit, tally, sums));
    return measure_smoother(at, entry, tally);
}

static ms_status record_ranking(bench *at, const ms_ranking *ranking, ms_arena *scratch)
{
    simulation *job = at->job;
    const ms_row **best; /* of each candidate: a search is its best member */
    MS_ALLOC(at->task, scratch, best, job->contest->field->count);
    for (const ms_row *row = ranking->rows; row < ranking->rows + ranking->row_count; row++) {
        if (best[row->candidate])
            continue;
        best[row->candidate] = row;
        MS_TRY(record(at, row->entry, &job->tallies[row->candidate]));
    }
    for (size_t c = 0; c < ranking->criterion_count; c++) {
        const ms_row *winner = c == ranking->by ? ranking->selected : ranking->winners[c];
        size_t place = c * job->repeats + at->repeat;
        job->picks[place] = winner ? winner->candidate : SIZE_MAX;
        job->picked_errors[place] =
            winner ? job->tallies[winner->candidate].test_errors[at->repeat] : NAN;
        if (winner && winner != best[winner->candidate])
            MS_TRY(test(at, &winner->entry->fit, &job->picked_errors[place]));
    }
    return MODSEL_OK;
}

static ms_status run_repeat(bench *at)
{
    ms_contest contest = *at->job->contest;
    MS_SCRATCH(scratch);
    MS_TRY(ms_sample_draw(&at->sample, at->task, at->job->world, at->repeat));
    at->request =
        (ms_request){.data = &at->sample.data, .rows = at->sample.rows, .stream = at->repeat};
    if (contest.field->needs_split || ms_contest_needs(&contest, MS_NEEDS_SPLIT)) {
        ms_status status = ms_split_make(at->task, at->request.data, at->request.rows, &scratch,
                                         &at->request.split);
        /* One draw with too rare a class has no folds; it must not end the study. */
        if (status == MODSEL_ERROR_DATA && at->repeat > 0)
            at->request.split = NULL;
        else
            MS_TRY(status);
    }
    contest.request = at->request;
    ms_ranking ranking;
    MS_TRY(ms_contest_run(&contest, at->task, &scratch, &ranking));
    return record_ranking(at, &ranking, &scratch);
}

static ms_status run_batch(const ms_worker *worker, size_t batch, void *state)
{
    simulation *job = state;
    const ms_world *world = job->world;
    ms_task *task = worker->task;
    MS_SCRATCH(scratch);
    bench at = {.job = job, .task = task, .arena = worker->arena, .batch = batch};
    MS_TRY(ms_sample_new(task, world, job->rows, &scratch, &at.sample));
    MS_ALLOC(task, &scratch, at.at_points, world->data->count);
    MS_ALLOC(task, &scratch, at.at_rows, job->rows);
    if (world->design != MS_DESIGN_BOOTSTRAP && job->rows <= MOST_HAT_COLUMNS)
        MS_TRY(ms_matrix_new(task, &scratch, HAT_ROWS, job->rows, &at.hat));
    for (size_t m = 0; m < job->contest->field->count; m++)
        MS_ALLOC(task, worker->arena, job->tallies[m].sums[batch], world->data->count);
    size_t end = ms_batch_start(batch + 1, job->batches, job->repeats);
    for (at.repeat = ms_batch_start(batch, job->batches, job->repeats); at.repeat < end;
         at.repeat++) {
        MS_TRY(run_repeat(&at));
        task->runtime->done = (double)++job->finished / (double)job->repeats;
    }
    return MODSEL_OK;
}

static ms_status mean_noise(ms_task *task, const ms_world *world, ms_estimate *noise)
{
    MS_SCRATCH(scratch);
    double *variances;
    MS_ALLOC(task, &scratch, variances, world->data->count);
    for (size_t t = 0; t < world->data->count; t++)
        variances[t] = ms_world_variance(world, world->truth[t]);
    *noise = ms_mean_of(world->data->count, variances);
    bool constant = world->data->family->has_dispersion && !world->log_normal;
    if (constant)
        noise->value = world->dispersion;
    if (constant || world->design != MS_DESIGN_RANDOM)
        noise->se = 0;
    return MODSEL_OK;
}

static ms_status conclude(ms_task *task, const simulation *job, ms_arena *arena,
                          ms_study_size *size)
{
    size_t model_count = job->contest->field->count;
    size_t criterion_count = job->contest->criterion_count;
    ms_studied_model *models;
    ms_studied_criterion *criteria;
    double *picked;
    MS_ALLOC(task, arena, models, model_count);
    MS_ALLOC(task, arena, criteria, criterion_count);
    MS_ALLOC(task, arena, picked, model_count * criterion_count);
    for (size_t c = 0; c < criterion_count; c++) {
        ms_summarise_present(job->repeats, job->picked_errors + c * job->repeats,
                             &criteria[c].test_error, &criteria[c].median_test_error);
        const size_t *picks = job->picks + c * job->repeats;
        for (size_t r = 0; r < job->repeats; r++) {
            criteria[c].choices += picks[r] != SIZE_MAX;
            if (picks[r] != SIZE_MAX)
                picked[picks[r] * criterion_count + c]++;
        }
        for (size_t m = 0; m < model_count; m++)
            picked[m * criterion_count + c] /= criteria[c].choices ? (double)job->repeats : NAN;
    }
    for (size_t m = 0; m < model_count; m++) {
        MS_TRY(ms_tally_conclude(task, &job->tallies[m], job->world, job->noise, &models[m]));
        if (models[m].message)
            MS_NEED(task, models[m].message = ms_arena_printf(arena, "%s", models[m].message));
        models[m].picked = picked + m * criterion_count;
    }
    *size = (ms_study_size){job->rows, models, criteria};
    return MODSEL_OK;
}

ms_status ms_study_simulate(ms_task *task, const ms_world *world, const ms_contest *contest,
                            size_t rows, size_t repeats, ms_arena *arena, ms_study_size *size)
{
    simulation job = {.world = world,
                      .contest = contest,
                      .rows = rows,
                      .repeats = repeats,
                      .batches = repeats < BATCHES ? repeats : BATCHES};
    MS_SCRATCH(scratch);
    MS_TRY(mean_noise(task, world, &job.noise));
    MS_ALLOC(task, &scratch, job.picks, contest->criterion_count * repeats);
    MS_ALLOC(task, &scratch, job.picked_errors, contest->criterion_count * repeats);
    MS_ALLOC(task, &scratch, job.tallies, contest->field->count);
    for (size_t m = 0; m < contest->field->count; m++)
        MS_TRY(ms_tally_new(task, repeats, job.batches, &scratch, &job.tallies[m]));
    MS_TRY(ms_task_progress(task, "simulating", 0));
    MS_TRY(ms_parallel_for(task, &(ms_loop){job.batches, run_batch, &job, &scratch, NULL, false}));
    return conclude(task, &job, arena, size);
}
