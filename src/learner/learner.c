#include "learner/learner.h"

#include "likelihood/errors.h"
#include "likelihood/noise.h"

/* A penalty is chosen afresh until an update of the noise gains less than this in nll, and at most
 * this often. It is then kept, since a choice that jumped between two would never converge. */
static const double TUNED_GAIN = 1;
enum { MAX_TUNED_ROUNDS = 5 };

/* The last fit is a search, which may find an optimum that is better by more than this in nll. The
 * noise is then fitted again from there, at most this often. */
static const double NEW_OPTIMUM = 1e-4;
enum { MAX_RESTARTS = 3 };

typedef struct mean_model {
    const ms_learner *learner;
    const ms_request *request;
    ms_arena *arena;
    const ms_fit *last, *best;
    size_t tuned_rounds;
} mean_model;

ms_status ms_request_under(ms_task *task, const ms_likelihood *likelihood, ms_arena *arena,
                           ms_request *request)
{
    ms_data *data = ms_arena_copy(arena, request->data, 1, sizeof *data);
    MS_NEED(task, request->data = data);
    data->likelihood = *likelihood;
    return MODSEL_OK;
}

static ms_status fit_means(ms_task *task, void *state, const ms_likelihood *likelihood, double gain,
                           double *means, bool *fitted)
{
    mean_model *model = state;
    ms_request *request = ms_arena_copy(model->arena, model->request, 1, sizeof *request);
    MS_NEED(task, request);
    MS_TRY(ms_request_under(task, likelihood, model->arena, request));
    request->detail = false;
    model->tuned_rounds = gain < TUNED_GAIN ? MAX_TUNED_ROUNDS : model->tuned_rounds;
    if (isfinite(gain)) {
        request->warm = model->last;
        request->continues = true;
        request->keep_choices |= ++model->tuned_rounds >= MAX_TUNED_ROUNDS;
    }
    ms_fit *fit;
    MS_ALLOC(task, model->arena, fit, 1);
    MS_TRY(model->learner->ops->fit(model->learner, task, request, model->arena, fit));
    model->last = fit;
    *fitted = ms_fit_usable(fit) && fit->predictor;
    return *fitted ? ms_predict(task, fit->predictor, request->data, request->rows, means)
                   : MODSEL_OK;
}

static void keep_fit(void *state)
{
    mean_model *model = state;
    model->best = model->last;
}

static ms_status fit_with_noise(const ms_learner *learner, ms_task *task, const ms_request *request,
                                ms_arena *arena, ms_fit *fit)
{
    MS_SCRATCH(scratch);
    ms_target target;
    MS_TRY(ms_target_make(task, request->data, request->rows, NULL, &scratch, &target));
    mean_model model = {learner, request, .arena = &scratch};
    const ms_mean_fitter fitter = {fit_means, learner->formula ? keep_fit : NULL, &model};
    ms_noise_estimate estimate;
    MS_TRY(ms_noise_fit(task, &target, &fitter, &estimate));
    for (int restarts = 0;; restarts++) {
        ms_request last = *request;
        MS_TRY(ms_request_under(task, &estimate.likelihood, arena, &last));
        if (model.best && ms_fit_usable(model.best)) {
            last.warm = model.best;
            last.continues = true;
        }
        MS_TRY(learner->ops->fit(learner, task, &last, arena, fit));
        if (!last.continues || !(fit->nll < estimate.nll - NEW_OPTIMUM) || estimate.failure ||
            restarts == MAX_RESTARTS)
            break;
        model.last = fit;
        MS_TRY(ms_noise_resume(task, &target, &fitter, &estimate));
    }
    fit->likelihood = estimate.likelihood;
    if (!ms_fit_usable(fit))
        return MODSEL_OK;
    if (estimate.failure)
        return ms_fit_fail(task, arena, fit, "%s", estimate.failure);
    if (!estimate.converged) {
        fit->status = MS_FIT_NOT_CONVERGED;
        fit->message = "the noise parameters were still changing when their steps ran out";
    }
    return ms_fit_set_noise(task, &estimate, arena, fit);
}

static ms_status fit_with_errors(const ms_learner *learner, ms_task *task,
                                 const ms_request *request, ms_arena *arena, ms_fit *fit)
{
    const ms_likelihood *likelihood = &request->data->likelihood;
    const char *text = likelihood->errors->text;
    *fit = ms_fit_blank(request->rows.count);
    if (!ms_likelihood_is_quadratic(likelihood))
        MS_TRY(ms_fit_fail(task, arena, fit, "%s needs the gaussian family with the identity link",
                           text));
    else if (!learner->fits_errors)
        MS_TRY(ms_fit_fail(task, arena, fit,
                           "%s is available only for formulas, terms, subsets and stepwise", text));
    else
        MS_TRY(learner->ops->fit(learner, task, request, arena, fit));
    if (!ms_fit_usable(fit))
        fit->likelihood = *likelihood;
    return MODSEL_OK;
}

ms_status ms_learner_fit(const ms_learner *learner, ms_task *task, const ms_request *request,
                         ms_arena *arena, ms_fit *fit)
{
    if (request->data->likelihood.errors)
        return fit_with_errors(learner, task, request, arena, fit);
    const ms_likelihood *likelihood = &request->data->likelihood;
    const bool is_free = ms_noise_is_free(likelihood);
    if (is_free && !learner->held_out_only && !learner->ops->fits_noise)
        return fit_with_noise(learner, task, request, arena, fit);
    MS_TRY(learner->ops->fit(learner, task, request, arena, fit));
    if (fit->noise_count > 0)
        return MODSEL_OK;
    fit->likelihood = *likelihood;
    if (is_free || likelihood->family->noise_count == 0 || !ms_fit_usable(fit))
        return MODSEL_OK;
    return ms_fit_set_noise(task, &(ms_noise_estimate){*likelihood, .se = {NAN, NAN}}, arena, fit);
}
