/* The metrics by which held-out predictions are scored. */
#pragma once

#include "learner/fit.h"

typedef enum ms_metric_kind {
    MS_METRIC_MSE,
    MS_METRIC_RMSE,
    MS_METRIC_MAE,
    MS_METRIC_R2,
    MS_METRIC_DEVIANCE,
    MS_METRIC_ERROR,
    MS_METRIC_AUC,
    MS_METRIC_LOGLOSS
} ms_metric_kind;

typedef struct ms_metric {
    const char *name;
    bool higher_is_better;
    ms_metric_kind kind;
} ms_metric;

extern const ms_metric ms_metrics[]; /* by kind */

/* Chooses --metric or the run's default. An unsuitable one is a MODSEL_ERROR_USAGE. */
ms_status ms_metric_choose(ms_task *task, const ms_data *data, const ms_metric **metric);

/* The default of one family is mse for the Gaussian family, and deviance for the others. */
const ms_metric *ms_metric_default(const ms_family *family);

/* Whether the score follows from each fold's summed squared error alone. */
bool ms_metric_is_squared_error(const ms_metric *metric, const ms_data *data);

/* Writes the "predictions" that the metric takes: for logloss each row's -ln p(y) under the fit,
 * and otherwise those of ms_predict_for_scoring(). A fit that cannot give them is a
 * MODSEL_ERROR_MODEL. */
ms_status ms_metric_predict(ms_task *task, const ms_metric *metric, const ms_fit *fit,
                            const ms_data *data, ms_rows rows, double *predictions);

enum { MS_LOSS_BLOCK = 256 };

/* The weighted loss of each of at most MS_LOSS_BLOCK rows, for any metric but auc. For rmse and r2
 * it is the squared error. `weights` may be NULL. */
void ms_metric_losses(const ms_metric *metric, const ms_family *family, size_t count,
                      const double *y, const double *predictions, const double *weights,
                      double *losses);

/* The area under the ROC curve of the rows whose fold is not negative, with ties counting half, or
 * NaN without both classes. `fold_areas` gets the area of each fold. `pseudo_values` gets each
 * row's weighted pseudo-value (DeLong et al. 1988): they sum to the area times the total weight,
 * and their spread gives its standard error. Predictions must be finite. */
ms_status ms_metric_auc(ms_task *task, const ms_data *data, ms_rows rows, const double *predictions,
                        const int32_t *fold_of, size_t fold_count, double *area, double *fold_areas,
                        double *pseudo_values);
