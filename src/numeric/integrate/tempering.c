#include "numeric/integrate/tempering.h"

#include "base/parallel.h"

#include <math.h>
#include <string.h>

enum {
    BATCH_SIZE = 32,           /* particles in one parallel work item */
    MAX_STAGES = 400,          /* temperatures, before the sampler gives up */
    MAX_SWEEPS = 12,           /* at each temperature, in case few moves are accepted */
    POINTS_PER_DIMENSION = 64, /* the fewest particles, to estimate covariances */
    LAST_SWEEPS = 6            /* at the target, whose particles are all kept */
};

static const double STAGE_BUDGET = 8e6; /* rows of data, for one move of every particle */
static const double ESS_FRACTION = 0.5; /* Each stage halves the effective sample size. */
/* A point is uncovered where its normalised importance weight would exceed this. */
static const double UNDERSAMPLING_RATIO = 50;
/* Accepted moves per particle at each stage. A target that needs several components, such as a
 * curved ridge, mixes more slowly, and the stated error may not cover what the particles miss. */
static const double MOVES_WANTED = 3;
static const double MOVES_WANTED_IN_CLUSTERS = 8;
static const double LOG_RISE_RANGE = 8; /* Beta rises by at least exp(-8) of itself, to progress. */
static const double MIN_LOG_RISE = -700;       /* The first rise may be as small as exp() allows. */
static const double LOG_RISE_TOLERANCE = 0.05; /* The schedule need not be exact. */
enum { MIN_PARTICLES = 512, MAX_PARTICLES = 2048 }; /* These bound what the budget allows. */

typedef struct particle_system {
    ms_tempered_density tempered;
    uint64_t seed;
    uint64_t streams; /* used so far */
    size_t count;
    ms_particle *particles;
    ms_particle *old_particles;
    double *points;
    double *old_points; /* as they were before the last resampling */
    double *weights;
    size_t *accepted; /* moves in each batch, in the last sweep */
    bool new_proposal;
} particle_system;

static ms_status start_batch(const ms_worker *worker, size_t batch, void *state)
{
    const particle_system *s = state;
    const ms_reference *reference = s->tempered.reference;
    ms_random random = ms_random_stream(s->seed, "tempering", s->streams + batch);
    for (size_t i = batch * BATCH_SIZE; i < (batch + 1) * BATCH_SIZE; i++) {
        ms_particle *particle = &s->particles[i];
        particle->point = s->points + i * s->tempered.target->dimension;
        reference->draw(reference->state, &random, particle->point);
        ms_particle_evaluate(particle, &s->tempered, worker->index);
    }
    return MODSEL_OK;
}

static ms_status move_batch(const ms_worker *worker, size_t batch, void *state)
{
    const particle_system *s = state;
    ms_random random = ms_random_stream(s->seed, "tempering", s->streams + batch);
    size_t accepted = 0;
    for (size_t i = batch * BATCH_SIZE; i < (batch + 1) * BATCH_SIZE; i++) {
        ms_particle *particle = &s->particles[i];
        if (s->new_proposal)
            particle->proposal = ms_mixture_log_density(s->tempered.proposal, particle->point);
        accepted += ms_independence_step(particle, &s->tempered, NULL, worker->index, &random);
        accepted += ms_random_walk_step(particle, &s->tempered, worker->index, &random);
        accepted += ms_differential_evolution_step(particle, &s->tempered, s->count, s->old_points,
                                                   worker->index, &random);
    }
    s->accepted[batch] = accepted;
    return MODSEL_OK;
}

static ms_status for_each_batch(ms_task *task, particle_system *s,
                                ms_status (*body)(const ms_worker *, size_t, void *))
{
    MS_TRY(ms_parallel_for(task,
                           &(ms_loop){.count = s->count / BATCH_SIZE, .body = body, .state = s}));
    s->streams += s->count / BATCH_SIZE;
    return MODSEL_OK;
}

