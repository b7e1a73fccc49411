#include "numeric/integrate/importance.h"

#include "base/parallel.h"
#include "numeric/integrate/pareto.h"
#include "numeric/summary.h"

#include <math.h>
#include <string.h>

enum {
    BATCH_SIZE = 16,        /* antithetic pairs in one parallel work item */
    DISTANCE_PAIRS = 128,   /* enough for a rough total variation distance */
    MIN_PAIRS = 512,        /* enough to fit the tail of the weights */
    MAX_TRIAL_PAIRS = 4096, /* enough for a first estimate of the error */
    MAX_VALUES = 1 << 20,   /* evaluations, which bounds the memory */
    STEP_GROWTH = 8,        /* Annealing tries 8 temperatures, and then MAX_STEPS. */
    MAX_STEPS = 64,
    GIVE_UP_DIVISOR = 8 /* An inefficient sampler is abandoned after 1/8 of its budget. */
};

static const double BUDGET = 3e8;       /* rows of data */
static const double TRIAL_BUDGET = 2e5; /* rows of data, before the first estimate of the error */
/* Below this ratio of effective sample size to draws, annealing is used. */
static const double MIN_EFFICIENCY = 0.02;
/* Above this ratio, the weights are too even for their tail to matter. */
static const double SAFE_EFFICIENCY = 0.5;
/* This over the number of pairs is a floor on the error. For a nearly normal target the control
 * variates leave only the error from the far tail, which a short run may not have visited. */
static const double TAIL_ALLOWANCE = 0.1;

/* Antithetic draws, which cancel the skewness of a nearly normal target. */
typedef struct pair {
    double log_weights[2];
    double controls[2]; /* their weights if the target were the proposal's normal components */
} pair;

typedef struct sampler {
    const ms_density *target;
    const ms_mixture *proposal;
    ms_mixture normal; /* the proposal without its heavy tails */
    uint64_t seed;
    int steps; /* temperatures; 1 is plain importance sampling */
    size_t pair_count;
    pair *pairs;
} sampler;

static sampler sampler_of(const ms_density *target, const ms_mixture *proposal, uint64_t seed)
{
    sampler s = {target, proposal, *proposal, seed, .steps = 1};
    ms_mixture_set_tails(&s.normal, 0);
    return s;
}

/* Moves a draw from the proposal through evenly spaced temperatures, and returns its log weight. */
static double anneal(const sampler *s, size_t worker, ms_random *random, double *point,
                     double *control)
{
    ms_tempered_density tempered = {s->target, NULL, s->proposal, 0};
    ms_particle particle = {.point = point};
    ms_particle_evaluate(&particle, &tempered, worker);
    *control = exp(ms_mixture_log_density(&s->normal, point) - particle.proposal);
    double log_weight = 0;
    for (int step = 1;; step++) {
        log_weight += (particle.target - particle.proposal) / s->steps;
        if (step == s->steps || !isfinite(log_weight))
            return isnan(log_weight) ? -INFINITY : log_weight;
        tempered.beta = (double)step / s->steps;
        if (step % 2 == 1)
            ms_independence_step(&particle, &tempered, NULL, worker, random);
        else
            ms_random_walk_step(&particle, &tempered, worker, random);
    }
}

static ms_status draw_batch(const ms_worker *worker, size_t batch, void *state)
{
    const sampler *s = state;
    size_t first = s->pair_count + batch * BATCH_SIZE;
    ms_random random = ms_random_stream(s->seed, "importance", first * MAX_STEPS + s->steps);
    for (pair *p = s->pairs + first; p < s->pairs + first + BATCH_SIZE; p++) {
        double offset[MS_MAX_DIMENSIONS];
        double point[MS_MAX_DIMENSIONS];
        const ms_component *component = ms_mixture_draw_offset(s->proposal, &random, NULL, offset);
        for (int side = 0; side < 2; side++) {
            for (size_t j = 0; j < s->target->dimension; j++)
                point[j] = component->centre[j] + (side ? offset[j] : -offset[j]);
            p->log_weights[side] = anneal(s, worker->index, &random, point, &p->controls[side]);
        }
        if (s->steps > 1)
            MS_TRY(ms_task_poll(worker->task));
    }
    return MODSEL_OK;
}

static ms_status draw_up_to(ms_task *task, sampler *s, size_t wanted, ms_arena *arena)
{
    pair *pairs;
    MS_ALLOC(task, arena, pairs, wanted);
    if (s->pair_count > 0)
        memcpy(pairs, s->pairs, s->pair_count * sizeof *pairs);
    s->pairs = pairs;
    ms_loop loop = {.count = (wanted - s->pair_count) / BATCH_SIZE, .body = draw_batch, .state = s};
    MS_TRY(ms_parallel_for(task, &loop));
    s->pair_count = wanted;
    return MODSEL_OK;
}

static double max_log_weight(const sampler *s)
{
    double max_log = -INFINITY;
    for (const pair *p = s->pairs; p < s->pairs + s->pair_count; p++)
        for (int side = 0; side < 2; side++)
            max_log = p->log_weights[side] > max_log ? p->log_weights[side] : max_log;
    return max_log;
}

