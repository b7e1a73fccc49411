#include "score/bayes/chains.h"

#include "base/parallel.h"
#include "numeric/distributions.h"

#include <string.h>

enum { WARM_UP = 64, NEARLY_NORMAL_WARM_UP = 8, MOST_THINNING = 16 };

static const double NEARLY_NORMAL_TAILS = 0.005;

typedef struct stretch {
    ms_chains *chains;
    size_t steps;
    size_t leaps[MS_CHAINS]; /* taken while warming up */
} stretch;

bool ms_chains_can_be_exact(const ms_posterior *posterior)
{
    const ms_bayes_model *model = posterior->model;
    for (size_t j = 0; j < posterior->density.dimension; j++) {
        const ms_axis *axis = &posterior->axes[j];
        bool unbounded = isinf(axis->upper) && axis->lower == (j < model->count ? -INFINITY : 0);
        if (axis->proper || !unbounded)
            return false;
    }
    return model->count == 0 ? model->dispersion > 0 || ms_is_least_squares(model->target.data)
                             : !model->tape && ms_is_least_squares(model->target.data);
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

static void draw_exactly(const ms_posterior *posterior, size_t worker, const double *normals,
                         ms_random *random, double *values)
{
    const ms_bayes_model *model = posterior->model;
    size_t count = model->count;
    const double *rotated = model->sufficient.y;
    values[count] = model->dispersion;
    if (model->dispersion == 0) {
        double rss = count > 0 ? rotated[count] * rotated[count]
                               : ms_pass_deviance(posterior->passes[worker], values, NULL);
        values[count] =
            rss / draw_chi_squared((double)(model->rows.count - count), normals[count], random);
    }
    for (size_t j = 0; j < count; j++)
        values[j] = rotated[j] + sqrt(values[count]) * normals[j];
    if (count > 0)
        ms_triangle_solve(ms_matrix_part(model->sufficient.design, 0, count, 0, count), MS_PLAIN,
                          values);
    double deviance = ms_pass_deviance(posterior->passes[worker], values, NULL);
    values[count + 1] = -2 * ms_bayes_log_likelihood(model, deviance, values[count]);
}

static ms_bridge bridge_of(const ms_chains *chains)
{
    return (ms_bridge){&chains->posterior->density, NULL, &chains->proposal, 1};
}

static void draw_by_moving(const ms_chains *chains, size_t worker, ms_walker *walker,
                           const double *normals, ms_random *random, double *values)
{
    ms_bridge bridge = bridge_of(chains);
    for (size_t move = 0; move < chains->thinning; move++)
        if (ms_random_uniform(random) < chains->leap_share)
            ms_walker_leap(walker, &bridge, normals, worker, random);
        else
            ms_walker_step(walker, &bridge, worker, random);
    double log_prior = ms_posterior_values(chains->posterior, walker->point, values);
    values[chains->width - 1] = -2 * (walker->target - log_prior);
}

static ms_status warm_up(const ms_worker *worker, size_t chain, void *state)
{
    stretch *s = state;
    ms_bridge bridge = bridge_of(s->chains);
    ms_walker *walker = &s->chains->walkers[chain];
    ms_random *random = &s->chains->streams[chain];
    ms_walker_evaluate(walker, &bridge, worker->index);
    for (size_t step = 0; step < s->steps; step++) {
        s->leaps[chain] += ms_walker_leap(walker, &bridge, NULL, worker->index, random);
        if (s->chains->kind == MS_CHAINS_GENERAL)
            ms_walker_step(walker, &bridge, worker->index, random);
        MS_TRY(ms_task_poll(worker->task));
    }
    return MODSEL_OK;
}

static void start(const ms_posterior *posterior, ms_chain_kind kind, uint64_t seed,
                  ms_chains *chains)
{
    *chains = (ms_chains){posterior, kind, .leap_share = 1, .thinning = 1,
                          .width = posterior->model->count + 2};
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        chains->streams[chain] = ms_random_stream(seed, "chains", chain);
}

/* Starts the chains `stride` numbers apart in `points`, and gives the share of leaps taken. */
static ms_status place_walkers(ms_task *task, ms_chains *chains, const double *points,
                               size_t stride, size_t steps, ms_arena *arena, double *rate)
{
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        MS_NEED(task, chains->walkers[chain].point =
                          ms_arena_copy(arena, points + chain * stride,
                                        chains->posterior->density.dimension, sizeof *points));
    stretch s = {.chains = chains, .steps = steps};
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = MS_CHAINS, .body = warm_up, .state = &s}));
    *rate = 0;
    for (size_t chain = 0; chain < MS_CHAINS; chain++)
        *rate += (double)s.leaps[chain] / (double)(MS_CHAINS * steps);
    return MODSEL_OK;
}

