#include "select/residuals.h"

#include "likelihood/errors.h"

#include <math.h>

static ms_status find_means(ms_task *task, const ms_learner *learner, const ms_request *request,
                            const ms_predictor *predictor, double *means)
{
    if (predictor->kind == MS_PREDICTOR_MIXTURE || predictor->kind == MS_PREDICTOR_OUTSIDE) {
        MS_TRY(ms_predict(task, predictor, request->data, request->rows, means));
        if (learner->transform.kind != MS_TRANSFORM_PLAIN)
            ms_transform_apply(&learner->transform, request->rows.count, means, means);
        return MODSEL_OK;
    }
    MS_TRY(ms_predict_link(task, predictor, request->data, request->rows, means));
    predictor->likelihood.link->invert(request->rows.count, means, means, NULL);
    return MODSEL_OK;
}

static void find_pearson(const ms_target *target, const double *means, double *pearson)
{
    const ms_likelihood *likelihood = &target->data->likelihood;
    if (likelihood->family->is_quadratic && !target->weights) {
        for (size_t i = 0; i < target->rows.count; i++)
            pearson[i] = target->y[i] - means[i];
        return;
    }
    for (size_t first = 0; first < target->rows.count; first += MS_LIKELIHOOD_BLOCK) {
        ms_observations block = {ms_min_size(MS_LIKELIHOOD_BLOCK, target->rows.count - first),
                                 target->y + first, means + first, likelihood->noise};
        likelihood->family->variance(&block, pearson + first);
    }
    for (size_t i = 0; i < target->rows.count; i++) {
        double error = target->y[i] - means[i];
        pearson[i] = error == 0 ? 0 : error * sqrt(ms_weight(target->weights, i) / pearson[i]);
    }
}

ms_status ms_fit_residuals_find(ms_task *task, const ms_learner *learner, const ms_request *request,
                                const ms_fit *fit, ms_arena *arena, ms_fit_residuals *residuals)
{
    *residuals = (ms_fit_residuals){0};
    if (!ms_fit_usable(fit) || !fit->predictor || isnan(fit->deviance) || learner->held_out_only ||
        fit->predictor->class_count > 0)
        return MODSEL_OK;
    ms_request own = *request;
    ms_target *target = &residuals->target;
    size_t count = own.rows.count;
    double *pearson;
    MS_TRY(ms_request_under(task, &fit->likelihood, arena, &own));
    MS_TRY(ms_target_make(task, own.data, own.rows, &learner->transform, arena, target));
    MS_ALLOC(task, arena, residuals->means, count);
    MS_ALLOC(task, arena, pearson, count);
    MS_TRY(find_means(task, learner, &own, fit->predictor, residuals->means));
    if (fit->likelihood.errors)
        MS_TRY(
            ms_errors_residuals(task, &fit->likelihood, target, residuals->means, pearson, NULL));
    else
        find_pearson(target, residuals->means, pearson);
    if (isfinite(ms_dot(count, pearson, pearson)))
        residuals->pearson = pearson;
    return MODSEL_OK;
}
