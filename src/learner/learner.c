#include "learner/learner.h"

#include "likelihood/errors.h"
#include "likelihood/noise.h"

/* A penalty is chosen at the starting noise and again at its first estimate. It is then kept, since
 * a choice that jumped between two penalties would never converge. */
enum { TUNED_ROUNDS = 2 };

typedef struct mean_model {
    const ms_learner *learner;
    const ms_request *request;
    ms_arena *arena;
    const ms_fit *last;
} mean_model;

ms_status ms_request_under(ms_task *task, const ms_likelihood *likelihood, ms_arena *arena,
                           ms_request *request)
{
    ms_data *data = ms_arena_copy(arena, request->data, 1, sizeof *data);
    MS_NEED(task, request->data = data);
    data->likelihood = *likelihood;
    return MODSEL_OK;
}

static ms_status fit_means(ms_task *task, void *state, const ms_data *data, size_t round,
                           double *means, bool *fitted)
{
    mean_model *model = state;
    ms_request *request = ms_arena_copy(model->arena, model->request, 1, sizeof *request);
    MS_NEED(task, request);
    MS_TRY(ms_request_under(task, &data->likelihood, model->arena, request));
    request->detail = false;
    if (round > 0) {
        request->warm = model->last;
        request->trust_search = true;
        request->keep_choices |= round >= TUNED_ROUNDS;
    }
    ms_fit *fit;
    MS_ALLOC(task, model->arena, fit, 1);
    MS_TRY(model->learner->ops->fit(model->learner, task, request, model->arena, fit));
    model->last = fit;
    *fitted = ms_fit_usable(fit) && fit->predictor;
    return *fitted ? ms_predict(task, fit->predictor, data, request->rows, means) : MODSEL_OK;
}

static ms_status fit_with_noise(const ms_learner *learner, ms_task *task, const ms_request *request,
                                ms_arena *arena, ms_fit *fit)
{
    MS_SCRATCH(scratch);
    ms_data *data = ms_arena_copy(arena, request->data, 1, sizeof *data);
    MS_NEED(task, data);
    ms_noise_estimate estimate;
    MS_TRY(ms_noise_fit(task, data, request->rows, fit_means,
                        &(mean_model){learner, request, &scratch, NULL}, &estimate));
    ms_request final = *request;
    final.data = data;
    MS_TRY(learner->ops->fit(learner, task, &final, arena, fit));
    fit->likelihood = data->likelihood;
    if (!ms_fit_usable(fit))
        return MODSEL_OK;
    if (!estimate.converged) {
        fit->status = MS_FIT_NOT_CONVERGED;
        fit->message = "the noise parameters were still changing when their steps ran out";
    }
    const ms_family *family = data->likelihood.family;
    ms_parameter *noise;
    MS_ALLOC(task, arena, noise, family->noise_count);
    for (size_t j = 0; j < family->noise_count; j++)
        noise[j] =
            (ms_parameter){family->noise[j].name, data->likelihood.noise[j], .se = estimate.se[j]};
    fit->noise = noise;
    fit->noise_count = family->noise_count;
    return MODSEL_OK;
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
    if (request->data->likelihood.family->noise_count > 0 && !learner->held_out_only)
        return fit_with_noise(learner, task, request, arena, fit);
    MS_TRY(learner->ops->fit(learner, task, request, arena, fit));
    fit->likelihood = request->data->likelihood;
    return MODSEL_OK;
}
