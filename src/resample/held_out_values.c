/* Reduces a fit's prediction for each held-out row to the one number that a metric needs. */
#include "resample/metric.h"

#include "likelihood/density.h"

#include <math.h>

static ms_status predict_nll(ms_task *task, const ms_fit *fit, const ms_data *shared, ms_rows rows,
                             double *nll)
{
    ms_data data = *shared;
    data.likelihood = fit->likelihood;
    ms_predictor untransformed = *fit->predictor;
    if (untransformed.kind == MS_PREDICTOR_OUTSIDE && ms_data_noise_count(&data) > 0)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "a model fitted elsewhere has no estimate of its noise, which logloss "
                       "needs; use --metric mse or deviance");
    untransformed.transform = (ms_transform){0};
    untransformed.smearing = 0;
    MS_TRY(ms_predict_for_scoring(task, &untransformed, &data, rows, nll));
    MS_SCRATCH(scratch);
    ms_target target;
    const ms_transform *transform = &fit->predictor->transform;
    MS_TRY(ms_target_make(task, &data, rows, transform, &scratch, &target));
    double dispersion =
        ms_data_estimates_variance(&data) ? fit->dispersion : ms_target_dispersion(&target, NAN);
    return ms_target_row_nll(task, &target, transform, dispersion, nll, nll);
}

ms_status ms_metric_predict(ms_task *task, const ms_metric *metric, const ms_fit *fit,
                            const ms_data *data, ms_rows rows, double *predictions)
{
    return metric->kind == MS_METRIC_LOGLOSS
               ? predict_nll(task, fit, data, rows, predictions)
               : ms_predict_for_scoring(task, fit->predictor, data, rows, predictions);
}
