#include "score/bayes/posterior.h"

#include "base/parallel.h"
#include "expr/print.h"

enum { MAX_NAMED = 6 }; /* A longer list would bury the message's advice. */

/* Within this factor of its floor, a variance is rounding error. */
static const double NEARLY_EXACT = 1e4;

double ms_posterior_values(const ms_posterior *posterior, const double *point, double *values)
{
    values[posterior->model->count] = posterior->model->dispersion;
    return ms_axes_values(posterior->axes, posterior->density.dimension, point, values);
}

static double log_posterior(const void *state, size_t worker, const double *point)
{
    const ms_posterior *posterior = state;
    double values[MS_MAX_DIMENSIONS];
    double log_prior = ms_posterior_values(posterior, point, values);
    if (!isfinite(log_prior))
        return -INFINITY;
    double deviance = ms_pass_deviance(posterior->passes[worker], values, NULL);
    return log_prior + ms_bayes_log_likelihood(posterior->model, deviance,
                                               ms_bayes_dispersion(posterior->model, values));
}

ms_status ms_posterior_on_axes(ms_task *task, const ms_bayes_model *model, const ms_axis *axes,
                               ms_arena *arena, ms_posterior *posterior)
{
    *posterior = (ms_posterior){
        model, axes,
        .density = {ms_bayes_dimension(model), log_posterior, posterior, ms_pass_cost(model)}};
    size_t workers = ms_parallel_workers(task, 0);
    MS_ALLOC(task, arena, posterior->passes, workers);
    for (size_t w = 0; w < workers; w++)
        MS_TRY(ms_pass_new_sufficient(task, model, arena, &posterior->passes[w]));
    return MODSEL_OK;
}

/* A prior that is flat in the logarithm suits a dispersion, whose likelihood vanishes at both ends.
 * That of any other noise parameter levels off, so its prior needs ends. */
static ms_declaration with_default_range(const ms_bayes_model *model, size_t j)
{
    const ms_family *family = model->target.data->likelihood.family;
    const size_t place = model->noise_places[j];
    ms_declaration declaration = model->noise[j].declaration;
    if ((family->dispersion && place == 0) || declaration.prior.kind != MS_PRIOR_NONE)
        return declaration;
    if (declaration.lower == 0)
        declaration.lower = fmax(family->noise[place].lower, MS_MIN_DEFAULT_NOISE);
    if (isinf(declaration.upper))
        declaration.upper = fmin(family->noise[place].upper, MS_MAX_DEFAULT_NOISE);
    return declaration;
}

ms_status ms_posterior_make(ms_task *task, const ms_scoring *scoring, const ms_bayes_model *model,
                            ms_prior_kind flat_variance, ms_arena *arena, ms_posterior *posterior,
                            ms_score *score)
{
    size_t dimension = ms_bayes_dimension(model);
    ms_axis *axes;
    MS_ALLOC(task, arena, axes, dimension);
    for (size_t j = 0; j < dimension; j++) {
        const ms_declaration *declaration = &ms_bayes_parameter_at(model, j)->declaration;
        ms_declaration ranged;
        if (j >= model->count && model->noise_count > 0 && flat_variance == MS_PRIOR_LOGUNIFORM) {
            ranged = with_default_range(model, j - model->count);
            declaration = &ranged;
        }
        if (!ms_axis_make(declaration, j < model->count ? MS_PRIOR_UNIFORM : flat_variance,
                          &axes[j]))
            return ms_score_refuse(task, scoring, score,
                                   "the prior of %s has next to no mass within its bounds; change "
                                   "one or the other",
                                   declaration->name);
    }
    const ms_axis *variance = model->dispersion == 0 ? &axes[model->count] : NULL;
    if (variance && variance->lower == 0 && variance->prior.kind != MS_PRIOR_INVGAMMA &&
        model->variance.estimate <= NEARLY_EXACT * model->target.variance_floor)
        return ms_score_refuse(
            task, scoring, score,
            "the fit is exact, so nothing keeps the noise above 0; give --sigma, "
            "or a positive lower bound to sigma2");
    if (model->noise_count > 0 && model->target.data->likelihood.family->dispersion &&
        model->noise_places[0] == 0 &&
        (ms_likelihood_limit(&model->target.data->likelihood, 0) ||
         model->noise[0].estimate <= NEARLY_EXACT * model->target.scale_floor))
        return ms_score_refuse(task, scoring, score,
                               "the fit is exact, so nothing keeps the noise above 0; fix %s in a "
                               "`with` clause",
                               model->noise[0].declaration.name);
    return ms_posterior_on_axes(task, model, axes, arena, posterior);
}

