/* The learner that fits terms among which some are smooth. */
#include "fit/clustered.h"
#include "fit/learners.h"
#include "fit/smooth/additive.h"
#include "likelihood/errors.h"

#include <math.h>

typedef struct additive_learner {
    ms_learner base;
    size_t knots;
} additive_learner;

static ms_status fit_additive(const ms_learner *learner, ms_task *task, const ms_request *request,
                              ms_arena *arena, ms_fit *fit)
{
    MS_SCRATCH(scratch);
    const ms_data *data = request->data;
    ms_additive_fit f = {task,    learner->terms,  !ms_terms_find_smooth(learner->terms),
                         request, arena,           &scratch,
                         fit,     .predictors = 1, .likelihood = data->likelihood};
    f.knots = ((const additive_learner *)learner)->knots;
    *fit = ms_fit_blank(request->rows.count);
    if (request->rows.count == 0)
        return ms_fit_fail(task, arena, fit, "there are no rows to fit");
    MS_TRY(ms_target_make(task, data, request->rows, &learner->transform, &scratch, &f.target));
    if (f.target.error)
        return ms_fit_fail(task, arena, fit, "%s", f.target.error);
    if (data->likelihood.family->is_categorical) {
        bool occurs[MS_MAX_CLASSES];
        f.predictors = ms_classes_occurring(request->rows.count, f.target.y, occurs) - 1;
        if (f.predictors == 0)
            return ms_fit_fail(task, arena, fit, "every row is of the same class");
        for (size_t place = 0, k = 0; k <= f.predictors; place++)
            if (occurs[place])
                f.classes[k++] = place;
    }
    MS_TRY(ms_additive_design(&f));
    if (ms_fit_usable(fit) && f.columns == 0)
        return ms_fit_fail(task, arena, fit, "the model has no columns");
    if (ms_fit_usable(fit))
        MS_TRY(ms_additive_solve(&f));
    return ms_fit_usable(fit) ? ms_additive_record(&f) : MODSEL_OK;
}

/* Points `*fit` at the same fit in detail, which is made again if need be. */
static ms_status in_detail(const ms_learner *learner, ms_task *task, const ms_request *request,
                           ms_arena *arena, const ms_fit **fit)
{
    const ms_additive_state *state = (*fit)->state;
    if (state->leverages || (*fit)->predictor->class_count > 0)
        return MODSEL_OK;
    ms_request again = *request;
    ms_fit *detailed;
    again.warm = *fit;
    again.keep_choices = again.detail = true;
    MS_ALLOC(task, arena, detailed, 1);
    MS_TRY(fit_additive(learner, task, &again, arena, detailed));
    *fit = ms_fit_usable(detailed) ? detailed : *fit;
    return MODSEL_OK;
}

static ms_status find_leverages(const ms_learner *learner, ms_task *task, const ms_request *request,
                                const ms_fit *fit, double *leverages, bool *exact)
{
    MS_SCRATCH(scratch);
    MS_TRY(in_detail(learner, task, request, &scratch, &fit));
    const ms_additive_state *state = fit->state;
    *exact = state->leverages && ms_likelihood_is_quadratic(&request->data->likelihood);
    for (size_t i = 0; i < request->rows.count; i++)
        leverages[i] = state->leverages ? state->leverages[i] : NAN;
    return MODSEL_OK;
}

static ms_status group_left_out(const ms_learner *learner, ms_task *task, const ms_request *request,
                                const ms_fit *fit, double *residuals)
{
    MS_SCRATCH(scratch);
    MS_TRY(in_detail(learner, task, request, &scratch, &fit));
    const ms_additive_state *state = fit->state;
    ms_predictor unit = *fit->predictor;
    ms_target target;
    unit.root = state->root;
    MS_TRY(
        ms_target_make(task, request->data, request->rows, &learner->transform, &scratch, &target));
    return ms_cluster_left_out(task, &target, &unit, residuals);
}

static const ms_learner_ops OPS = {.fit = fit_additive,
                                   .fits_noise = true,
                                   .leverages = find_leverages,
                                   .group_left_out = group_left_out};

ms_status ms_additive_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                            ms_arena *arena, const ms_learner **learner)
{
    const ms_terms *terms = statement->terms;
    MS_TRY(ms_arguments_allow(task, statement, "k"));
    if (terms->declaration_count > 0 || data->likelihood.errors)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "%s: %s is not available with smooth terms; ns(x, 4) is a spline that "
                       "allows it",
                       statement->name,
                       data->likelihood.errors ? data->likelihood.errors->text : "`where`");
    additive_learner *made;
    MS_ALLOC(task, arena, made, 1);
    MS_TRY(ms_argument_count(task, statement, "k", 3, MS_MAX_SPLINE_KNOTS - 1, &made->knots));
    made->base = (ms_learner){
        .ops = &OPS, .transform = terms->transform, .terms = terms, .for_prediction = true};
    *learner = &made->base;
    return MODSEL_OK;
}
