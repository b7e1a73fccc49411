/* Leave-one-out cross-validation of the log predictive density, by Pareto-smoothed importance
 * sampling (Vehtari, Gelman & Gabry 2017). */
#include "numeric/integrate/pareto.h"
#include "score/bayes/draws.h"
#include "score/bayes/pointwise.h"
#include "score/criteria.h"

/* Past this Pareto shape the weights have no mean. */
static const double HOPELESS_SHAPE = 1;
/* Ranges of a row's log-likelihood. Within the first its weights have no tail worth fitting, and
 * holding them within the second changes nothing that the shape would let through. */
static const double EVEN_RANGE = 0.7;
static const double WIDEST_RANGE = 600;

static void share_of_row(size_t draws, double *logs, double *workspace, ms_row_share *share)
{
    double least;
    double most;
    ms_draws_range(draws, logs, &least, &most);
    /* The density is 1/weight until the weights are smoothed. */
    double *weights = workspace;
    double *densities = logs;
    for (size_t draw = 0; draw < draws; draw++)
        densities[draw] = logs[draw] - least;
    for (size_t draw = 0; most - least > WIDEST_RANGE && draw < draws; draw++)
        densities[draw] = fmin(densities[draw], WIDEST_RANGE);
    ms_kernels_map(MS_OP_EXP, draws, densities, densities);
    for (size_t draw = 0; draw < draws; draw++)
        weights[draw] = 1 / densities[draw];
    share->alarm = most - least > EVEN_RANGE ? ms_pareto_smooth(draws, weights) : -INFINITY;
    double products[MS_CHAINS];
    double totals[MS_CHAINS];
    share->fitted = least + log(ms_chain_sums(draws, densities, NULL, totals) / (double)draws);
    double product = ms_chain_sums(draws, weights, densities, products) / (double)draws;
    double total = ms_chain_sums(draws, weights, NULL, totals) / (double)draws;
    share->predictive = least + log(product / total);
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        share->influences[chain] = products[chain] / product - totals[chain] / total;
}

static ms_status estimate(ms_task *task, ms_scoring *scoring, const ms_chains *chains, size_t steps,
                          void *state, ms_score *score)
{
    const ms_pointwise *rule = state;
    MS_TRY(ms_pointwise_estimate(task, scoring, chains, steps, state, score));
    if (score->unavailable || rule->worst_alarm <= HOPELESS_SHAPE)
        return MODSEL_OK;
    return ms_score_refuse(task, scoring, score,
                           "row %zu sways the posterior too much to be left out by reweighting "
                           "(Pareto k %.2f); use loo or cv, which refit",
                           rule->worst_row, rule->worst_alarm);
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    ms_pointwise rule = {share_of_row, .alarm_limit = MS_PARETO_LIMIT};
    MS_TRY(
        ms_draws_score(task, scoring, &(ms_draw_estimator){"looic", true, estimate, &rule}, score));
    if (score->unavailable || rule.alarm_count == 0)
        return MODSEL_OK;
    return ms_warn(task, scoring->arena, &scoring->warnings, "pareto_k",
                   "looic may be too low: %zu %s a Pareto k over %g (%.2f in row %zu); loo and cv "
                   "refit instead",
                   rule.alarm_count, rule.alarm_count == 1 ? "row has" : "rows have",
                   MS_PARETO_LIMIT, rule.worst_alarm, rule.worst_row);
}

const ms_criterion ms_criterion_looic = {
    .name = "looic",
    .title = "LOOIC",
    .scale = MS_SCALE_DEVIANCE,
    .needs = MS_NEEDS_LEARNER,
    .needs_likelihood = true,
    .part_names = {"deviance", "effective_parameters"},
    .compute = compute,
};
