#include "select/study/accumulator.h"

#include <math.h>

const char *ms_figure_name(ms_figure figure)
{
    static const char *const NAMES[MS_FIGURE_COUNT] = {
        "bias2",       "variance", "noise",        "test_error", "median_test_error",
        "train_error", "df",       "predictive_df"};
    return NAMES[figure];
}

ms_status ms_accumulator_new(ms_task *task, size_t repeats, size_t batches, ms_arena *arena,
                             ms_accumulator *acc)
{
    *acc = (ms_accumulator){.repeats = repeats, .batches = batches};
    MS_ALLOC(task, arena, acc->sums, batches);
    MS_ALLOC(task, arena, acc->messages, batches);
    double **series[] = {&acc->test_errors, &acc->train_errors, &acc->covariances, &acc->traces,
                         &acc->predictive_dfs};
    for (size_t s = 0; s < MS_COUNT_OF(series); s++) {
        MS_ALLOC(task, arena, *series[s], repeats);
        for (size_t r = 0; r < repeats; r++)
            (*series[s])[r] = NAN;
    }
    return MODSEL_OK;
}

size_t ms_summarise_present(size_t count, double *values, ms_estimate *mean, ms_estimate *median)
{
    size_t present = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[present++] = values[i];
    *mean = ms_mean_of(present, values);
    if (median)
        *median = ms_median_of(present, values);
    return present;
}

static ms_point_sums combine(ms_point_sums a, double sign, ms_point_sums b)
{
    return (ms_point_sums){a.count + sign * b.count, a.deviation + sign * b.deviation,
                           a.squared_deviation + sign * b.squared_deviation,
                           a.noise + sign * b.noise};
}

enum { BIAS2, VARIANCE, MSE, PARTS };

/* Decomposes the error at each point with two or more predictions, omitting the batch `omitted` if
 * given. The squared mean error overstates bias^2 by variance/count, which is subtracted. */
static size_t bias_variance(const ms_generator *generator, const ms_point_sums *totals,
                            const ms_point_sums *omitted, double *parts[PARTS])
{
    size_t count = 0;
    for (size_t t = 0; t < generator->data->count; t++) {
        ms_point_sums at = omitted ? combine(totals[t], -1, omitted[t]) : totals[t];
        if (at.count < 2)
            continue;
        double weight = ms_weight(generator->data->weights, t);
        double variance =
            fmax(at.squared_deviation - at.deviation * at.deviation / at.count, 0) / (at.count - 1);
        parts[MSE][count] = weight * at.squared_deviation / at.count;
        parts[VARIANCE][count] = weight * variance;
        parts[BIAS2][count] = parts[MSE][count] - parts[VARIANCE][count];
        count++;
    }
    return count;
}

/* Averages the decomposition over the test points, with jackknife standard errors over batches. */
static ms_status decompose(ms_task *task, const ms_accumulator *acc, const ms_generator *generator,
                           const ms_point_sums *totals, ms_estimate estimates[PARTS])
{
    size_t points = generator->data->count;
    MS_SCRATCH(scratch);
    double *parts[PARTS];
    double *left_out[PARTS];
    for (size_t p = 0; p < PARTS; p++) {
        MS_ALLOC(task, &scratch, parts[p], points);
        MS_ALLOC(task, &scratch, left_out[p], acc->batches);
    }
    for (size_t b = 0; b < acc->batches; b++) {
        size_t count = bias_variance(generator, totals, acc->sums[b], parts);
        for (size_t p = 0; p < PARTS; p++)
            left_out[p][b] = ms_mean_of(count, parts[p]).value;
    }
    size_t count = bias_variance(generator, totals, NULL, parts);
    for (size_t p = 0; p < PARTS; p++) {
        estimates[p] = ms_mean_of(count, parts[p]);
        /* Drawn test points are a second source of Monte Carlo error. */
        double from_points = generator->design == MS_DESIGN_RANDOM ? estimates[p].se : 0;
        double jackknife = (double)(acc->batches - 1) * ms_mean_of(acc->batches, left_out[p]).se;
        estimates[p].se = hypot(jackknife, from_points);
    }
    return MODSEL_OK;
}

