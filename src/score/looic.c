/* Leave-one-out cross-validation of the log predictive density, by Pareto-smoothed importance
 * sampling (Vehtari, Gelman & Gabry 2017). */
#include "numeric/integrate/pareto.h"
#include "score/bayes/draws.h"
#include "score/bayes/pointwise.h"
#include "score/criteria.h"

/* Past this Pareto shape the weights have no mean. */
static const double MAX_SHAPE = 1;
/* Limits on the range of a row's log-likelihood. Below the first, its weights differ by a factor of
 * 2 at most and need no smoothing. Clamping at the second keeps exp() from overflowing. */
static const double MIN_SMOOTHED_RANGE = 0.7;
static const double MAX_RANGE = 600;

static void row_term(size_t draws, double *logs, double *workspace, ms_row_term *term)
{
    double min;
    double max;
    ms_draws_range(draws, logs, &min, &max);
    /* The density is 1/weight until the weights are smoothed. */
    double *weights = workspace;
    double *densities = logs;
    for (size_t draw = 0; draw < draws; draw++)
        densities[draw] = logs[draw] - min;
    for (size_t draw = 0; max - min > MAX_RANGE && draw < draws; draw++)
        densities[draw] = fmin(densities[draw], MAX_RANGE);
    ms_kernels_map(MS_OP_EXP, draws, densities, densities);
    for (size_t draw = 0; draw < draws; draw++)
        weights[draw] = 1 / densities[draw];
    term->diagnostic =
        max - min > MIN_SMOOTHED_RANGE ? ms_pareto_smooth(draws, weights) : -INFINITY;
    double products[MS_CHAINS];
    double totals[MS_CHAINS];
    term->fitted = min + log(ms_chain_sums(draws, densities, NULL, totals) / (double)draws);
    double product = ms_chain_sums(draws, weights, densities, products) / (double)draws;
    double total = ms_chain_sums(draws, weights, NULL, totals) / (double)draws;
    term->predictive = min + log(product / total);
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        term->influences[chain] = products[chain] / product - totals[chain] / total;
}

static ms_status estimate(ms_task *task, ms_scoring *scoring, const ms_chains *chains, size_t steps,
                          void *state, ms_score *score)
{
    const ms_pointwise *rule = state;
    MS_TRY(ms_pointwise_estimate(task, scoring, chains, steps, state, score));
    if (score->unavailable || rule->worst_diagnostic <= MAX_SHAPE)
        return MODSEL_OK;
    return ms_score_refuse(task, scoring, score,
                           "row %zu sways the posterior too much to be left out by reweighting "
                           "(Pareto k %.2f); use loo or cv, which refit",
                           rule->worst_row, rule->worst_diagnostic);
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    ms_pointwise rule = {row_term, .diagnostic_limit = MS_PARETO_LIMIT};
    MS_TRY(
        ms_draws_score(task, scoring, &(ms_draw_estimator){"looic", true, estimate, &rule}, score));
    if (score->unavailable || rule.flagged_count == 0)
        return MODSEL_OK;
    return ms_warn(task, scoring->arena, &scoring->warnings, "pareto_k",
                   "looic may be too low: %zu %s a Pareto k over %g (%.2f in row %zu); loo and cv "
                   "refit instead",
                   rule.flagged_count, rule.flagged_count == 1 ? "row has" : "rows have",
                   MS_PARETO_LIMIT, rule.worst_diagnostic, rule.worst_row);
}

const ms_criterion ms_criterion_looic = {
    .name = "looic",
    .title = "LOOIC",
    .scale = MS_SCALE_DEVIANCE,
    .traits = MS_MONTE_CARLO,
    .needs = MS_NEEDS_LEARNER,
    .needs_likelihood = true,
    .part_names = {"deviance", "effective_parameters"},
    .compute = compute,
};
