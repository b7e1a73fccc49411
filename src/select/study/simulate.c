/* Runs the Monte Carlo repeats of a simulation study, in parallel batches. */
#include "select/study/accumulator.h"

#include "base/parallel.h"

#include <math.h>
#include <string.h>

/* The batches are the units of the jackknife. A hat matrix is formed HAT_ROWS rows at a time, and
 * is skipped beyond MAX_HAT_COLUMNS, where it would dominate the cost. */
enum { BATCHES = 20, HAT_ROWS = 200, MAX_HAT_COLUMNS = 2000 };

typedef struct simulation {
    const ms_generator *generator;
    const ms_comparison *comparison;
    size_t rows;
    size_t repeats;
    size_t batches;
    ms_estimate noise;
    ms_accumulator *accumulators; /* one for each candidate */
    size_t *selections;           /* [criterion * repeats + repeat]: a candidate, or SIZE_MAX */
    double *selection_errors;     /* likewise */
    atomic_size_t finished;
} simulation;

typedef struct workspace {
    simulation *job;
    ms_task *task;
    ms_arena *arena; /* outlives the batch */
    size_t batch;
    size_t repeat;
    ms_replicate sample;
    ms_request request;
    double *test_predictions;
    double *fitted_values;
    ms_matrix hat;
} workspace;

/* Predicts the test points. `*error` is NaN where a prediction is not finite. */
static ms_status find_test_error(workspace *work, const ms_fit *fit, double *error)
{
    const ms_generator *generator = work->job->generator;
    size_t points = generator->data->count;
    MS_TRY(ms_predict(work->task, fit->predictor, &work->sample.data, ms_rows_all(points),
                      work->test_predictions));
    double sum = 0;
    double count = 0;
    for (size_t t = 0; t < points; t++) {
        double deviation = work->test_predictions[t] - generator->truth[t];
        sum += work->sample.held_out[t] * ms_weight(generator->data->weights, t) * deviation *
               deviation;
        count += work->sample.held_out[t];
    }
    *error = isfinite(sum) ? sum / fmax(count, 1) + work->job->noise.value : NAN;
    return MODSEL_OK;
}

/* Adds the weighted mean squared norm of these rows of the hat matrix, and optionally its trace. */
static ms_status measure_hat(workspace *work, const ms_model_result *result, ms_rows rows,
                             bool *linear, double *mean_square, double *trace)
{
    const ms_learner *learner = result->learner;
    const ms_data *data = &work->sample.data;
    for (size_t first = 0; first < rows.count && *linear; first += HAT_ROWS) {
        ms_rows block = ms_rows_slice(
            rows, first, rows.count - first < HAT_ROWS ? rows.count - first : HAT_ROWS);
        ms_matrix hat = ms_matrix_part(work->hat, 0, block.count, 0, work->hat.columns);
        MS_TRY(learner->ops->hat(learner, work->task, &work->request, &result->fit, block, hat,
                                 linear));
        for (size_t j = 0; j < hat.columns; j++) {
            const double *column = ms_matrix_column(hat, j);
            double squares = 0;
            for (size_t i = 0; i < block.count; i++)
                squares += column[i] * column[i] * ms_weight(data->weights, ms_rows_at(block, i));
            *mean_square += squares / ms_weight(data->weights, ms_rows_at(work->sample.rows, j)) /
                            (double)rows.count;
        }
        for (size_t i = 0; trace && i < block.count; i++)
            *trace += ms_matrix_column(hat, first + i)[i];
    }
    return MODSEL_OK;
}

/* The predictive df is that of Luan, Lee & Zhu (2021). Each repeat uses other test points. */
static ms_status measure_smoother(workspace *work, const ms_model_result *result,
                                  ms_accumulator *acc)
{
    const ms_generator *generator = work->job->generator;
    bool fixed = generator->design == MS_DESIGN_FIXED;
    bool linear = work->hat.values && result->learner->ops->hat && !result->fit.picked_on_data &&
                  result->learner->transform.kind == MS_TRANSFORM_PLAIN &&
                  (!fixed || work->repeat == 0);
    double trace = 0;
    double in_sample = 0;
    double out_of_sample = 0;
    MS_TRY(measure_hat(work, result, work->sample.rows, &linear, &in_sample, &trace));
    if (generator->design == MS_DESIGN_RANDOM) {
        size_t first = work->repeat % (generator->data->count / HAT_ROWS) * HAT_ROWS;
        MS_TRY(measure_hat(work, result, (ms_rows){NULL, first, HAT_ROWS}, &linear, &out_of_sample,
                           NULL));
    }
    if (linear) {
        acc->traces[work->repeat] = trace;
        acc->predictive_dfs[work->repeat] =
            trace + (fixed ? 0 : (double)work->job->rows / 2 * (out_of_sample - in_sample));
    }
    return MODSEL_OK;
}

