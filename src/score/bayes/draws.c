#include "score/bayes/draws.h"

#include "numeric/integrate/mixing.h"
#include "numeric/sort.h"
#include "numeric/summary.h"
#include "score/bayes/integrate.h"
#include "score/bayes/tails.h"

enum {
    MIN_DRAWS = 2048,        /* one batch of every chain */
    MAX_FIRST_DRAWS = 16384, /* enough for a first estimate of the error */
    MAX_DRAWS = 1 << 20,     /* the most that Pareto smoothing is sized for */
    /* Sampling stops here where even the whole budget would not reach the tolerance. */
    COARSE_DRAWS = 1 << 16,
    MAX_NUMBERS = 1 << 24, /* stored values, which take 128 MB */
    /* With fewer, the coefficients' posterior has no variance. */
    MIN_RESIDUAL_DOF = 3
};

/* The budgets count rows of data times draws. */
static const double FIRST_BUDGET = 1e6;
static const double BUDGET = 5e8;

static const double TOLERANCE = 0.05; /* An error this small barely moves a model's weight. */
/* The first standard is that of Vehtari et al. (2021); chains below the second are refused. */
static const ms_mixing MIXED = {.r_hat = 1.01, .effective_size = 400};
static const ms_mixing USABLE = {.r_hat = 1.1, .effective_size = 100};
static const double SAFETY = 0.85;  /* Aim below the tolerance, since the error is uncertain. */
static const double MAX_GROWTH = 8; /* The error is checked again before the draws grow more. */

struct ms_draws {
    const char *unavailable;
    ms_bayes_model model;
    ms_posterior posterior;
    ms_chains chains;
    size_t first_steps;
};

static size_t whole_batches(double steps)
{
    return (size_t)ceil(steps / MS_CHAIN_BATCH) * MS_CHAIN_BATCH;
}

static ms_status require_residual_dof(ms_task *task, const ms_scoring *scoring,
                                      const ms_posterior *posterior, ms_score *score)
{
    const ms_bayes_model *model = posterior->model;
    if (ms_bayes_dimension(model) == model->count)
        return MODSEL_OK;
    const ms_axis *variance = &posterior->axes[model->count];
    size_t flat = 0;
    for (size_t j = 0; j < model->count; j++)
        flat += !posterior->axes[j].proper;
    if (!variance->proper && model->target.rows.count < flat + MIN_RESIDUAL_DOF)
        return ms_score_refuse(task, scoring, score,
                               "flat priors need %d more rows than parameters; give --sigma, or "
                               "priors in `where`",
                               MIN_RESIDUAL_DOF);
    return MODSEL_OK;
}

static ms_status start_chains(ms_task *task, ms_scoring *scoring, struct ms_draws *draws,
                              ms_score *score)
{
    MS_SCRATCH(scratch);
    const ms_posterior *posterior = &draws->posterior;
    uint64_t seed = ms_bayes_seed(task, scoring);
    bool redundant = scoring->fit->df < (double)draws->model.count;
    if (!redundant && ms_chains_can_be_exact(posterior)) {
        ms_chains_init(posterior, MS_CHAINS_EXACT, seed, &draws->chains);
        return MODSEL_OK;
    }

    ms_mode mode;
    ms_tails tails;
    MS_TRY(ms_mode_find(task, posterior, &scratch, &mode));
    MS_TRY(ms_tails_probe(task, posterior, &mode, redundant, &tails));
    if (tails.any_improper)
        return ms_refuse_missing(task, scoring, &draws->model, tails.improper,
                                 "limit set by the data, so flat priors leave the posterior "
                                 "improper",
                                 "", score);
    if (tails.level)
        MS_TRY(ms_warn(task, scoring->arena, &scoring->warnings, "flat_prior",
                       "the likelihood levels off far from the fit, so the flat prior of %s was "
                       "ended %d standard deviations away; give it bounds to say what you mean",
                       tails.level, MS_FLAT_PRIOR_SDS));
    ms_integrand integrand;
    ms_population population = {0};
    bool may_miss_modes = false;
    MS_TRY(ms_integrand_for_draws(task, posterior, &mode, seed, scoring->scratch, &integrand));
    if (integrand.nearly_normal)
        return ms_chains_start_at_modes(task, posterior, &integrand.modes.mixture, seed,
                                        scoring->scratch, &draws->chains);
    MS_TRY(ms_integrand_sample(task, &integrand, scoring->scratch, &population, &may_miss_modes));
    if (population.count == 0)
        return ms_score_refuse(task, scoring, score,
                               "the sampler could not reach the posterior; give narrower bounds or "
                               "priors in `where`");
    if (may_miss_modes)
        MS_TRY(ms_warn_of_narrow_modes(task, scoring));
    return ms_chains_start_from(task, posterior, &population, seed, scoring->scratch,
                                &draws->chains);
}

