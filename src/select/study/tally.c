#include "select/study/tally.h"

#include <math.h>

const char *ms_figure_name(ms_figure figure)
{
    static const char *const NAMES[MS_FIGURE_COUNT] = {
        "bias2",       "variance", "noise",        "test_error", "median_test_error",
        "train_error", "df",       "predictive_df"};
    return NAMES[figure];
}

ms_status ms_tally_new(ms_task *task, size_t repeats, size_t batches, ms_arena *arena,
                       ms_tally *tally)
{
    *tally = (ms_tally){.repeats = repeats, .batches = batches};
    MS_ALLOC(task, arena, tally->sums, batches);
    MS_ALLOC(task, arena, tally->messages, batches);
    double **series[] = {&tally->test_errors, &tally->train_errors, &tally->covariances,
                         &tally->traces, &tally->predictive_dfs};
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
    return (ms_point_sums){a.count + sign * b.count, a.miss + sign * b.miss,
                           a.squared_miss + sign * b.squared_miss, a.noise + sign * b.noise};
}

enum { BIAS2, VARIANCE, BOTH, PARTS };

/* Each part at each point with two predictions or more, leaving out the batch `without`, which may
 * be NULL. The squared mean miss overstates bias^2 by variance/count, which is taken off. */
static size_t split_error(const ms_world *world, const ms_point_sums *totals,
                          const ms_point_sums *without, double *parts[PARTS])
{
    size_t count = 0;
    for (size_t t = 0; t < world->data->count; t++) {
        ms_point_sums at = without ? combine(totals[t], -1, without[t]) : totals[t];
        if (at.count < 2)
            continue;
        double weight = ms_data_weight(world->data, t);
        double variance = fmax(at.squared_miss - at.miss * at.miss / at.count, 0) / (at.count - 1);
        parts[BOTH][count] = weight * at.squared_miss / at.count;
        parts[VARIANCE][count] = weight * variance;
        parts[BIAS2][count] = parts[BOTH][count] - parts[VARIANCE][count];
        count++;
    }
    return count;
}

static ms_status decompose(ms_task *task, const ms_tally *tally, const ms_world *world,
                           const ms_point_sums *totals, ms_estimate estimates[PARTS])
{
    size_t points = world->data->count;
    MS_SCRATCH(scratch);
    double *parts[PARTS];
    double *left_out[PARTS];
    for (size_t p = 0; p < PARTS; p++) {
        MS_ALLOC(task, &scratch, parts[p], points);
        MS_ALLOC(task, &scratch, left_out[p], tally->batches);
    }
    for (size_t b = 0; b < tally->batches; b++) {
        size_t count = split_error(world, totals, tally->sums[b], parts);
        for (size_t p = 0; p < PARTS; p++)
            left_out[p][b] = ms_mean_of(count, parts[p]).value;
    }
    size_t count = split_error(world, totals, NULL, parts);
    for (size_t p = 0; p < PARTS; p++) {
        estimates[p] = ms_mean_of(count, parts[p]);
        /* Drawn test points are a second source of Monte Carlo error. */
        double from_points = world->design == MS_DESIGN_RANDOM ? estimates[p].se : 0;
        double jackknife =
            (double)(tally->batches - 1) * ms_mean_of(tally->batches, left_out[p]).se;
        estimates[p].se = hypot(jackknife, from_points);
    }
    return MODSEL_OK;
}

/* On a fixed design the fitted values can be centred, which takes the bias out of the error of the
 * covariance. */
static ms_status centred_df(ms_task *task, const ms_tally *tally, size_t points,
                            const ms_point_sums *totals, ms_estimate *df)
{
    MS_SCRATCH(scratch);
    double *batch_means;
    MS_ALLOC(task, &scratch, batch_means, tally->batches);
    double total = 0;
    for (size_t b = 0; b < tally->batches; b++) {
        const ms_point_sums *sums = tally->sums[b];
        double sum = 0;
        for (size_t r = ms_batch_start(b, tally->batches, tally->repeats);
             r < ms_batch_start(b + 1, tally->batches, tally->repeats); r++)
            sum += isnan(tally->covariances[r]) ? 0 : tally->covariances[r];
        for (size_t t = 0; t < points; t++)
            sum -= totals[t].miss / totals[t].count * sums[t].noise;
        batch_means[b] = sum / sums[0].count;
        total += sum;
    }
    ms_summarise_present(tally->batches, batch_means, df, NULL);
    df->value = totals[0].count > 1 ? total / (totals[0].count - 1) : NAN;
    return MODSEL_OK;
}

ms_status ms_tally_conclude(ms_task *task, const ms_tally *tally, const ms_world *world,
                            ms_estimate noise, ms_studied_model *model)
{
    size_t points = world->data->count;
    MS_SCRATCH(scratch);
    ms_point_sums *totals;
    MS_ALLOC(task, &scratch, totals, points);
    for (size_t b = 0; b < tally->batches; b++) {
        for (size_t t = 0; t < points; t++)
            totals[t] = combine(totals[t], 1, tally->sums[b][t]);
        model->message = model->message ? model->message : tally->messages[b];
    }
    ms_estimate *figures = model->figures;
    ms_estimate parts[PARTS];
    ms_estimate unused;
    MS_TRY(decompose(task, tally, world, totals, parts));
    figures[MS_FIGURE_BIAS2] = parts[BIAS2];
    figures[MS_FIGURE_VARIANCE] = parts[VARIANCE];
    figures[MS_FIGURE_NOISE] =
        world->design == MS_DESIGN_BOOTSTRAP ? (ms_estimate){NAN, NAN} : noise;
    figures[MS_FIGURE_TEST_ERROR] =
        (ms_estimate){parts[BOTH].value + noise.value, hypot(parts[BOTH].se, noise.se)};
    ms_summarise_present(tally->repeats, tally->test_errors, &unused,
                         &figures[MS_FIGURE_MEDIAN_TEST_ERROR]);
    model->failures = tally->repeats - ms_summarise_present(tally->repeats, tally->train_errors,
                                                            &figures[MS_FIGURE_TRAIN_ERROR], NULL);

    size_t smoothed = ms_summarise_present(tally->repeats, tally->predictive_dfs,
                                           &figures[MS_FIGURE_PREDICTIVE_DF], NULL);
    if (world->design == MS_DESIGN_FIXED && !smoothed)
        return centred_df(task, tally, points, totals, &figures[MS_FIGURE_DF]);
    /* Given the design, a linear smoother's covariance is its trace exactly. */
    ms_summarise_present(tally->repeats, smoothed ? tally->traces : tally->covariances,
                         &figures[MS_FIGURE_DF], NULL);
    if (world->design == MS_DESIGN_FIXED)
        figures[MS_FIGURE_DF].se = figures[MS_FIGURE_PREDICTIVE_DF].se = 0;
    return MODSEL_OK;
}
