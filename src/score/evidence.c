/* Minus the log of the marginal likelihood (Kass & Raftery 1995). */
#include "score/bayes/default_prior.h"
#include "score/bayes/integrate.h"
#include "score/bayes/marginal.h"
#include "score/bayes/ordering.h"
#include "score/criteria.h"
#include "score/gaussian_marginal.h"

static ms_status refuse_mixed_transforms(ms_task *task, const ms_scoring *scoring, ms_score *score)
{
    return ms_score_refuse(
        task, scoring, score,
        "the candidates' left sides differ, and the default prior is flat on "
        "each one's own scale; give proper priors in `where`, or use fbf or bic");
}

static ms_status penalised_evidence(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    const ms_learner *learner = scoring->learner;
    if (learner->ops->evidence)
        MS_TRY(learner->ops->evidence(learner, task, scoring->request, scoring->fit, &score->value,
                                      &score->basis));
    if (isnan(score->value))
        return ms_score_refuse(
            task, scoring, score,
            "of the tuned families, only gaussian ridge and kernel with a positive "
            "lambda have an evidence; use cv, or give priors to a terms model");
    return scoring->mixed_transforms ? refuse_mixed_transforms(task, scoring, score) : MODSEL_OK;
}

static ms_status integrate(ms_task *task, ms_scoring *scoring, bool default_prior, ms_score *score)
{
    MS_SCRATCH(scratch);
    ms_bayes_model model;
    MS_TRY(ms_bayes_model_make(task, scoring, &scratch, &model, score));
    if (!score->unavailable && default_prior)
        MS_TRY(ms_default_prior_apply(task, scoring, &model, score));
    ms_posterior posterior;
    if (!score->unavailable)
        MS_TRY(ms_posterior_make(task, scoring, &model, MS_PRIOR_UNIFORM, &scratch, &posterior,
                                 score));
    if (score->unavailable)
        return MODSEL_OK;
    bool missing[MS_MAX_DIMENSIONS];
    bool any = false;
    for (size_t j = 0; j < posterior.density.dimension; j++)
        any |= missing[j] = !posterior.axes[j].proper;
    if (any && !default_prior)
        return ms_refuse_missing(task, scoring, &model, missing, "proper prior",
                                 " (bounds mean a uniform prior); or use fbf, which needs none",
                                 score);

    ms_mode mode;
    ms_density density;
    size_t first;
    ms_integrand integrand;
    ms_integral integral;
    MS_TRY(ms_mode_find(task, &posterior, &scratch, &mode));
    MS_TRY(ms_marginal_make(task, &posterior, &scratch, &density, &first));
    MS_TRY(ms_restrict_to_ordered(task, scoring->parametric, first, &scratch, &posterior, &density,
                                  &mode));
    MS_TRY(ms_integrand_for_integral(task, &posterior, &mode, &density, first,
                                     ms_bayes_seed(task, scoring), &scratch, &integrand));
    MS_TRY(ms_integrand_integrate(task, &integrand, &integral));
    score->value = -integral.log_value;
    return ms_integral_check(task, scoring, "evidence", &integral, score);
}

/* The g-prior is defined for the coefficients of a design, and applies unless any prior is given.
 */
static bool takes_default_prior(const ms_parametric *parametric)
{
    for (size_t d = 0; d < parametric->declaration_count; d++)
        if (ms_declaration_has_prior(&parametric->declarations[d]))
            return false;
    return parametric->expr.count == 0;
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    const ms_data *data = scoring->request->data;
    if (scoring->fit->shrunken)
        return penalised_evidence(task, scoring, score);
    MS_TRY(ms_scoring_find_parameters(task, scoring));
    /* The default prior's scale would depend on noise parameters that are yet to be estimated. */
    if (!scoring->parametric || !takes_default_prior(scoring->parametric) ||
        ms_noise_is_free(&data->likelihood))
        return integrate(task, scoring, false, score);

    if (scoring->mixed_transforms)
        return refuse_mixed_transforms(task, scoring, score);
    score->basis = scoring->parametric->intercept ? MS_EVIDENCE_DEFAULT : MS_EVIDENCE_NO_INTERCEPT;
    if (ms_likelihood_is_quadratic(&data->likelihood)) {
        score->value = ms_default_evidence_exact(scoring);
        return MODSEL_OK;
    }
    if (data->likelihood.family->is_quadratic)
        return ms_score_refuse(task, scoring, score,
                               "the gaussian family has a default prior only with the identity "
                               "link; give each parameter a prior in `where`, or use fbf");
    return integrate(task, scoring, true, score);
}

const ms_criterion ms_criterion_evidence = {
    .name = "evidence",
    .title = "evidence",
    .scale = MS_SCALE_NATS,
    .traits = MS_MARGINAL_LIKELIHOOD | MS_APPROXIMATES_EVIDENCE | MS_MONTE_CARLO,
    .needs = MS_NEEDS_LEARNER,
    .needs_likelihood = true,
    .compute = compute,
};