/* Estimates df as the sum of cov(fitted, y) / variance (Efron 2004). On a fixed design the fitted
 * values can be centred, so that their bias does not inflate the Monte Carlo error. */
static ms_status centred_df(ms_task *task, const ms_accumulator *acc, size_t points,
                            const ms_point_sums *totals, ms_estimate *df)
{
    MS_SCRATCH(scratch);
    double *batch_means;
    MS_ALLOC(task, &scratch, batch_means, acc->batches);
    double total = 0;
    for (size_t b = 0; b < acc->batches; b++) {
        const ms_point_sums *sums = acc->sums[b];
        double sum = 0;
        for (size_t r = ms_batch_start(b, acc->batches, acc->repeats);
             r < ms_batch_start(b + 1, acc->batches, acc->repeats); r++)
            sum += isnan(acc->covariances[r]) ? 0 : acc->covariances[r];
        for (size_t t = 0; t < points; t++)
            sum -= totals[t].deviation / totals[t].count * sums[t].noise;
        batch_means[b] = sum / sums[0].count;
        total += sum;
    }
    ms_summarise_present(acc->batches, batch_means, df, NULL);
    df->value = totals[0].count > 1 ? total / (totals[0].count - 1) : NAN;
    return MODSEL_OK;
}

ms_status ms_accumulator_finish(ms_task *task, const ms_accumulator *acc,
                                const ms_generator *generator, ms_estimate noise,
                                ms_studied_model *model)
{
    size_t points = generator->data->count;
    MS_SCRATCH(scratch);
    ms_point_sums *totals;
    MS_ALLOC(task, &scratch, totals, points);
    for (size_t b = 0; b < acc->batches; b++) {
        for (size_t t = 0; t < points; t++)
            totals[t] = combine(totals[t], 1, acc->sums[b][t]);
        model->message = model->message ? model->message : acc->messages[b];
    }
    ms_estimate *figures = model->figures;
    ms_estimate parts[PARTS];
    ms_estimate unused;
    MS_TRY(decompose(task, acc, generator, totals, parts));
    figures[MS_FIGURE_BIAS2] = parts[BIAS2];
    figures[MS_FIGURE_VARIANCE] = parts[VARIANCE];
    figures[MS_FIGURE_NOISE] =
        generator->design == MS_DESIGN_BOOTSTRAP ? (ms_estimate){NAN, NAN} : noise;
    figures[MS_FIGURE_TEST_ERROR] =
        (ms_estimate){parts[MSE].value + noise.value, hypot(parts[MSE].se, noise.se)};
    ms_summarise_present(acc->repeats, acc->test_errors, &unused,
                         &figures[MS_FIGURE_MEDIAN_TEST_ERROR]);
    model->failures = acc->repeats - ms_summarise_present(acc->repeats, acc->train_errors,
                                                          &figures[MS_FIGURE_TRAIN_ERROR], NULL);

    size_t linear_count = ms_summarise_present(acc->repeats, acc->predictive_dfs,
                                               &figures[MS_FIGURE_PREDICTIVE_DF], NULL);
    if (generator->design == MS_DESIGN_FIXED && !linear_count)
        return centred_df(task, acc, points, totals, &figures[MS_FIGURE_DF]);
    /* Given the design, a linear smoother's covariance is its trace exactly. */
    ms_summarise_present(acc->repeats, linear_count ? acc->traces : acc->covariances,
                         &figures[MS_FIGURE_DF], NULL);
    if (generator->design == MS_DESIGN_FIXED)
        figures[MS_FIGURE_DF].se = figures[MS_FIGURE_PREDICTIVE_DF].se = 0;
    return MODSEL_OK;
}