/* Reports each parameter's posterior mean, standard deviation and equal-tailed interval. */
static ms_status summarise(ms_task *task, ms_scoring *scoring, const struct ms_draws *draws)
{
    MS_SCRATCH(scratch);
    size_t dimension = ms_bayes_dimension(&draws->model);
    size_t count = draws->first_steps * MS_CHAINS;
    size_t tail_count = (size_t)((1 - task->options->level) / 2 * (double)count);
    ms_posterior_summary *summaries;
    double *values;
    MS_ALLOC(task, scoring->arena, summaries, dimension);
    MS_ALLOC(task, &scratch, values, count);
    for (size_t j = 0; j < dimension; j++) {
        const ms_bayes_parameter *parameter = ms_bayes_parameter_at(&draws->model, j);
        ms_posterior_summary *summary = &summaries[parameter->position];
        for (size_t draw = 0; draw < count; draw++)
            values[draw] = ms_chains_draw(&draws->chains, draw)[j];
        ms_sort_doubles(count, values);
        ms_estimate mean = ms_mean_of(count, values);
        summary->mean = mean.value;
        summary->sd = mean.se * sqrt((double)count);
        summary->lower = values[tail_count];
        summary->upper = values[count - 1 - tail_count];
        MS_NEED(task,
                summary->name = ms_arena_printf(scoring->arena, "%s", parameter->declaration.name));
    }
    scoring->posterior_count = dimension;
    scoring->posterior = summaries;
    return MODSEL_OK;
}

static ms_status prepare(ms_task *task, ms_scoring *scoring, struct ms_draws *draws,
                         ms_score *score)
{
    MS_TRY(ms_bayes_model_make(task, scoring, scoring->scratch, &draws->model, score));
    if (!score->unavailable)
        MS_TRY(ms_posterior_make(task, scoring, &draws->model, MS_PRIOR_LOGUNIFORM,
                                 scoring->scratch, &draws->posterior, score));
    if (!score->unavailable)
        MS_TRY(require_residual_dof(task, scoring, &draws->posterior, score));
    if (!score->unavailable)
        MS_TRY(start_chains(task, scoring, draws, score));
    draws->unavailable = score->unavailable;
    double first = FIRST_BUDGET / (double)scoring->request->rows.count;
    draws->first_steps = whole_batches(fmin(fmax(first, MIN_DRAWS), MAX_FIRST_DRAWS) / MS_CHAINS);
    return MODSEL_OK;
}

/* The worst diagnostics over the parameters and the deviance. Constants give NaN and are skipped;
 * chains that never move give an infinite R-hat. */
static ms_status worst_mixing(ms_task *task, const ms_chains *chains, size_t steps,
                              ms_mixing *worst)
{
    *worst = (ms_mixing){1, (double)(steps * MS_CHAINS)};
    const ms_bayes_model *model = chains->posterior->model;
    for (size_t j = 0; chains->kind != MS_CHAINS_EXACT && j < chains->width; j++) {
        if (j == model->count && ms_bayes_dimension(model) == model->count)
            continue;
        ms_mixing mixing;
        MS_TRY(
            ms_chains_mixing(task, MS_CHAINS, steps, chains->values + j, chains->width, &mixing));
        *worst = (ms_mixing){fmax(worst->r_hat, mixing.r_hat),
                             fmin(worst->effective_size, mixing.effective_size)};
    }
    return MODSEL_OK;
}

