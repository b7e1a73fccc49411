/* The deviance information criterion (Spiegelhalter, Best, Carlin & van der Linde 2002). */
#include "score/bayes/draws.h"
#include "score/criteria.h"

static const double SIGNIFICANT_ERRORS = 3; /* Noise seldom exceeds three standard errors. */
static const double ROUNDING = 1e-6;        /* This allows for rounding where the error is 0. */

/* -2 log-likelihood at the posterior means of the parameters and of the logarithms of the
 * dispersion or the noise parameters. */
static double deviance_at_mean(const ms_posterior *posterior, const double *means)
{
    const ms_bayes_model *model = posterior->model;
    double values[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < posterior->density.dimension; j++)
        values[j] = j < model->count ? means[j] : exp(means[j]);
    double deviance = ms_pass_deviance(posterior->passes[0], values, NULL);
    return -2 * ms_bayes_log_likelihood(model, deviance, ms_bayes_dispersion(model, values));
}

/* The Monte Carlo error comes from the jackknife, leaving out one chain at a time. */
static ms_status estimate(ms_task *task, ms_scoring *scoring, const ms_chains *chains, size_t steps,
                          void *state, ms_score *score)
{
    (void)state;
    MS_SCRATCH(scratch);
    size_t width = chains->width;
    double *chain_means;
    double *overall_means;
    MS_ALLOC(task, &scratch, chain_means, MS_CHAINS * width);
    MS_ALLOC(task, &scratch, overall_means, width);
    for (size_t draw = 0; draw < steps * MS_CHAINS; draw++) {
        const double *values = ms_chains_draw(chains, draw);
        for (size_t j = 0; j < width; j++)
            chain_means[draw % MS_CHAINS * width + j] +=
                (j >= chains->posterior->model->count && j < width - 1 ? log(values[j])
                                                                       : values[j]) /
                (double)steps;
    }
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        ms_axpy(width, 1.0 / MS_CHAINS, chain_means + chain * width, overall_means);
    double jackknife[MS_CHAINS];
    for (size_t chain = 0; chain < MS_CHAINS; chain++) {
        double *means = chain_means + chain * width;
        for (size_t j = 0; j < width; j++)
            means[j] = (MS_CHAINS * overall_means[j] - means[j]) / (MS_CHAINS - 1);
        jackknife[chain] = 2 * means[width - 1] - deviance_at_mean(chains->posterior, means);
    }
    score->parts[0] = deviance_at_mean(chains->posterior, overall_means);
    score->parts[1] = overall_means[width - 1] - score->parts[0];
    score->value = score->parts[0] + 2 * score->parts[1];
    score->se = (MS_CHAINS - 1) * ms_error_of_replicates(MS_CHAINS, jackknife);
    /* A significantly negative effective number of parameters would reward a model whose posterior
     * mean summarises it badly. */
    if (!isfinite(score->value) || score->parts[1] < -SIGNIFICANT_ERRORS * score->se - ROUNDING)
        return ms_score_refuse(task, scoring, score,
                               "the posterior's mean fits worse than its draws do, as it does "
                               "between two peaks or beside a bent ridge; use waic or looic");
    return MODSEL_OK;
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    return ms_draws_score(task, scoring, &(ms_draw_estimator){"dic", .estimate = estimate}, score);
}

const ms_criterion ms_criterion_dic = {
    .name = "dic",
    .title = "DIC",
    .scale = MS_SCALE_DEVIANCE,
    .traits = MS_MONTE_CARLO,
    .needs = MS_NEEDS_LEARNER,
    .needs_likelihood = true,
    .part_names = {"deviance", "effective_parameters"},
    .parts_shown = 2,
    .compute = compute,
};
