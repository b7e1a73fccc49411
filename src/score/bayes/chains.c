#include "score/bayes/chains.h"

#include "base/parallel.h"
#include "numeric/distributions.h"

#include <string.h>

/* Chains that start at a nearly normal mode need little warm-up. The cap bounds a draw's cost. */
enum { WARM_UP = 64, NEARLY_NORMAL_WARM_UP = 8, MAX_THINNING = 16 };

static const double NEARLY_NORMAL_TAILS = 0.005; /* Light tails keep the acceptance high. */
static const double GOOD_ACCEPTANCE = 0.2;       /* Above this rate independence steps mix well, */
static const double MOSTLY_INDEPENDENT = 0.85;   /* so they make up this fraction of the moves. */
static const double MOVES_PER_DRAW = 1.2; /* Thinning aims at about one accepted move a draw. */
static const double POLL_COST = 1e5;      /* Rows of data between checks for cancellation. */
enum { MAX_POLL_STEPS = 256 };            /* Cheap densities are checked at least this often. */

typedef struct chain_job {
    ms_chains *chains;
    size_t steps;
    size_t accepted[MS_CHAINS]; /* accepted during the warm-up */
} chain_job;

bool ms_chains_can_be_exact(const ms_posterior *posterior)
{
    const ms_bayes_model *model = posterior->model;
    if (model->noise_count > 0)
        return false;
    for (size_t j = 0; j < posterior->density.dimension; j++) {
        const ms_axis *axis = &posterior->axes[j];
        bool unbounded = isinf(axis->upper) && axis->lower == (j < model->count ? -INFINITY : 0);
        if (axis->proper || !unbounded)
            return false;
    }
    return model->count == 0
               ? model->dispersion > 0 ||
                     ms_likelihood_is_quadratic(&model->target.data->likelihood)
               : !model->tape && ms_likelihood_is_quadratic(&model->target.data->likelihood);
}

/* Marsaglia & Tsang (2000), for 2 or more degrees of freedom. `normal` is the first proposal. */
static double draw_chi_squared(double dof, double normal, ms_random *random)
{
    double d = dof / 2 - 1.0 / 3;
    for (bool first = true;; first = false) {
        double x = first ? normal : ms_random_normal(random);
        double v = pow(1 + x / sqrt(9 * d), 3);
        if (v > 0 && log(ms_random_uniform(random)) < x * x / 2 + d - d * v + d * log(v))
            return 2 * d * v;
    }
}

/* Least squares under flat priors: the variance is scaled inverse chi-squared, and given it the
 * coefficients are normal (Gelman et al., Bayesian Data Analysis, section 14.2). */
static void draw_exactly(const ms_posterior *posterior, size_t worker, const double *normals,
                         ms_random *random, double *values)
{
    const ms_bayes_model *model = posterior->model;
    size_t count = model->count;
    const double *projected = ms_matrix_column(model->root, count);
    values[count] = model->dispersion;
    if (model->dispersion == 0) {
        double rss = count > 0 ? projected[count] * projected[count]
                               : ms_pass_deviance(posterior->passes[worker], values, NULL);
        values[count] = rss / draw_chi_squared((double)(model->target.rows.count - count),
                                               normals[count], random);
    }
    for (size_t j = 0; j < count; j++)
        values[j] = projected[j] + sqrt(values[count]) * normals[j];
    if (count > 0)
        ms_triangle_solve(ms_matrix_part(model->root, 0, count, 0, count), MS_PLAIN, values);
    double deviance = ms_pass_deviance(posterior->passes[worker], values, NULL);
    values[count + 1] = -2 * ms_bayes_log_likelihood(model, deviance, values[count]);
}

static void draw_by_metropolis(const ms_chains *chains, size_t worker, ms_particle *particle,
                               const double *normals, ms_random *random, double *values)
{
    ms_tempered_density tempered = {&chains->posterior->density, NULL, &chains->proposal, 1};
    for (size_t move = 0; move < chains->thinning; move++)
        if (ms_random_uniform(random) < chains->independence_probability)
            ms_independence_step(particle, &tempered, normals, worker, random);
        else
            ms_random_walk_step(particle, &tempered, worker, random);
    double log_prior = ms_posterior_values(chains->posterior, particle->point, values);
    values[chains->width - 1] = -2 * (particle->target - log_prior);
}

static ms_status warm_up(const ms_worker *worker, size_t chain, void *state)
{
    chain_job *s = state;
    ms_tempered_density tempered = {&s->chains->posterior->density, NULL, &s->chains->proposal, 1};
    ms_particle *particle = &s->chains->particles[chain];
    ms_random *random = &s->chains->streams[chain];
    ms_particle_evaluate(particle, &tempered, worker->index);
    for (size_t step = 0; step < s->steps; step++) {
        s->accepted[chain] +=
            ms_independence_step(particle, &tempered, NULL, worker->index, random);
        if (s->chains->kind == MS_CHAINS_GENERAL)
            ms_random_walk_step(particle, &tempered, worker->index, random);
        MS_TRY(ms_task_poll(worker->task));
    }
    return MODSEL_OK;
}

void ms_chains_init(const ms_posterior *posterior, ms_chain_kind kind, uint64_t seed,
                    ms_chains *chains)
{
    const size_t noise_count = posterior->model->noise_count;
    *chains =
        (ms_chains){posterior, kind, .independence_probability = 1, .thinning = 1,
                    .width = posterior->model->count + (noise_count > 0 ? noise_count : 1) + 1};
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        chains->streams[chain] = ms_random_stream(seed, "chains", chain);
}

