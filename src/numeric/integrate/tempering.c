#include "numeric/integrate/tempering.h"

#include "base/parallel.h"

#include <math.h>
#include <string.h>

enum {
    GROUP = 32,
    MOST_STAGES = 400,
    MOST_SWEEPS = 12,
    POINTS_PER_DIMENSION = 64,
    LAST_SWEEPS = 6
};

static const double STAGE_BUDGET = 8e6; /* rows of data, for one move of every walker */
static const double KEPT_SHARE = 0.5;   /* of the effective sample size, at each stage */
static const double SELDOM = 50;        /* times less often than the target asks */
/* Taken by the average walker at each stage. A shape that needs several components, such as a bent
 * ridge, is slower to fill, and what the walkers miss the stated error may miss too. */
static const double MOVES_WANTED = 3;
static const double MOVES_WANTED_IN_CLUSTERS = 8;

typedef struct swarm {
    ms_bridge bridge;
    uint64_t seed;
    uint64_t streams; /* used so far */
    size_t count;
    ms_walker *walkers;
    ms_walker *spare_walkers;
    double *points;
    double *spare_points; /* as they were before the last resampling */
    double *weights;
    size_t *taken; /* by each group, in the last sweep */
    bool new_proposal;
} swarm;

static ms_status start_group(const ms_worker *worker, size_t group, void *state)
{
    const swarm *s = state;
    const ms_reference *reference = s->bridge.reference;
    ms_random random = ms_random_stream(s->seed, "tempering", s->streams + group);
    for (size_t i = group * GROUP; i < (group + 1) * GROUP; i++) {
        ms_walker *walker = &s->walkers[i];
        walker->point = s->points + i * s->bridge.target->dimension;
        reference->draw(reference->state, &random, walker->point);
        ms_walker_evaluate(walker, &s->bridge, worker->index);
    }
    return MODSEL_OK;
}

static ms_status move_group(const ms_worker *worker, size_t group, void *state)
{
    const swarm *s = state;
    ms_random random = ms_random_stream(s->seed, "tempering", s->streams + group);
    size_t taken = 0;
    for (size_t i = group * GROUP; i < (group + 1) * GROUP; i++) {
        ms_walker *walker = &s->walkers[i];
        if (s->new_proposal)
            walker->proposal = ms_mixture_log_density(s->bridge.proposal, walker->point);
        taken += ms_walker_leap(walker, &s->bridge, NULL, worker->index, &random);
        taken += ms_walker_step(walker, &s->bridge, worker->index, &random);
        taken +=
            ms_walker_borrow(walker, &s->bridge, s->count, s->spare_points, worker->index, &random);
    }
    s->taken[group] = taken;
    return MODSEL_OK;
}

static ms_status for_each_group(ms_task *task, swarm *s,
                                ms_status (*body)(const ms_worker *, size_t, void *))
{
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = s->count / GROUP, .body = body, .state = s}));
    s->streams += s->count / GROUP;
    return MODSEL_OK;
}

/* Sets the weights for a rise in heat, scaled to a mean of 1, and returns their effective number.
 */
static double weigh(const swarm *s, double rise, double *log_mean)
{
    for (size_t i = 0; i < s->count; i++) {
        double ratio = s->walkers[i].target - s->walkers[i].reference;
        s->weights[i] = isfinite(ratio) ? rise * ratio : -INFINITY;
    }
    *log_mean = ms_log_mean_exp(s->count, s->weights);
    double squares = 0;
    for (size_t i = 0; i < s->count; i++) {
        s->weights[i] = exp(s->weights[i] - *log_mean);
        squares += s->weights[i] * s->weights[i];
    }
    return (double)s->count * (double)s->count / squares;
}

/* Raises the heat as far as the weights allow; returns the log of their mean. */
static double warm(swarm *s)
{
    double log_mean;
    double room = 1 - s->bridge.heat;
    double wanted = KEPT_SHARE * weigh(s, 0, &log_mean);
    if (weigh(s, room, &log_mean) >= wanted) {
        s->bridge.heat = 1;
        return log_mean;
    }
    double low = s->bridge.heat > 0 ? log(s->bridge.heat) - 8 : -700;
    double high = log(room);
    while (high - low > 0.05) {
        double middle = (low + high) / 2;
        *(weigh(s, exp(middle), &log_mean) >= wanted ? &low : &high) = middle;
    }
    double rise = fmin(exp(low), room);
    weigh(s, rise, &log_mean);
    s->bridge.heat += rise;
    return log_mean;
}

