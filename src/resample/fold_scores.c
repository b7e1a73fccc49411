#include "resample/fold_scores.h"

#include "numeric/summary.h"

#include <math.h>

ms_status ms_assessment_refuse(ms_task *task, ms_arena *arena, ms_assessment *assessment,
                               const char *format, ...)
{
    *assessment = (ms_assessment){.value = NAN, .se = NAN};
    va_list arguments;
    va_start(arguments, format);
    assessment->unavailable = ms_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    MS_NEED(task, assessment->unavailable);
    return MODSEL_OK;
}

ms_status ms_fold_scores_new(ms_task *task, const ms_metric *metric, ms_aggregate aggregate,
                             size_t repeat_count, size_t fold_count, ms_arena *arena,
                             ms_fold_scores *scores)
{
    *scores = (ms_fold_scores){.metric = metric,
                               .aggregate = aggregate,
                               .repeat_count = repeat_count,
                               .count = repeat_count * fold_count};
    MS_ALLOC(task, arena, scores->sums, scores->count);
    MS_ALLOC(task, arena, scores->values, scores->count);
    return MODSEL_OK;
}

/* Converts a mean loss to the metric, and gives the derivative of that map. */
static double metric_value(const ms_metric *metric, double mean_loss, double variance,
                           double *derivative)
{
    if (metric->kind == MS_METRIC_RMSE) {
        *derivative = mean_loss > 0 ? 0.5 / sqrt(mean_loss) : 0;
        return sqrt(mean_loss);
    }
    if (metric->kind == MS_METRIC_R2) {
        *derivative = -1 / variance;
        return variance > 0 ? 1 - mean_loss / variance : NAN;
    }
    *derivative = 1;
    return mean_loss;
}

/* Sets each fold's score from its summed loss. */
static void score_folds(const ms_fold_scores *scores)
{
    bool pooled = scores->aggregate == MS_AGGREGATE_POOLED;
    bool keeps_auc = scores->metric->kind == MS_METRIC_AUC;
    /* If some fold lacks a class, the standard error of the pooled AUC uses pseudo-values. */
    for (size_t fold = 0; fold < scores->count && pooled; fold++)
        keeps_auc = keeps_auc && !isnan(scores->values[fold]);
    for (size_t fold = 0; fold < scores->count && !keeps_auc; fold++) {
        double derivative,
            variance = scores->variances ? scores->variances[pooled ? 0 : fold] : NAN;
        ms_loss_sum sum = scores->sums[fold];
        scores->values[fold] =
            metric_value(scores->metric, sum.loss / sum.weight, variance, &derivative);
    }
}

static ms_status aggregate_folds(ms_task *task, const ms_fold_scores *scores, double *value)
{
    size_t count = scores->count;
    double total = ms_sum(count, scores->values);
    *value = total / (double)count;
    if (scores->aggregate == MS_AGGREGATE_MEAN || isnan(total))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    double *sorted = ms_arena_copy(&scratch, scores->values, count, sizeof *sorted);
    MS_NEED(task, sorted);
    *value = ms_median_of(count, sorted).value;
    if (scores->aggregate != MS_AGGREGATE_MEDIAN)
        *value = sorted[scores->metric->higher_is_better ? 0 : count - 1];
    return MODSEL_OK;
}

/* This is glmnet's standard error. Repeats reuse the same rows, so they do not reduce it. */
static double error_over_folds(const ms_fold_scores *scores, double total_weight, double value)
{
    double centre = value, squares = 0;
    if (scores->aggregate == MS_AGGREGATE_MEDIAN || scores->aggregate == MS_AGGREGATE_WORST) {
        centre = 0;
        for (size_t fold = 0; fold < scores->count; fold++)
            centre += scores->sums[fold].weight / total_weight * scores->values[fold];
    }
    for (size_t fold = 0; fold < scores->count; fold++) {
        double deviation = scores->values[fold] - centre;
        squares += scores->sums[fold].weight * deviation * deviation;
    }
    size_t folds = scores->count / scores->repeat_count;
    double error = sqrt(squares / total_weight / (double)(folds - 1));
    return isfinite(error) ? error : NAN;
}

static ms_status refuse_value(ms_task *task, const ms_fold_scores *scores, ms_arena *arena,
                              ms_assessment *assessment)
{
    const char *name = scores->metric->name;
    if (scores->metric->kind != MS_METRIC_R2 && scores->metric->kind != MS_METRIC_AUC)
        return ms_assessment_refuse(task, arena, assessment,
                                    "the %s overflows; rescale the response", name);
    if (scores->aggregate == MS_AGGREGATE_POOLED)
        return ms_assessment_refuse(
            task, arena, assessment,
            "the held-out responses are all equal, so they have no %s; use another --metric", name);
    return ms_assessment_refuse(task, arena, assessment,
                                "the responses of some fold are all equal, so it has no %s of its "
                                "own; use --aggregate pooled, or fewer folds",
                                name);
}

ms_status ms_fold_scores_assess(ms_task *task, const ms_fold_scores *scores, ms_arena *arena,
                                ms_assessment *assessment, double *derivative)
{
    ms_loss_sum total = {0, 0};
    for (size_t fold = 0; fold < scores->count; fold++) {
        total.loss += scores->sums[fold].loss;
        total.weight += scores->sums[fold].weight;
    }
    score_folds(scores);
    double value = metric_value(scores->metric, total.loss / total.weight,
                                scores->variances ? scores->variances[0] : NAN, derivative);
    if (scores->aggregate != MS_AGGREGATE_POOLED)
        MS_TRY(aggregate_folds(task, scores, &value));
    if (!isfinite(value))
        return refuse_value(task, scores, arena, assessment);
    *assessment =
        (ms_assessment){.value = value, .se = error_over_folds(scores, total.weight, value)};
    return MODSEL_OK;
}

ms_status ms_assess_fold_errors(ms_task *task, const ms_metric *metric, ms_aggregate aggregate,
                                size_t repeat_count, size_t fold_count, const ms_fold_errors *folds,
                                ms_arena *arena, ms_assessment *assessment)
{
    MS_SCRATCH(scratch);
    ms_fold_scores scores;
    MS_TRY(
        ms_fold_scores_new(task, metric, aggregate, repeat_count, fold_count, &scratch, &scores));
    /* A sum that comes from Gram matrices can round to just below 0. */
    for (size_t fold = 0; fold < scores.count; fold++)
        scores.sums[fold] = (ms_loss_sum){
            folds[fold].squared_error < 0 ? 0 : folds[fold].squared_error, folds[fold].weight};
    double derivative;
    return ms_fold_scores_assess(task, &scores, arena, assessment, &derivative);
}
