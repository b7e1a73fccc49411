#include "resample/metric.h"

#include "likelihood/density.h"
#include "resample/labels.h"

#include <math.h>
#include <string.h>

const ms_metric ms_metrics[] = {
    [MS_METRIC_MSE] = {"mse", false, MS_METRIC_MSE},
    [MS_METRIC_RMSE] = {"rmse", false, MS_METRIC_RMSE},
    [MS_METRIC_MAE] = {"mae", false, MS_METRIC_MAE},
    [MS_METRIC_R2] = {"r2", true, MS_METRIC_R2},
    [MS_METRIC_DEVIANCE] = {"deviance", false, MS_METRIC_DEVIANCE},
    [MS_METRIC_LOGLOSS] = {"logloss", false, MS_METRIC_LOGLOSS},
    [MS_METRIC_ERROR] = {"error", false, MS_METRIC_ERROR},
    [MS_METRIC_AUC] = {"auc", true, MS_METRIC_AUC},
};

const ms_metric *ms_metric_default(const ms_family *family)
{
    /* Under heavy tails, squared errors are ruled by the outliers, and a deviance needs a scale. */
    if (ms_family_has_heavy_tails(family))
        return &ms_metrics[MS_METRIC_MAE];
    return &ms_metrics[family->is_quadratic ? MS_METRIC_MSE : MS_METRIC_DEVIANCE];
}

ms_status ms_metric_choose(ms_task *task, const ms_data *data, const ms_metric **metric)
{
    const char *name = task->options->metric;
    *metric = data->mix.by_logloss ? &ms_metrics[MS_METRIC_LOGLOSS]
                                   : ms_metric_default(data->loss_family);
    if (!name)
        return MODSEL_OK;
    for (size_t kind = 0; kind < MS_COUNT_OF(ms_metrics); kind++) {
        if (strcmp(name, ms_metrics[kind].name) != 0)
            continue;
        if (data->loss_family->is_categorical) {
            if (kind <= MS_METRIC_R2 || kind == MS_METRIC_AUC)
                return ms_fail(task, MODSEL_ERROR_USAGE,
                               "--metric %s is not defined for the %s family; use deviance, "
                               "logloss or error",
                               name, data->loss_family->name);
        } else if ((kind == MS_METRIC_ERROR || kind == MS_METRIC_AUC) &&
                   !data->loss_family->is_binary)
            return ms_fail(task, MODSEL_ERROR_USAGE,
                           "--metric %s judges a classifier, but the family is %s; add --family "
                           "binomial, or use mse, rmse, mae, r2, deviance or logloss",
                           name, data->loss_family->name);
        if (kind == MS_METRIC_DEVIANCE && ms_family_has_heavy_tails(data->loss_family))
            return ms_fail(
                task, MODSEL_ERROR_USAGE,
                "--metric deviance is not defined for the %s family, since it depends on "
                "each fit's sigma; use logloss or mae",
                data->loss_family->name);
        if (kind == MS_METRIC_LOGLOSS && data->mix.incomparable)
            return ms_fail(task, MODSEL_ERROR_USAGE,
                           "--metric logloss would compare some candidates' probabilities with "
                           "others' densities; use mse, rmse, mae or r2");
        *metric = &ms_metrics[kind];
        return MODSEL_OK;
    }
    return ms_fail(task, MODSEL_ERROR_USAGE,
                   "--metric takes mse, rmse, mae, r2, deviance, logloss, error or auc, not '%s'",
                   name);
}

bool ms_metric_is_squared_error(const ms_metric *metric, const ms_data *data)
{
    return metric->kind == MS_METRIC_MSE || metric->kind == MS_METRIC_RMSE ||
           (metric->kind == MS_METRIC_DEVIANCE && data->loss_family->is_quadratic);
}

static void deviances(const ms_family *family, size_t count, const double *y,
                      const double *predictions, const double *weights, double *losses)
{
    double means[MS_LOSS_BLOCK];
    ms_means_for_loss(family, count, predictions, means);
    const ms_likelihood neutral = ms_likelihood_of(family);
    ms_deviance_of_means(&neutral, count, y, weights, means, losses);
    for (size_t i = 0; i < count; i++)
        losses[i] = isnan(means[i]) ? NAN : losses[i];
}