/* Systematic resampling. */
static void resample(swarm *s)
{
    size_t dimension = s->bridge.target->dimension;
    memcpy(s->spare_walkers, s->walkers, s->count * sizeof *s->walkers);
    memcpy(s->spare_points, s->points, s->count * dimension * sizeof *s->points);
    ms_random random = ms_random_stream(s->seed, "tempering", s->streams++);
    double offset = ms_random_uniform(&random);
    size_t last = s->count - 1;
    while (last > 0 && s->weights[last] == 0)
        last--;
    size_t source = 0;
    double reach = s->weights[0];
    for (size_t i = 0; i < s->count; i++) {
        while (source < last && reach < (double)i + offset)
            reach += s->weights[++source];
        s->walkers[i] = s->spare_walkers[source];
        s->walkers[i].point =
            memcpy(s->points + i * dimension, s->spare_points + source * dimension,
                   dimension * sizeof *s->points);
    }
}

static ms_status spread(ms_task *task, swarm *s)
{
    double wanted = s->bridge.proposal->count > 1 ? MOVES_WANTED_IN_CLUSTERS : MOVES_WANTED;
    size_t taken = 0;
    for (int sweep = 0; sweep < MOST_SWEEPS && (double)taken < wanted * (double)s->count; sweep++) {
        s->new_proposal = sweep == 0;
        MS_TRY(for_each_group(task, s, move_group));
        for (size_t group = 0; group < s->count / GROUP; group++)
            taken += s->taken[group];
    }
    return MODSEL_OK;
}

/* Keeps the walkers of several sweeps, so that even a peak with few of them has enough points for a
 * component of its own. */
static ms_status collect(ms_task *task, swarm *s, ms_arena *arena, ms_population *population)
{
    size_t dimension = s->bridge.target->dimension;
    size_t count = LAST_SWEEPS * s->count;
    double *points;
    double *log_values;
    MS_ALLOC(task, arena, points, count * dimension);
    MS_ALLOC(task, arena, log_values, count);
    for (size_t first = 0; first < count; first += s->count) {
        s->new_proposal = first == 0;
        MS_TRY(for_each_group(task, s, move_group));
        memcpy(points + first * dimension, s->points, s->count * dimension * sizeof *points);
        for (size_t i = 0; i < s->count; i++)
            log_values[first + i] = s->walkers[i].target;
    }
    MS_TRY(ms_mixture_fit(task, dimension, count, points, arena, &population->mixture));
    population->points = points;
    population->log_values = log_values;
    population->count = population->mixture.count > 0 ? count : 0;
    return MODSEL_OK;
}

double ms_population_uncovered(const ms_population *population, double log_integral)
{
    const ms_mixture *mixture = &population->mixture;
    double uncovered = 0;
    for (size_t i = 0; i < population->count; i++)
        uncovered += population->log_values[i] - log_integral - log(SELDOM) >
                     ms_mixture_log_density(mixture, population->points + i * mixture->dimension);
    return uncovered / (double)population->count;
}

static void draw_from_mixture(const void *mixture, ms_random *random, double *point)
{
    ms_mixture_draw(mixture, random, NULL, point);
}

static double mixture_log_density(const void *mixture, const double *point)
{
    return ms_mixture_log_density(mixture, point);
}

ms_status ms_temper(ms_task *task, const ms_density *target, const ms_reference *reference,
                    const ms_mixture *start, uint64_t seed, ms_arena *arena,
                    ms_population *population)
{
    MS_SCRATCH(scratch);
    size_t dimension = target->dimension;
    size_t count = ms_density_afford(target, STAGE_BUDGET, 512, 2048) / GROUP * GROUP;
    if (count < POINTS_PER_DIMENSION * dimension)
        count = POINTS_PER_DIMENSION * dimension;
    *population = (ms_population){.mixture = ms_mixture_empty(dimension)};
    ms_reference from_start = {draw_from_mixture, mixture_log_density, start};
    swarm s = {.bridge = {target, reference ? reference : &from_start, &population->mixture, 0},
               .seed = seed,
               .count = count};
    MS_ALLOC(task, &scratch, s.walkers, count);
    MS_ALLOC(task, &scratch, s.spare_walkers, count);
    MS_ALLOC(task, &scratch, s.points, count * dimension);
    MS_ALLOC(task, &scratch, s.spare_points, count * dimension);
    MS_ALLOC(task, &scratch, s.weights, count);
    MS_ALLOC(task, &scratch, s.taken, count / GROUP);

    MS_TRY(for_each_group(task, &s, start_group));
    for (int stage = 0; stage < MOST_STAGES; stage++) {
        MS_SCRATCH(for_stage);
        population->log_integral += warm(&s);
        if (!isfinite(population->log_integral))
            return MODSEL_OK;
        resample(&s);
        MS_TRY(ms_mixture_fit(task, dimension, count, s.points, &for_stage, &population->mixture));
        if (population->mixture.count == 0)
            return MODSEL_OK;
        MS_TRY(spread(task, &s));
        if (s.bridge.heat == 1) {
            MS_TRY(collect(task, &s, arena, population));
            /* The mixture of many sweeps leads walkers to ends of a ridge that that of one missed.
             */
            return population->mixture.count > 1 ? collect(task, &s, arena, population) : MODSEL_OK;
        }
        population->mixture.count = 0;
    }
    return MODSEL_OK;
}