void ms_chains_start_exact(const ms_posterior *posterior, uint64_t seed, ms_chains *chains)
{
    start(posterior, MS_CHAINS_EXACT, seed, chains);
}

ms_status ms_chains_start_at_peaks(ms_task *task, const ms_posterior *posterior,
                                   const ms_mixture *peaks, uint64_t seed, ms_arena *arena,
                                   ms_chains *chains)
{
    start(posterior, MS_CHAINS_NEARLY_NORMAL, seed, chains);
    chains->proposal = *peaks;
    ms_mixture_set_tails(&chains->proposal, NEARLY_NORMAL_TAILS);
    double rate;
    return place_walkers(task, chains, peaks->components[0].centre, 0, NEARLY_NORMAL_WARM_UP, arena,
                         &rate);
}

ms_status ms_chains_start_from(ms_task *task, const ms_posterior *posterior,
                               const ms_population *population, uint64_t seed, ms_arena *arena,
                               ms_chains *chains)
{
    start(posterior, MS_CHAINS_GENERAL, seed, chains);
    chains->proposal = population->mixture;
    size_t stride = population->count / MS_CHAINS * posterior->density.dimension;
    double rate;
    MS_TRY(place_walkers(task, chains, population->points, stride, WARM_UP, arena, &rate));
    chains->leap_share = rate > 0.2 ? 0.85 : 0.5;
    chains->thinning = (size_t)fmin(ceil(1.2 / rate), MOST_THINNING);
    return MODSEL_OK;
}

/* Normal values for each step of a stride, whose sizes form a Latin hypercube (McKay, Beckman &
 * Conover 1979). Near a normal peak every criterion is mostly a sum of their squares, whose mean
 * then varies some thirty times less. Chains stay independent, so their spread is still the error.
 */
static void stratify(size_t dimension, ms_random *random, double *normals)
{
    uint32_t strata[MS_CHAIN_STRIDE];
    for (uint32_t step = 0; step < MS_CHAIN_STRIDE; step++)
        strata[step] = step;
    for (size_t j = 0; j < dimension; j++) {
        ms_random_shuffle(random, strata, MS_CHAIN_STRIDE);
        uint64_t signs = ms_random_bits(random);
        for (size_t step = 0; step < MS_CHAIN_STRIDE; step++) {
            double z = ms_normal_quantile((strata[step] + ms_random_uniform(random)) /
                                          (2 * MS_CHAIN_STRIDE));
            normals[step * dimension + j] = signs >> step & 1 ? z : -z;
        }
    }
}

static ms_status lengthen(const ms_worker *worker, size_t chain, void *state)
{
    MS_SCRATCH(scratch);
    const stretch *s = state;
    ms_chains *chains = s->chains;
    const ms_density *density = &chains->posterior->density;
    ms_random random = chains->streams[chain];
    ms_walker walker = chains->walkers[chain];
    size_t between_polls = ms_density_afford(density, 1e5, 1, 256);
    double *stratified;
    MS_ALLOC(worker->task, &scratch, stratified, MS_CHAIN_STRIDE * density->dimension);
    for (size_t step = chains->steps; step < s->steps; step++) {
        double *values = chains->values + (step * MS_CHAINS + chain) * chains->width;
        const double *normals = stratified + step % MS_CHAIN_STRIDE * density->dimension;
        if (chains->kind == MS_CHAINS_GENERAL)
            normals = NULL;
        else if (step % MS_CHAIN_STRIDE == 0)
            stratify(density->dimension, &random, stratified);
        if (chains->kind == MS_CHAINS_EXACT)
            draw_exactly(chains->posterior, worker->index, normals, &random, values);
        else
            draw_by_moving(chains, worker->index, &walker, normals, &random, values);
        if (step % between_polls == 0)
            MS_TRY(ms_task_poll(worker->task));
    }
    chains->streams[chain] = random;
    chains->walkers[chain] = walker;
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
    stretch s = {.chains = chains, .steps = steps};
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = MS_CHAINS, .body = lengthen, .state = &s}));
    chains->steps = steps;
    return MODSEL_OK;
}
