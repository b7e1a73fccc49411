/* The Fisher information approximation to the stochastic complexity (Rissanen 1996). */
#include "numeric/distributions.h"
#include "score/bayes/integrate.h"
#include "score/bayes/volume.h"
#include "score/criteria.h"

static ms_status require_box(ms_task *task, const ms_scoring *scoring,
                             const ms_posterior *posterior, ms_score *score)
{
    const ms_bayes_model *model = posterior->model;
    bool missing[MS_MAX_DIMENSIONS];
    bool any = false;
    for (size_t j = 0; j < posterior->density.dimension; j++) {
        const ms_axis *axis = &posterior->axes[j];
        any |= missing[j] =
            !isfinite(axis->upper - axis->lower) || (j == model->count && axis->lower == 0);
    }
    if (any)
        return ms_refuse_missing(task, scoring, model, missing, "bounds on both sides",
                                 model->dispersion == 0 && missing[model->count]
                                     ? " (sigma2 must stay above 0, unless --sigma gives it)"
                                     : "",
                                 score);
    if (scoring->fit->df < (double)model->count)
        return ms_score_refuse(task, scoring, score,
                               "some parameters are redundant, so the model has no volume; fix "
                               "them with := or remove them");
    return MODSEL_OK;
}

/* Priors do not bound the reported fit, but FIA needs the maximum within the box it integrates. */
static ms_status refit_in_box(ms_task *task, const ms_scoring *scoring, ms_arena *arena,
                              ms_fit *fit)
{
    const ms_parametric *parametric = scoring->parametric;
    ms_declaration *bounded;
    MS_NEED(task, bounded = ms_arena_copy(arena, parametric->declarations,
                                          parametric->declaration_count, sizeof *bounded));
    for (size_t d = 0; d < parametric->declaration_count; d++) {
        ms_declaration *each = &bounded[d];
        ms_axis axis;
        if (each->fixed || &parametric->declarations[d] == parametric->variance ||
            !ms_axis_make(each, MS_PRIOR_UNIFORM, &axis))
            continue;
        each->lower = axis.lower;
        each->upper = axis.upper;
        if (each->start < each->lower || each->start > each->upper)
            each->start = NAN;
    }
    const ms_learner *learner;
    MS_TRY(scoring->learner->ops->redeclare(scoring->learner, task, bounded, arena, &learner));
    ms_request request = *scoring->request;
    request.warm = NULL;
    *fit = ms_fit_blank(request.rows.count);
    return learner->ops->fit(learner, task, &request, arena, fit);
}

/* The best nll within the bounds, which the variance's estimate may lie outside. */
static double bounded_nll(const ms_posterior *posterior, const ms_fit *fit)
{
    const ms_bayes_model *model = posterior->model;
    double dispersion = model->dispersion;
    if (dispersion == 0) {
        const ms_axis *axis = &posterior->axes[model->count];
        dispersion = fmin(fmax(fit->dispersion, axis->lower), axis->upper);
    }
    return -ms_bayes_log_likelihood(model, fit->deviance, dispersion);
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    MS_SCRATCH(scratch);
    ms_bayes_model model;
    ms_posterior posterior;
    MS_TRY(ms_bayes_model_make(task, scoring, &scratch, &model, score));
    if (!score->unavailable && model.noise_count > 0)
        return ms_score_refuse(task, scoring, score,
                               "it is not built for an estimated %s; fix that in a `with` clause, "
                               "or use evidence or mdl",
                               model.noise[0].declaration.name);
    if (!score->unavailable)
        MS_TRY(ms_posterior_make(task, scoring, &model, MS_PRIOR_UNIFORM, &scratch, &posterior,
                                 score));
    if (!score->unavailable)
        MS_TRY(require_box(task, scoring, &posterior, score));
    if (score->unavailable)
        return MODSEL_OK;
    ms_fit fit = *scoring->fit;
    bool outside = false;
    for (size_t j = 0; j < model.count; j++)
        outside |= model.parameters[j].estimate < posterior.axes[j].lower ||
                   model.parameters[j].estimate > posterior.axes[j].upper;
    if (outside)
        MS_TRY(refit_in_box(task, scoring, &scratch, &fit));
    if (!ms_fit_usable(&fit))
        return ms_score_refuse(task, scoring, score,
                               "the model cannot be fitted within its priors' ranges: %s",
                               fit.message);
    ms_integral volume;
    MS_TRY(ms_model_volume(task, &posterior, ms_bayes_seed(task, scoring), &volume));
    if (volume.log_value == -INFINITY)
        return ms_score_refuse(task, scoring, score,
                               "the Fisher matrix is singular throughout the bounds, as it is for "
                               "a threshold inside a comparison; use evidence or mdl");
    double k = (double)ms_bayes_dimension(&model);
    score->parts[0] = bounded_nll(&posterior, &fit);
    score->parts[1] = k / 2 * (log((double)model.target.rows.count) - MS_LOG_TWO_PI);
    score->parts[2] = volume.log_value;
    score->value = score->parts[0] + score->parts[1] + score->parts[2];
    return ms_integral_check(task, scoring, "fia", &volume, score);
}

const ms_criterion ms_criterion_fia = {
    .name = "fia",
    .title = "FIA",
    .scale = MS_SCALE_NATS,
    .traits = MS_APPROXIMATES_EVIDENCE | MS_MONTE_CARLO,
    .needs = MS_NEEDS_LEARNER,
    .needs_likelihood = true,
    .part_names = {"fit", "dimension", "geometry"},
    .parts_shown = 3,
    .compute = compute,
};