void ms_metric_losses(const ms_metric *metric, const ms_family *family, size_t count,
                      const double *y, const double *predictions, const double *weights,
                      double *losses)
{
    if (metric->kind == MS_METRIC_DEVIANCE && !family->is_quadratic) {
        deviances(family, count, y, predictions, weights, losses);
        return;
    }
    if (metric->kind == MS_METRIC_LOGLOSS) {
        memcpy(losses, predictions, count * sizeof *losses);
    } else if (metric->kind == MS_METRIC_MAE) {
        for (size_t i = 0; i < count; i++)
            losses[i] = fabs(y[i] - predictions[i]);
    } else if (metric->kind == MS_METRIC_ERROR) {
        for (size_t i = 0; i < count; i++)
            losses[i] = family->is_categorical ? predictions[i] < 0
                        : predictions[i] > 0.5 ? 1 - y[i]
                                               : y[i];
    } else {
        for (size_t i = 0; i < count; i++)
            losses[i] = (y[i] - predictions[i]) * (y[i] - predictions[i]);
    }
    for (size_t i = 0; weights && i < count; i++)
        losses[i] *= weights[i];
}

/* Cumulative weights, in ascending order of the predictions, for the Mann-Whitney statistic. */
typedef struct accumulator {
    double successes;
    double failures;
    double concordant_pairs;
} accumulator;

static double area_of(accumulator total)
{
    double pairs = total.successes * total.failures;
    return pairs > 0 ? total.concordant_pairs / pairs : NAN;
}

ms_status ms_metric_auc(ms_task *task, const ms_data *data, ms_rows rows, const double *predictions,
                        const int32_t *fold_of, size_t fold_count, double *area, double *fold_areas,
                        double *pseudo_values)
{
    MS_SCRATCH(scratch);
    uint32_t *order;
    accumulator *folds, all = {0};
    double *successes, *failures, *successes_below;
    MS_ALLOC(task, &scratch, order, rows.count);
    MS_ALLOC(task, &scratch, folds, fold_count);
    MS_ALLOC(task, &scratch, successes, rows.count);
    MS_ALLOC(task, &scratch, failures, rows.count);
    MS_ALLOC(task, &scratch, successes_below, rows.count);
    double *failures_below = pseudo_values;
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = ms_rows_at(rows, i);
        successes[i] = ms_weight(data->weights, row) * data->y[row];
        failures[i] = ms_weight(data->weights, row) * (1 - data->y[row]);
        pseudo_values[i] = 0;
        if (fold_of[i] >= 0)
            order[count++] = (uint32_t)i;
    }
    MS_TRY(ms_sort_by_key(task, predictions, order, count));

    /* Ties count half: average the cumulative weights before and after each run of ties. */
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && predictions[order[end]] == predictions[order[first]])
            end++;
        for (int half = 0; half < 2; half++) {
            for (size_t rank = first; rank < end; rank++) {
                size_t i = order[rank];
                failures_below[i] += all.failures / 2;
                successes_below[i] += all.successes / 2;
                all.concordant_pairs += successes[i] * all.failures / 2;
                folds[fold_of[i]].concordant_pairs += successes[i] * folds[fold_of[i]].failures / 2;
            }
            for (size_t rank = first; half == 0 && rank < end; rank++) {
                size_t i = order[rank];
                all.successes += successes[i];
                all.failures += failures[i];
                folds[fold_of[i]].successes += successes[i];
                folds[fold_of[i]].failures += failures[i];
            }
        }
    }
    *area = area_of(all);
    for (size_t fold = 0; fold < fold_count; fold++)
        fold_areas[fold] = area_of(folds[fold]);
    for (size_t rank = 0; rank < count; rank++) {
        size_t i = order[rank];
        double as_success = failures_below[i] / all.failures - *area;
        double as_failure = 1 - successes_below[i] / all.successes - *area;
        double influence =
            successes[i] * as_success / all.successes + failures[i] * as_failure / all.failures;
        pseudo_values[i] =
            (successes[i] + failures[i]) * *area + (all.successes + all.failures) * influence;
    }
    return MODSEL_OK;
}