/* Records the training error, and the covariance of fitted values and noise that gives the df. */
static ms_status measure_training(workspace *work, const ms_fit *fit, ms_accumulator *acc,
                                  ms_point_sums *sums)
{
    const ms_generator *generator = work->job->generator;
    const ms_replicate *sample = &work->sample;
    if (generator->design == MS_DESIGN_RANDOM)
        MS_TRY(ms_predict(work->task, fit->predictor, &sample->data, sample->rows,
                          work->fitted_values));
    double squares = 0;
    double covariance = 0;
    for (size_t i = 0; i < sample->rows.count; i++) {
        size_t row = ms_rows_at(sample->rows, i);
        double fitted = generator->design == MS_DESIGN_RANDOM ? work->fitted_values[i]
                                                              : work->test_predictions[row];
        double y = sample->data.y[row];
        double weight = ms_weight(sample->data.weights, row);
        double variance = sample->variances[i];
        double noise = variance > 0 ? weight * (y - sample->means[i]) / variance : 0;
        if (ms_family_has_heavy_tails(generator->data->likelihood.family))
            noise = ms_likelihood_score(&generator->data->likelihood, y, sample->means[i]);
        squares += weight * (y - fitted) * (y - fitted);
        covariance += (fitted - sample->means[i]) * noise;
        if (generator->design == MS_DESIGN_FIXED)
            sums[row].noise += noise;
    }
    acc->train_errors[work->repeat] = squares / (double)sample->rows.count;
    acc->covariances[work->repeat] = generator->dispersion > 0 ? covariance : NAN;
    return MODSEL_OK;
}

static ms_status record(workspace *work, const ms_model_result *result, ms_accumulator *acc)
{
    const ms_generator *generator = work->job->generator;
    size_t points = generator->data->count;
    double *error = &acc->test_errors[work->repeat];
    const char *failure = ms_fit_usable(&result->fit) ? NULL : result->fit.message;
    ms_status status = failure ? MODSEL_OK : find_test_error(work, &result->fit, error);
    if (status == MODSEL_ERROR_MODEL)
        failure = work->task->message;
    else if (status != MODSEL_OK)
        return status;
    if (isnan(*error)) {
        failure = failure ? failure : "a prediction at a test point is not finite";
        const char **message = &acc->messages[work->batch];
        MS_NEED(work->task,
                *message || (*message = ms_arena_string(work->arena, failure, strlen(failure))));
        return MODSEL_OK;
    }
    ms_point_sums *sums = acc->sums[work->batch];
    for (size_t t = 0; t < points; t++) {
        double is_held_out = work->sample.held_out[t];
        double deviation = is_held_out * (work->test_predictions[t] - generator->truth[t]);
        sums[t].count += is_held_out;
        sums[t].deviation += deviation;
        sums[t].squared_deviation += deviation * deviation;
    }
    MS_TRY(measure_training(work, &result->fit, acc, sums));
    return measure_smoother(work, result, acc);
}

static ms_status record_ranking(workspace *work, const ms_ranking *ranking, ms_arena *scratch)
{
    simulation *job = work->job;
    const ms_ranking_row **best; /* for each candidate; a search counts as its best member */
    MS_ALLOC(work->task, scratch, best, job->comparison->candidates->count);
    for (const ms_ranking_row *row = ranking->rows; row < ranking->rows + ranking->row_count;
         row++) {
        if (best[row->candidate])
            continue;
        best[row->candidate] = row;
        MS_TRY(record(work, row->result, &job->accumulators[row->candidate]));
    }
    for (size_t c = 0; c < ranking->criterion_count; c++) {
        const ms_ranking_row *winner = c == ranking->by ? ranking->selected : ranking->winners[c];
        size_t index = c * job->repeats + work->repeat;
        job->selections[index] = winner ? winner->candidate : SIZE_MAX;
        job->selection_errors[index] =
            winner ? job->accumulators[winner->candidate].test_errors[work->repeat] : NAN;
        if (winner && winner != best[winner->candidate])
            MS_TRY(find_test_error(work, &winner->result->fit, &job->selection_errors[index]));
    }
    return MODSEL_OK;
}

static ms_status run_repeat(workspace *work)
{
    ms_comparison comparison = *work->job->comparison;
    MS_SCRATCH(scratch);
    MS_TRY(ms_replicate_draw(&work->sample, work->task, work->job->generator, work->repeat));
    work->request =
        (ms_request){.data = &work->sample.data, .rows = work->sample.rows, .stream = work->repeat};
    if (comparison.candidates->needs_split || ms_comparison_needs(&comparison, MS_NEEDS_SPLIT)) {
        ms_status status = ms_split_make(work->task, work->request.data, work->request.rows,
                                         &scratch, &work->request.split);
        /* One draw with too rare a class has no folds; it must not end the study. */
        if (status == MODSEL_ERROR_DATA && work->repeat > 0)
            work->request.split = NULL;
        else
            MS_TRY(status);
    }
    comparison.request = work->request;
    ms_ranking ranking;
    MS_TRY(ms_comparison_run(&comparison, work->task, &scratch, &ranking));
    return record_ranking(work, &ranking, &scratch);
}

