/* Checks a criterion's requirements before computing it, and builds scores and their weights. */
#include "score/criterion.h"

#include <math.h>

/* An effective df is a rounded sum of filter factors, so it may fall just short of n. */
static const double DF_ROUNDING = 1e-9;

/* The criteria with these traits know no error structure. */
enum {
    NEEDS_PLAIN_ERRORS = MS_SUMS_RESIDUALS | MS_AVERAGES_LEVERAGES | MS_MARGINAL_LIKELIHOOD |
                         MS_VC_BOUND | MS_MONTE_CARLO
};

ms_score ms_score_blank(void)
{
    return (ms_score){.value = NAN, .se = NAN, .parts = {NAN, NAN, NAN}};
}

ms_status ms_score_refuse(ms_task *task, const ms_scoring *scoring, ms_score *score,
                          const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *reason = ms_arena_vprintf(scoring->arena, format, arguments);
    va_end(arguments);
    *score = ms_score_blank();
    MS_NEED(task, score->unavailable = reason);
    return MODSEL_OK;
}

ms_status ms_score_penalised(const ms_fit *fit, double penalty, ms_score *score)
{
    score->parts[0] = 2 * fit->nll;
    score->parts[1] = penalty;
    score->value = 2 * fit->nll + penalty;
    return MODSEL_OK;
}

/* These integrate over, simulate, bound or take the residuals of a single linear predictor. */
const char *ms_criterion_refuses_family(const ms_criterion *criterion, const ms_family *family)
{
    if (family->is_categorical &&
        ms_criterion_has(criterion, MS_MONTE_CARLO | MS_VC_BOUND | MS_SUMS_RESIDUALS))
        return "it is not available for the multinomial family; use aic, bic or cv";
    return NULL;
}

/* The reasons are string constants, since a search scores millions of models. */
static const char *unmet_requirement(const ms_criterion *criterion, const ms_scoring *scoring)
{
    const ms_fit *fit = scoring->fit;
    if (scoring->request->data->likelihood.errors &&
        (criterion->needs_one_scale || ms_criterion_has(criterion, NEEDS_PLAIN_ERRORS)))
        return "it is not available with ar, random effects, a sigma expression or --covariance; "
               "use aic, bic or cv";
    const char *refusal =
        ms_criterion_refuses_family(criterion, scoring->request->data->likelihood.family);
    if (refusal)
        return refusal;
    if (criterion->needs_one_scale && !scoring->request->data->likelihood.family->is_quadratic)
        return "it needs a residual sum of squares, so the gaussian family; use aic or cv";
    if (criterion->needs_one_scale && scoring->mixed_transforms)
        return "the candidates' left sides differ, so their residuals are on different scales; "
               "use aic, bic or cv";
    if (criterion->needs_likelihood && isnan(fit->nll))
        return "a model fitted elsewhere has no likelihood; use cv";
    if (criterion->needs_likelihood && fit->df >= (double)fit->rows - DF_ROUNDING)
        return "the model has as many parameters as there are rows; use cv, or a smaller model";
    if ((criterion->needs & MS_NEEDS_VARIANCE) && !(scoring->reference_variance > 0))
        return "no unpenalised model of this run leaves residuals to estimate the noise from; "
               "give --sigma, or use gcv";
    return NULL;
}

ms_status ms_criterion_score(const ms_criterion *criterion, ms_task *task, ms_scoring *scoring,
                             ms_score *score)
{
    *score = ms_score_blank();
    score->unavailable = unmet_requirement(criterion, scoring);
    if (score->unavailable)
        return MODSEL_OK;
    MS_TRY(criterion->compute(task, scoring, score));
    if (!score->unavailable && !isfinite(score->value)) {
        *score = ms_score_blank();
        score->unavailable = "it is not finite for this fit";
    }
    return MODSEL_OK;
}

double ms_criterion_log_weight(const ms_criterion *criterion, double value)
{
    if (criterion->scale == MS_SCALE_DEVIANCE)
        return -0.5 * value;
    return criterion->scale == MS_SCALE_NATS ? -value : NAN;
}
