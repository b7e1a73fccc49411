#include "likelihood/density.h"

#include "likelihood/errors.h"

#include <float.h>
#include <math.h>
#include <string.h>

void ms_means_for_loss(const ms_family *family, size_t count, const double *predictions,
                       double *means)
{
    if (!family->is_discrete) {
        memcpy(means, predictions, count * sizeof *means);
        return;
    }
    const double most = family->max_mean, highest = most - DBL_EPSILON;
    const bool is_signed = family->is_categorical;
    for (size_t i = 0; i < count; i++) {
        const double mean = is_signed ? fabs(predictions[i]) : predictions[i];
        const double raised = mean < DBL_EPSILON ? DBL_EPSILON : mean;
        means[i] = mean < 0 || mean > most ? NAN : raised > highest ? highest : raised;
    }
}

ms_status ms_target_row_nll(ms_task *task, const ms_target *target, const ms_transform *transform,
                            double dispersion, const double *means, double *nll)
{
    const ms_data *data = target->data;
    const ms_likelihood *likelihood = &data->likelihood;
    const size_t count = target->rows.count;
    MS_SCRATCH(scratch);
    double *inside;
    MS_ALLOC(task, &scratch, inside, count);
    ms_means_for_loss(likelihood->family, count, means, inside);
    const double *weights = target->weights;
    if (likelihood->errors) {
        double *precisions;
        MS_ALLOC(task, &scratch, precisions, count);
        MS_TRY(ms_errors_variances(
            task, likelihood, &(ms_error_rows){data, target->rows, weights, means}, precisions));
        for (size_t i = 0; i < count; i++)
            precisions[i] = 1 / precisions[i];
        weights = precisions;
    }
    ms_deviance_of_means(likelihood, count, target->y, weights, inside, nll);
    const double log_dispersion = log(dispersion);
    for (size_t i = 0; i < count; i++) {
        nll[i] = isnan(inside[i]) ? NAN : 0.5 * (nll[i] / dispersion + log_dispersion);
        nll[i] += likelihood->family->saturated_nll(target->y[i], ms_weight(weights, i),
                                                    likelihood->noise);
        if (transform->kind != MS_TRANSFORM_PLAIN)
            nll[i] -=
                ms_transform_log_jacobian(transform, 1, &data->y[ms_rows_at(target->rows, i)]);
    }
    return MODSEL_OK;
}