static ms_status run_batch(const ms_worker *worker, size_t batch, void *state)
{
    simulation *job = state;
    const ms_generator *generator = job->generator;
    ms_task *task = worker->task;
    MS_SCRATCH(scratch);
    workspace work = {.job = job, .task = task, .arena = worker->arena, .batch = batch};
    MS_TRY(ms_replicate_new(task, generator, job->rows, &scratch, &work.sample));
    MS_ALLOC(task, &scratch, work.test_predictions, generator->data->count);
    MS_ALLOC(task, &scratch, work.fitted_values, job->rows);
    /* The trace is the df only if the errors are independent, with the variances of the weights. */
    if (generator->design != MS_DESIGN_BOOTSTRAP && job->rows <= MAX_HAT_COLUMNS &&
        !generator->errors.errors)
        MS_TRY(ms_matrix_new(task, &scratch, HAT_ROWS, job->rows, &work.hat));
    for (size_t m = 0; m < job->comparison->candidates->count; m++)
        MS_ALLOC(task, worker->arena, job->accumulators[m].sums[batch], generator->data->count);
    size_t end = ms_batch_start(batch + 1, job->batches, job->repeats);
    for (work.repeat = ms_batch_start(batch, job->batches, job->repeats); work.repeat < end;
         work.repeat++) {
        MS_TRY(run_repeat(&work));
        task->runtime->done = (double)++job->finished / (double)job->repeats;
    }
    return MODSEL_OK;
}

static ms_status mean_noise(ms_task *task, const ms_generator *generator, ms_estimate *noise)
{
    MS_SCRATCH(scratch);
    double *variances;
    MS_ALLOC(task, &scratch, variances, generator->data->count);
    MS_TRY(ms_generator_variances(task, generator, generator->data,
                                  ms_rows_all(generator->data->count), generator->truth,
                                  variances));
    *noise = ms_mean_of(generator->data->count, variances);
    bool constant = generator->data->likelihood.family->is_quadratic && !generator->log_normal &&
                    !generator->errors.errors;
    if (constant)
        noise->value = generator->dispersion;
    if (constant || generator->design != MS_DESIGN_RANDOM)
        noise->se = 0;
    return MODSEL_OK;
}

static ms_status summarise(ms_task *task, const simulation *job, ms_arena *arena,
                           ms_study_size *size)
{
    size_t model_count = job->comparison->candidates->count;
    size_t criterion_count = job->comparison->criterion_count;
    ms_studied_model *models;
    ms_studied_criterion *criteria;
    double *picked;
    MS_ALLOC(task, arena, models, model_count);
    MS_ALLOC(task, arena, criteria, criterion_count);
    MS_ALLOC(task, arena, picked, model_count * criterion_count);
    for (size_t c = 0; c < criterion_count; c++) {
        ms_summarise_present(job->repeats, job->selection_errors + c * job->repeats,
                             &criteria[c].test_error, &criteria[c].median_test_error);
        const size_t *selections = job->selections + c * job->repeats;
        for (size_t r = 0; r < job->repeats; r++) {
            criteria[c].choices += selections[r] != SIZE_MAX;
            if (selections[r] != SIZE_MAX)
                picked[selections[r] * criterion_count + c]++;
        }
        for (size_t m = 0; m < model_count; m++)
            picked[m * criterion_count + c] /= criteria[c].choices ? (double)job->repeats : NAN;
    }
    for (size_t m = 0; m < model_count; m++) {
        MS_TRY(ms_accumulator_finish(task, &job->accumulators[m], job->generator, job->noise,
                                     &models[m]));
        if (models[m].message)
            MS_NEED(task, models[m].message = ms_arena_printf(arena, "%s", models[m].message));
        models[m].picked = picked + m * criterion_count;
    }
    *size = (ms_study_size){job->rows, models, criteria};
    return MODSEL_OK;
}

ms_status ms_study_simulate(ms_task *task, const ms_generator *generator,
                            const ms_comparison *comparison, size_t rows, size_t repeats,
                            ms_arena *arena, ms_study_size *size)
{
    simulation job = {.generator = generator,
                      .comparison = comparison,
                      .rows = rows,
                      .repeats = repeats,
                      .batches = repeats < BATCHES ? repeats : BATCHES};
    MS_SCRATCH(scratch);
    MS_TRY(mean_noise(task, generator, &job.noise));
    MS_ALLOC(task, &scratch, job.selections, comparison->criterion_count * repeats);
    MS_ALLOC(task, &scratch, job.selection_errors, comparison->criterion_count * repeats);
    MS_ALLOC(task, &scratch, job.accumulators, comparison->candidates->count);
    for (size_t m = 0; m < comparison->candidates->count; m++)
        MS_TRY(ms_accumulator_new(task, repeats, job.batches, &scratch, &job.accumulators[m]));
    MS_TRY(ms_task_progress(task, "simulating", 0));
    MS_TRY(ms_parallel_for(task, &(ms_loop){job.batches, run_batch, &job, &scratch, NULL, false}));
    return summarise(task, &job, arena, size);
}