bool ms_variance_is_unimodal(const ms_posterior *posterior)
{
    const ms_bayes_model *model = posterior->model;
    if (model->dispersion > 0)
        return model->noise_count == 0;
    ms_prior_kind kind = posterior->axes[model->count].prior.kind;
    return kind != MS_PRIOR_NORMAL && kind != MS_PRIOR_CAUCHY && kind != MS_PRIOR_BETA;
}

/* A linear model under these links and priors is log-concave. With an unknown variance, a normal
 * prior that conflicts with the data can add a second mode. */
bool ms_posterior_is_unimodal(const ms_posterior *posterior)
{
    const ms_bayes_model *model = posterior->model;
    bool concave = ms_likelihood_is_convex(&model->target.data->likelihood);
    if (model->tape || !concave || !ms_variance_is_unimodal(posterior))
        return false;
    for (size_t j = 0; j < model->count; j++) {
        ms_prior_kind kind = posterior->axes[j].prior.kind;
        if (kind != MS_PRIOR_UNIFORM && (kind != MS_PRIOR_NORMAL || model->dispersion == 0))
            return false;
    }
    return true;
}

/* Suggests bounds from twice the estimate's magnitude, rounded up to a power of ten. */
static void add_example(ms_text *text, const ms_bayes_parameter *parameter, bool is_variance)
{
    const ms_declaration *declaration = &parameter->declaration;
    double size = parameter->estimate == 0 ? 1 : fabs(parameter->estimate);
    double limit = pow(10, ceil(log10(2 * size)));
    bool has_lower = is_variance ? declaration->lower > 0 : isfinite(declaration->lower);
    double lower = is_variance ? limit / 1000 : parameter->estimate > 0 ? 0 : -limit;
    lower = has_lower ? declaration->lower : lower;
    ms_text_printf(text, "%g <= ", lower);
    ms_name_print(declaration->name, MS_NOTATION_MODSEL, text);
    ms_text_printf(text, " <= %g", isfinite(declaration->upper) ? declaration->upper : limit);
}

ms_status ms_refuse_missing(ms_task *task, const ms_scoring *scoring, const ms_bayes_model *model,
                            const bool *missing, const char *need, const char *advice,
                            ms_score *score)
{
    MS_TEXT(names);
    MS_TEXT(example);
    size_t dimension = ms_bayes_dimension(model);
    for (size_t position = 0; position < dimension; position++)
        for (size_t j = 0; j < dimension; j++) {
            const ms_bayes_parameter *parameter = ms_bayes_parameter_at(model, j);
            if (parameter->position != position || !missing[j] ||
                !ms_text_next_item(&names, MAX_NAMED))
                continue;
            ms_text_add(&names, parameter->declaration.name);
            ms_text_add(&example, names.item_count > 1 ? ", " : "");
            add_example(&example, parameter, j >= model->count);
        }
    ms_text_add(&example, names.item_count > MAX_NAMED ? ", ..." : "");
    MS_TRY(ms_text_end_list(&names, task, MAX_NAMED));
    MS_TRY(ms_text_finish(&example, task));
    return ms_score_refuse(task, scoring, score, "%s %s no %s; add, for example: where %s%s",
                           ms_text_string(&names), names.item_count > 1 ? "have" : "has", need,
                           ms_text_string(&example), advice);
}