/* Starts the chains `stride` numbers apart in `points`, and gives the acceptance rate. */
static ms_status start_chains(ms_task *task, ms_chains *chains, const double *points, size_t stride,
                              size_t steps, ms_arena *arena, double *rate)
{
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        MS_NEED(task, chains->particles[chain].point =
                          ms_arena_copy(arena, points + chain * stride,
                                        chains->posterior->density.dimension, sizeof *points));
    chain_job s = {.chains = chains, .steps = steps};
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = MS_CHAINS, .body = warm_up, .state = &s}));
    *rate = 0;
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        *rate += (double)s.accepted[chain] / (double)(MS_CHAINS * steps);
    return MODSEL_OK;
}

ms_status ms_chains_start_at_modes(ms_task *task, const ms_posterior *posterior,
                                   const ms_mixture *modes, uint64_t seed, ms_arena *arena,
                                   ms_chains *chains)
{
    ms_chains_init(posterior, MS_CHAINS_NEARLY_NORMAL, seed, chains);
    chains->proposal = *modes;
    ms_mixture_set_tails(&chains->proposal, NEARLY_NORMAL_TAILS);
    double rate;
    return start_chains(task, chains, modes->components[0].centre, 0, NEARLY_NORMAL_WARM_UP, arena,
                        &rate);
}

ms_status ms_chains_start_from(ms_task *task, const ms_posterior *posterior,
                               const ms_population *population, uint64_t seed, ms_arena *arena,
                               ms_chains *chains)
{
    ms_chains_init(posterior, MS_CHAINS_GENERAL, seed, chains);
    chains->proposal = population->mixture;
    size_t stride = population->count / MS_CHAINS * posterior->density.dimension;
    double rate;
    MS_TRY(start_chains(task, chains, population->points, stride, WARM_UP, arena, &rate));
    chains->independence_probability = rate > GOOD_ACCEPTANCE ? MOSTLY_INDEPENDENT : 0.5;
    chains->thinning = (size_t)fmin(ceil(MOVES_PER_DRAW / rate), MAX_THINNING);
    return MODSEL_OK;
}

/* Standard normal values for a batch of steps, whose magnitudes form a Latin hypercube (McKay,
 * Beckman & Conover 1979). Near a normal mode every criterion is mostly a sum of their squares, so
 * this cuts its variation some thirtyfold. The chains stay independent, so their spread still gives
 * the error. */
static void stratify(size_t dimension, ms_random *random, double *normals)
{
    uint32_t strata[MS_CHAIN_BATCH];
    for (uint32_t step = 0; step < MS_CHAIN_BATCH; step++)
        strata[step] = step;
    for (size_t j = 0; j < dimension; j++) {
        ms_random_shuffle(random, strata, MS_CHAIN_BATCH);
        uint64_t signs = ms_random_bits(random);
        for (size_t step = 0; step < MS_CHAIN_BATCH; step++) {
            double z = ms_normal_quantile((strata[step] + ms_random_uniform(random)) /
                                          (2 * MS_CHAIN_BATCH));
            normals[step * dimension + j] = signs >> step & 1 ? z : -z;
        }
    }
}

static ms_status extend_chain(const ms_worker *worker, size_t chain, void *state)
{
    MS_SCRATCH(scratch);
    const chain_job *s = state;
    ms_chains *chains = s->chains;
    const ms_density *density = &chains->posterior->density;
    ms_random random = chains->streams[chain];
    ms_particle particle = chains->particles[chain];
    size_t between_polls = ms_density_evaluations(density, POLL_COST, 1, MAX_POLL_STEPS);
    double *stratified;
    MS_ALLOC(worker->task, &scratch, stratified, MS_CHAIN_BATCH * density->dimension);
    for (size_t step = chains->steps; step < s->steps; step++) {
        double *values = chains->values + (step * MS_CHAINS + chain) * chains->width;
        const double *normals = stratified + step % MS_CHAIN_BATCH * density->dimension;
        if (chains->kind == MS_CHAINS_GENERAL)
            normals = NULL;
        else if (step % MS_CHAIN_BATCH == 0)
            stratify(density->dimension, &random, stratified);
        if (chains->kind == MS_CHAINS_EXACT)
            draw_exactly(chains->posterior, worker->index, normals, &random, values);
        else
            draw_by_metropolis(chains, worker->index, &particle, normals, &random, values);
        if (step % between_polls == 0)
            MS_TRY(ms_task_poll(worker->task));
    }
    chains->streams[chain] = random;
    chains->particles[chain] = particle;
    return MODSEL_OK;
}

ms_status ms_chains_extend(ms_task *task, ms_chains *chains, size_t steps, ms_arena *arena)
{
    if (steps <= chains->steps)
        return MODSEL_OK;
    double *values;
    MS_ALLOC(task, arena, values, steps * MS_CHAINS * chains->width);
    if (chains->steps > 0)
        memcpy(values, chains->values, chains->steps * MS_CHAINS * chains->width * sizeof *values);
    chains->values = values;
    chain_job s = {.chains = chains, .steps = steps};
    MS_TRY(
        ms_parallel_for(task, &(ms_loop){.count = MS_CHAINS, .body = extend_chain, .state = &s}));
    chains->steps = steps;
    return MODSEL_OK;
}
