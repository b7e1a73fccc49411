/* The widely applicable information criterion (Watanabe 2010), with the variance form of its
 * penalty (Gelman, Hwang & Vehtari 2014). */
#include "score/bayes/draws.h"
#include "score/bayes/pointwise.h"
#include "score/criteria.h"

/* Vehtari, Gelman & Gabry (2017) found WAIC unreliable past this variance of one row's
 * log-likelihood. */
static const double VARIANCE_LIMIT = 0.4;

static void row_term(size_t draws, double *logs, double *workspace, ms_row_term *term)
{
    double min;
    double max_log;
    double densities[MS_CHAINS];
    double squares[MS_CHAINS];
    ms_draws_range(draws, logs, &min, &max_log);
    double mean = ms_chain_sums(draws, logs, NULL, squares) / (double)draws;
    for (size_t draw = 0; draw < draws; draw++) {
        workspace[draw] = logs[draw] - max_log;
        logs[draw] -= mean;
    }
    ms_kernels_map(MS_OP_EXP, draws, workspace, workspace);
    double density = ms_chain_sums(draws, workspace, NULL, densities) / (double)draws;
    double variance = ms_chain_sums(draws, logs, logs, squares) / (double)(draws - 1);
    term->fitted = max_log + log(density);
    term->predictive = term->fitted - variance;
    term->diagnostic = variance;
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        term->influences[chain] = densities[chain] / density - squares[chain];
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    ms_pointwise rule = {row_term, .diagnostic_limit = VARIANCE_LIMIT};
    MS_TRY(ms_draws_score(task, scoring,
                          &(ms_draw_estimator){"waic", true, ms_pointwise_estimate, &rule}, score));
    if (score->unavailable || rule.flagged_count == 0)
        return MODSEL_OK;
    return ms_warn(
        task, scoring->arena, &scoring->warnings, "waic_variance",
        "waic may be too low: the log-likelihood of %zu %s has a posterior variance over "
        "%g (%.2f in row %zu); compare looic",
        rule.flagged_count, rule.flagged_count == 1 ? "row" : "rows", VARIANCE_LIMIT,
        rule.worst_diagnostic, rule.worst_row);
}

const ms_criterion ms_criterion_waic = {
    .name = "waic",
    .title = "WAIC",
    .scale = MS_SCALE_DEVIANCE,
    .traits = MS_MONTE_CARLO,
    .needs = MS_NEEDS_LEARNER,
    .needs_likelihood = true,
    .part_names = {"deviance", "effective_parameters"},
    .compute = compute,
};