static bool meets(ms_mixing mixing, ms_mixing standard)
{
    return mixing.r_hat <= standard.r_hat && mixing.effective_size >= standard.effective_size;
}

static size_t max_steps(const struct ms_draws *draws, bool reads_rows)
{
    const ms_chains *chains = &draws->chains;
    double cost = chains->posterior->density.cost * (double)chains->thinning / 4 +
                  (reads_rows ? (double)draws->model.target.rows.count : 0);
    double max = fmin(fmin(BUDGET / cost, MAX_DRAWS), MAX_NUMBERS / (double)chains->width);
    return whole_batches(fmax(max / MS_CHAINS, (double)draws->first_steps));
}

static ms_status check_convergence(ms_task *task, ms_scoring *scoring, const char *name,
                                   size_t steps, ms_mixing mixing, ms_score *score)
{
    if (!meets(mixing, USABLE))
        return ms_score_refuse(task, scoring, score,
                               "the chains did not mix (R-hat %.3g, %.0f effective draws); give "
                               "narrower bounds or priors in `where`, or use loo",
                               mixing.r_hat, mixing.effective_size);
    if (!meets(mixing, MIXED))
        MS_TRY(ms_warn(task, scoring->arena, &scoring->warnings, "not_mixed",
                       "the chains have mixed poorly (R-hat %.3f, %.0f effective draws)",
                       mixing.r_hat, mixing.effective_size));
    if (score->se > TOLERANCE)
        MS_TRY(ms_warn(task, scoring->arena, &scoring->warnings, "imprecise",
                       "%s still has a Monte Carlo error of %.2g after %zu draws, and its budget "
                       "cannot bring that to %g",
                       name, score->se, steps * MS_CHAINS, TOLERANCE));
    return MODSEL_OK;
}

ms_status ms_draws_score(ms_task *task, ms_scoring *scoring, const ms_draw_estimator *estimator,
                         ms_score *score)
{
    if (!scoring->draws) {
        struct ms_draws *made;
        MS_ALLOC(task, scoring->scratch, made, 1);
        MS_TRY(prepare(task, scoring, made, score));
        scoring->draws = made;
    }
    struct ms_draws *draws = scoring->draws;
    score->unavailable = draws->unavailable;
    if (score->unavailable)
        return MODSEL_OK;
    size_t max = max_steps(draws, estimator->reads_rows);
    size_t steps = draws->first_steps;
    ms_mixing mixing;
    for (;;) {
        MS_TRY(ms_chains_extend(task, &draws->chains, steps, scoring->scratch));
        MS_TRY(worst_mixing(task, &draws->chains, steps, &mixing));
        MS_TRY(estimator->estimate(task, scoring, &draws->chains, steps, estimator->state, score));
        if (score->unavailable || steps >= max || (score->se <= TOLERANCE && meets(mixing, MIXED)))
            break;
        double growth = fmin(fmax(pow(score->se / (SAFETY * TOLERANCE), 2), 2), MAX_GROWTH);
        bool over_budget = pow(score->se / TOLERANCE, 2) * (double)steps > (double)max;
        if (over_budget && steps >= COARSE_DRAWS / MS_CHAINS)
            break;
        double limit =
            over_budget ? fmin((double)max, (double)COARSE_DRAWS / MS_CHAINS) : (double)max;
        steps = whole_batches(fmin(growth * (double)steps, limit));
    }
    if (!scoring->posterior && meets(mixing, USABLE))
        MS_TRY(summarise(task, scoring, draws));
    return score->unavailable
               ? MODSEL_OK
               : check_convergence(task, scoring, estimator->name, steps, mixing, score);
}