/* Regression on control variates of mean 1 (Owen & Zhou 2000), which removes nearly all the
 * variance for a nearly normal target. Overwrites the controls. */
static ms_estimate controlled_mean(size_t count, const double *weights, double *controls)
{
    double centre = ms_mean_of(count, controls).value;
    for (size_t i = 0; i < count; i++)
        controls[i] -= centre;
    double squares = ms_dot(count, controls, controls);
    double slope = squares > 0 ? ms_dot(count, controls, weights) / squares : 0;
    for (size_t i = 0; i < count; i++)
        controls[i] = weights[i] - slope * (controls[i] + centre - 1);
    return ms_mean_of(count, controls);
}

/* Estimates the integral from the draws so far. `*efficiency` is the effective sample size per
 * draw, or 0 where the weights' tail is too heavy. */
static ms_status summarise(ms_task *task, const sampler *s, ms_integral *integral,
                           double *efficiency)
{
    MS_SCRATCH(scratch);
    double max_log = max_log_weight(s);
    *integral = (ms_integral){.log_value = max_log, .error = INFINITY};
    *efficiency = 0;
    if (isinf(max_log))
        return MODSEL_OK;
    double *weights;
    double *controls;
    MS_ALLOC(task, &scratch, weights, s->pair_count);
    MS_ALLOC(task, &scratch, controls, s->pair_count);
    for (size_t i = 0; i < s->pair_count; i++)
        for (int side = 0; side < 2; side++) {
            weights[i] += exp(s->pairs[i].log_weights[side] - max_log) / 2;
            controls[i] += s->pairs[i].controls[side] / 2;
        }
    ms_estimate mean = controlled_mean(s->pair_count, weights, controls);
    if (!(mean.value > 0))
        return MODSEL_OK;
    *integral =
        (ms_integral){.log_value = max_log + log(mean.value),
                      .error = hypot(mean.se / mean.value, TAIL_ALLOWANCE / (double)s->pair_count)};
    *efficiency = 1 / (1 + (double)s->pair_count * integral->error * integral->error);
    if (*efficiency < SAFE_EFFICIENCY && ms_pareto_smooth(s->pair_count, weights) > MS_PARETO_LIMIT)
        *efficiency = 0;
    return MODSEL_OK;
}

/* Doubles the sample until it meets the tolerance, spends the budget or proves inefficient. */
static ms_status draw_until(ms_task *task, sampler *s, double tolerance, ms_integral *integral,
                            double *efficiency)
{
    MS_SCRATCH(scratch);
    size_t values = ms_density_evaluations(s->target, BUDGET, 0, MAX_VALUES);
    size_t max = (size_t)fmax(MIN_PAIRS, (double)values / 2 / s->steps);
    size_t wanted = ms_density_evaluations(s->target, TRIAL_BUDGET, MIN_PAIRS, MAX_TRIAL_PAIRS);
    for (s->pair_count = 0;; wanted = 2 * s->pair_count) {
        MS_TRY(draw_up_to(task, s, ms_min_size(wanted, max) / BATCH_SIZE * BATCH_SIZE, &scratch));
        MS_TRY(summarise(task, s, integral, efficiency));
        bool uneven = *efficiency < MIN_EFFICIENCY;
        if ((!uneven && integral->error <= tolerance) || s->pair_count + BATCH_SIZE > max ||
            (uneven && s->pair_count >= max / GIVE_UP_DIVISOR))
            return MODSEL_OK;
    }
}

ms_status ms_importance_sample(ms_task *task, const ms_density *target, const ms_mixture *proposal,
                               uint64_t seed, double tolerance, bool may_anneal,
                               ms_integral *integral)
{
    sampler s = sampler_of(target, proposal, seed);
    for (;; s.steps *= STEP_GROWTH) {
        double efficiency;
        MS_TRY(draw_until(task, &s, tolerance, integral, &efficiency));
        if (efficiency >= MIN_EFFICIENCY || integral->log_value == INFINITY)
            return MODSEL_OK;
        if (!may_anneal || s.steps == MAX_STEPS) {
            if (efficiency == 0)
                integral->error = INFINITY;
            return MODSEL_OK;
        }
    }
}

ms_status ms_importance_distance(ms_task *task, const ms_density *target,
                                 const ms_mixture *proposal, uint64_t seed, double *distance)
{
    MS_SCRATCH(scratch);
    sampler s = sampler_of(target, proposal, seed);
    MS_TRY(draw_up_to(task, &s, DISTANCE_PAIRS, &scratch));
    double max_log = max_log_weight(&s);
    double weight = 0;
    double control = 0;
    for (const pair *p = s.pairs; p < s.pairs + s.pair_count; p++) {
        weight += exp(p->log_weights[0] - max_log) + exp(p->log_weights[1] - max_log);
        control += p->controls[0] + p->controls[1];
    }
    *distance = 0;
    for (const pair *p = s.pairs; p < s.pairs + s.pair_count; p++)
        for (int side = 0; side < 2; side++)
            *distance +=
                fabs(exp(p->log_weights[side] - max_log) / weight - p->controls[side] / control) /
                2;
    return MODSEL_OK;
}
