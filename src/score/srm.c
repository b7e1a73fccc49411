/* Structural risk minimisation: Vapnik's bounds on the test error, as in Hastie, Tibshirani &
 * Friedman (2009), equations 7.46 and 7.47. */
#include "score/criteria.h"

#include <math.h>

/* The worst-case constants of equation 7.46. */
static const double A1 = 4;
static const double A2 = 2;

static void bound_regression(const ms_fit *fit, ms_score *score)
{
    double rows = (double)fit->rows;
    double ratio = fit->vc / rows;
    double entropy = ratio > 0 ? ratio - ratio * log(ratio) : 0;
    double margin = 1 - sqrt(entropy + log(rows) / (2 * rows));
    if (ratio < 1 && margin > 0)
        score->value = fit->deviance / rows / margin;
    else
        score->unavailable =
            "the VC dimension is too large for so few rows, so the bound is infinite";
}

static ms_status bound_classification(ms_task *task, const ms_scoring *scoring, ms_score *score)
{
    const ms_request *request = scoring->request;
    const ms_data *data = request->data;
    double *means;
    MS_ALLOC(task, scoring->scratch, means, request->rows.count);
    MS_TRY(ms_predict(task, scoring->fit->predictor, data, request->rows, means));
    double trials = 0;
    double misses = 0;
    for (size_t i = 0; i < request->rows.count; i++) {
        size_t row = ms_rows_at(request->rows, i);
        trials += ms_weight(data->weights, row);
        misses +=
            ms_weight(data->weights, row) * (means[i] > 0.5 ? 1 - data->y[row] : data->y[row]);
    }
    double vc = scoring->fit->vc;
    if (vc >= trials) {
        score->unavailable =
            "the VC dimension is not below the number of rows, so nothing is bounded";
        return MODSEL_OK;
    }
    double error = misses / trials;
    double capacity = vc > 0 ? vc * (log(A2 * trials / vc) + 1) : 0;
    double epsilon = A1 * (capacity - log((1 - task->options->level) / 4)) / trials;
    score->value = error + epsilon / 2 * (1 + sqrt(1 + 4 * error / epsilon));
    return MODSEL_OK;
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    const ms_fit *fit = scoring->fit;
    const ms_family *family = scoring->request->data->likelihood.family;
    if (isinf(fit->vc))
        score->unavailable = "this model's VC dimension is infinite; use cv";
    else if (isnan(fit->vc))
        score->unavailable = "this model's VC dimension is not known; it is for linear models, and "
                             "`given` and `external` take vc=";
    else if (isnan(fit->deviance) || !fit->predictor)
        score->unavailable = "it needs the training error; give `given` a df=, for fitted values";
    else if (family->is_binary)
        return bound_classification(task, scoring, score);
    else if (!family->is_quadratic)
        score->unavailable = "the bounds are for squared error and for classification; use cv";
    else if (scoring->mixed_transforms)
        score->unavailable = "the candidates' left sides differ, so their residuals are on "
                             "different scales; use aic, bic or cv";
    else
        bound_regression(fit, score);
    return MODSEL_OK;
}

const ms_criterion ms_criterion_srm = {
    .name = "srm",
    .title = "VC bound",
    .scale = MS_SCALE_OTHER,
    .traits = MS_VC_BOUND,
    .needs = MS_NEEDS_LEARNER,
    .compute = compute,
};