/* Sets the weights for a rise in beta, scaled to a mean of 1; returns the effective sample size. */
static double reweight(const particle_system *s, double rise, double *log_mean)
{
    for (size_t i = 0; i < s->count; i++) {
        double ratio = s->particles[i].target - s->particles[i].reference;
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

/* Raises the inverse temperature by bisection on the effective sample size, and returns the log of
 * the mean weight. */
static double raise_beta(particle_system *s)
{
    double log_mean;
    double remaining = 1 - s->tempered.beta;
    double wanted = ESS_FRACTION * reweight(s, 0, &log_mean);
    if (reweight(s, remaining, &log_mean) >= wanted) {
        s->tempered.beta = 1;
        return log_mean;
    }
    double low = s->tempered.beta > 0 ? log(s->tempered.beta) - LOG_RISE_RANGE : MIN_LOG_RISE;
    double high = log(remaining);
    while (high - low > LOG_RISE_TOLERANCE) {
        double middle = (low + high) / 2;
        *(reweight(s, exp(middle), &log_mean) >= wanted ? &low : &high) = middle;
    }
    double rise = fmin(exp(low), remaining);
    reweight(s, rise, &log_mean);
    s->tempered.beta += rise;
    return log_mean;
}

/* Systematic resampling. */
static void resample(particle_system *s)
{
    size_t dimension = s->tempered.target->dimension;
    memcpy(s->old_particles, s->particles, s->count * sizeof *s->particles);
    memcpy(s->old_points, s->points, s->count * dimension * sizeof *s->points);
    ms_random random = ms_random_stream(s->seed, "tempering", s->streams++);
    double offset = ms_random_uniform(&random);
    size_t last = s->count - 1;
    while (last > 0 && s->weights[last] == 0)
        last--;
    size_t source = 0;
    double cumulative = s->weights[0];
    for (size_t i = 0; i < s->count; i++) {
        while (source < last && cumulative < (double)i + offset)
            cumulative += s->weights[++source];
        s->particles[i] = s->old_particles[source];
        s->particles[i].point =
            memcpy(s->points + i * dimension, s->old_points + source * dimension,
                   dimension * sizeof *s->points);
    }
}

/* Moves the particles until enough moves are accepted to separate the resampled duplicates. */
static ms_status rejuvenate(ms_task *task, particle_system *s)
{
    double wanted = s->tempered.proposal->count > 1 ? MOVES_WANTED_IN_CLUSTERS : MOVES_WANTED;
    size_t accepted = 0;
    for (int sweep = 0; sweep < MAX_SWEEPS && (double)accepted < wanted * (double)s->count;
         sweep++) {
        s->new_proposal = sweep == 0;
        MS_TRY(for_each_batch(task, s, move_batch));
        for (size_t batch = 0; batch < s->count / BATCH_SIZE; batch++)
            accepted += s->accepted[batch];
    }
    return MODSEL_OK;
}

/* Pools the particles of several sweeps, so that even a minor mode has enough points to be fitted
 * by a mixture component. */
static ms_status collect(ms_task *task, particle_system *s, ms_arena *arena,
                         ms_population *population)
{
    size_t dimension = s->tempered.target->dimension;
    size_t count = LAST_SWEEPS * s->count;
    double *points;
    double *log_values;
    MS_ALLOC(task, arena, points, count * dimension);
    MS_ALLOC(task, arena, log_values, count);
    for (size_t first = 0; first < count; first += s->count) {
        s->new_proposal = first == 0;
        MS_TRY(for_each_batch(task, s, move_batch));
        memcpy(points + first * dimension, s->points, s->count * dimension * sizeof *points);
        for (size_t i = 0; i < s->count; i++)
            log_values[first + i] = s->particles[i].target;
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
        uncovered += population->log_values[i] - log_integral - log(UNDERSAMPLING_RATIO) >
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
    size_t count = ms_density_evaluations(target, STAGE_BUDGET, MIN_PARTICLES, MAX_PARTICLES) /
                   BATCH_SIZE * BATCH_SIZE;
    if (count < POINTS_PER_DIMENSION * dimension)
        count = POINTS_PER_DIMENSION * dimension;
    *population = (ms_population){.mixture = ms_mixture_empty(dimension)};
    ms_reference from_start = {draw_from_mixture, mixture_log_density, start};
    particle_system s = {
        .tempered = {target, reference ? reference : &from_start, &population->mixture, 0},
        .seed = seed,
        .count = count};
    MS_ALLOC(task, &scratch, s.particles, count);
    MS_ALLOC(task, &scratch, s.old_particles, count);
    MS_ALLOC(task, &scratch, s.points, count * dimension);
    MS_ALLOC(task, &scratch, s.old_points, count * dimension);
    MS_ALLOC(task, &scratch, s.weights, count);
    MS_ALLOC(task, &scratch, s.accepted, count / BATCH_SIZE);

    MS_TRY(for_each_batch(task, &s, start_batch));
    for (int stage = 0; stage < MAX_STAGES; stage++) {
        MS_SCRATCH(stage_arena);
        population->log_integral += raise_beta(&s);
        if (!isfinite(population->log_integral))
            return MODSEL_OK;
        resample(&s);
        MS_TRY(
            ms_mixture_fit(task, dimension, count, s.points, &stage_arena, &population->mixture));
        if (population->mixture.count == 0)
            return MODSEL_OK;
        MS_TRY(rejuvenate(task, &s));
        if (s.tempered.beta == 1) {
            MS_TRY(collect(task, &s, arena, population));
            /* The pooled fit is a better proposal, so a second round finds more of a ridge. */
            return population->mixture.count > 1 ? collect(task, &s, arena, population) : MODSEL_OK;
        }
        population->mixture.count = 0;
    }
    return MODSEL_OK;
}
