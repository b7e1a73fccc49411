/* The chain runs in continuous time: each step scores every subset that is one term away, moves to
 * one of them in proportion to its rate, and counts the state that it leaves by its expected
 * holding time. Inclusion probabilities are Rao-Blackwellised (Zanella & Roberts 2019). The total
 * is the mode's weight over the mode's probability, which is found by multilevel splitting on the
 * Hamming distance from it, since a single subset may be too rare to be visited. */
#include "search/linear/model_sampler.h"

#include "base/random.h"
#include "numeric/integrate/density.h"
#include "search/linear/moves.h"

#include <math.h>
#include <string.h>

/* The target for the largest Monte Carlo standard error among the terms. */
static const double TARGET_ERROR = 0.02;
/* Even an indispensable term is dropped at this rate, so that a correlated one can replace it. */
static const double DEATH_RATE = 0.1;
/* Each level of the splitting keeps at least this fraction of the previous one's probability. */
static const double LEVEL_FRACTION = 0.1;
/* A GLM needs a fit for each neighbour, so it gets the same budget as its enumeration. */
static const double MAX_ROTATION_WORK = 2 * MS_WORK_PER_SECOND;
static const double MAX_GLM_WORK = 12 * MS_WORK_PER_SECOND;

enum {
    BATCHES = 16,  /* for the standard error by batch means */
    MIN_BATCH = 4, /* the fewest steps, whatever their cost */
    FIRST_BATCH = 64,
    LEVEL_BATCHES = 8, /* at each level of the splitting */
    SCORE_WORK = 100   /* the nominal work of turning a deviance into a weight */
};

typedef struct chain {
    const ms_subset_weights *weights;
    ms_term_walker walker;
    ms_random random;
    size_t term_count;
    bool *in_mode;
    size_t distance;    /* the Hamming distance from the mode */
    size_t radius;      /* the maximum distance allowed */
    double *log_ratios; /* by move: of the neighbour's weight to the current one */
    double *rates;      /* by move, relative to the largest */
    double *occupation; /* the holding times, summed by distance */
    ms_subset_sample visited;
    uint64_t visits;
    ms_arena *arena; /* of `visited` */
} chain;

static bool leaves_mode(const chain *c, uint32_t term)
{
    return c->walker.present[term] == c->in_mode[term];
}

static ms_status score_neighbours(chain *c)
{
    ms_term_walker *walker = &c->walker;
    const size_t size = walker->model.count;
    double own, other;
    MS_TRY(ms_term_walker_score_moves(walker, true, true));
    MS_TRY(ms_subset_log_weight(c->weights, walker->task, size, walker->fit, &own));
    for (size_t m = 0; m < walker->move_count; m++) {
        const ms_move *move = &walker->moves[m];
        MS_TRY(ms_subset_log_weight(c->weights, walker->task,
                                    walker->present[move->term] ? size - 1 : size + 1, move->fit,
                                    &other));
        bool allowed = c->distance < c->radius || !leaves_mode(c, move->term);
        c->log_ratios[m] = allowed && isfinite(other) ? other - own : -INFINITY;
    }
    return MODSEL_OK;
}

/* The rates are Metropolis's plus those of a birth-and-death process, and both are in detailed
 * balance with the weights. Gives their sum, and 0 where no move is possible. */
static double set_rates(chain *c, double *holding_time)
{
    const ms_term_walker *walker = &c->walker;
    double shift = 0, sum = 0;
    for (size_t m = 0; m < walker->move_count; m++)
        shift = walker->present[walker->moves[m].term] ? shift : fmax(shift, c->log_ratios[m]);
    for (size_t m = 0; m < walker->move_count; m++) {
        double ratio = c->log_ratios[m], birth = walker->present[walker->moves[m].term] ? 0 : ratio;
        c->rates[m] =
            ratio == -INFINITY ? 0 : exp(fmin(ratio, 0) - shift) + DEATH_RATE * exp(birth - shift);
        sum += c->rates[m];
    }
    *holding_time = sum > 0 ? exp(-shift) / sum : 1;
    return sum;
}

/* Adds each term's probability of inclusion, given all the others. */
static void add_conditionals(const chain *c, double holding_time, double *inclusion)
{
    const ms_term_walker *walker = &c->walker;
    for (size_t i = 0; i < walker->model.count; i++)
        inclusion[walker->model.items[i]] += holding_time;
    for (size_t m = 0; m < walker->move_count; m++) {
        uint32_t term = walker->moves[m].term;
        double flipped = holding_time / (1 + exp(-c->log_ratios[m]));
        inclusion[term] += walker->present[term] ? -flipped : flipped;
    }
}

static ms_status take_move(chain *c, double total_rate)
{
    double left = total_rate * ms_random_uniform(&c->random);
    size_t chosen = 0;
    for (size_t m = 0; m < c->walker.move_count && left > 0; m++) {
        chosen = c->rates[m] > 0 ? m : chosen;
        left -= c->rates[m];
    }
    ms_move move = c->walker.moves[chosen];
    c->distance = leaves_mode(c, move.term) ? c->distance + 1 : c->distance - 1;
    return ms_term_walker_take(&c->walker, move);
}

/* Adds to `occupation`, to `*time` and, unless it is NULL, to `inclusion` and `visited`. */
static ms_status advance(chain *c, size_t steps, double *time, double *inclusion)
{
    for (size_t step = 0; step < steps; step++) {
        double holding_time;
        MS_TRY(score_neighbours(c));
        double total_rate = set_rates(c, &holding_time);
        *time += holding_time;
        c->occupation[c->distance] += holding_time;
        if (inclusion) {
            add_conditionals(c, holding_time, inclusion);
            MS_TRY(ms_subset_sample_offer(c->walker.task, &c->visited, c->walker.model,
                                          log(holding_time), c->visits++, c->arena));
        }
        if (total_rate > 0)
            MS_TRY(take_move(c, total_rate));
    }
    return MODSEL_OK;
}

/* Moves the chain to the mode, and clears the occupation times. */
static ms_status restart(chain *c, ms_task *task, const ms_subset *mode, ms_arena *arena)
{
    ms_arena_free(arena);
    MS_TRY(ms_term_walker_init(&c->walker, task, c->weights->problem, false, arena));
    for (size_t i = 0; i < mode->terms.count; i++)
        if (!c->walker.present[mode->terms.items[i]])
            MS_TRY(ms_term_walker_take(&c->walker, (ms_move){mode->terms.items[i], mode->fit}));
    c->distance = 0;
    memset(c->occupation, 0, (c->term_count + 1) * sizeof *c->occupation);
    return MODSEL_OK;
}

static ms_status estimate_inclusion(chain *c, size_t batch_steps, ms_sampled_weights *sampled)
{
    MS_SCRATCH(scratch);
    double *sums, times[BATCHES] = {0}, time = 0;
    MS_ALLOC(c->walker.task, &scratch, sums, BATCHES * c->term_count);
    c->visited = ms_subset_sample_of(c->weights->problem->sample_limit);
    for (size_t b = 0; b < BATCHES; b++) {
        MS_TRY(advance(c, batch_steps, &times[b], sums + b * c->term_count));
        time += times[b];
    }
    sampled->visited = c->visited;
    sampled->error = 0;
    for (size_t t = 0; t < c->term_count; t++) {
        double mean = 0, deviations[BATCHES];
        for (size_t b = 0; b < BATCHES; b++)
            mean += sums[b * c->term_count + t] / time;
        for (size_t b = 0; b < BATCHES; b++)
            deviations[b] = (sums[b * c->term_count + t] - mean * times[b]) * BATCHES / time;
        sampled->inclusion[t] = mean;
        sampled->error = fmax(sampled->error, ms_error_of_replicates(BATCHES, deviations));
    }
    return MODSEL_OK;
}

/* Shrinks the radius, by at least 1, to the smallest that holds LEVEL_FRACTION of the occupation
 * time. Returns the log of the fraction within it. */
static double shrink_radius(chain *c)
{
    double time = 0, within = c->occupation[0];
    for (size_t d = 0; d <= c->term_count; d++)
        time += c->occupation[d];
    size_t radius = 0;
    while (radius == 0 || (radius + 1 < c->radius && within < LEVEL_FRACTION * time))
        within += c->occupation[++radius];
    c->radius = radius;
    return log(within / time);
}

static double step_work(const ms_subset_problem *problem, const ms_subset *mode)
{
    const double terms = (double)problem->term_count;
    const double columns = (double)mode->fit.rank + 1;
    if (!ms_subset_uses_qr(problem))
        return terms * ms_subset_work(problem, columns);
    /* Projecting out each of the model's columns takes one rotation pass and two copies. */
    return terms * SCORE_WORK + 3 * columns * (double)(problem->full.rows * problem->full.columns);
}

ms_status ms_sample_subsets(ms_task *task, const ms_subset_weights *weights, const ms_subset *mode,
                            ms_arena *arena, ms_sampled_weights *sampled)
{
    const ms_subset_problem *problem = weights->problem;
    const size_t count = problem->term_count;
    MS_SCRATCH(scratch);
    MS_SCRATCH(walker_arena);
    chain c = {.weights = weights,
               .random = ms_random_stream((uint64_t)task->options->seed, "subsets",
                                          problem->request->stream),
               .term_count = count,
               .radius = count + 1,
               .arena = arena};
    MS_ALLOC(task, arena, sampled->inclusion, count);
    MS_ALLOC(task, &scratch, c.in_mode, count);
    MS_ALLOC(task, &scratch, c.log_ratios, count);
    MS_ALLOC(task, &scratch, c.rates, count);
    MS_ALLOC(task, &scratch, c.occupation, count + 1);
    for (size_t i = 0; i < mode->terms.count; i++)
        c.in_mode[mode->terms.items[i]] = true;

    const double budget = ms_subset_uses_qr(problem) ? MAX_ROTATION_WORK : MAX_GLM_WORK;
    const double longest = fmax(budget / step_work(problem, mode) / BATCHES / 2, MIN_BATCH);
    double batch_steps = fmin(FIRST_BATCH, longest);
    for (;;) {
        MS_TRY(restart(&c, task, mode, &walker_arena));
        MS_TRY(estimate_inclusion(&c, (size_t)batch_steps, sampled));
        double excess = sampled->error / TARGET_ERROR;
        if (!(excess > 1) || 2 * batch_steps > longest)
            break;
        batch_steps = fmin(2 * excess * excess * batch_steps, longest);
    }

    MS_TRY(ms_subset_log_weight(weights, task, mode->terms.count, mode->fit, &sampled->log_total));
    while (c.radius > 1) {
        double time = 0;
        sampled->log_total -= shrink_radius(&c);
        MS_TRY(restart(&c, task, mode, &walker_arena));
        if (c.radius > 1)
            MS_TRY(advance(&c, LEVEL_BATCHES * (size_t)batch_steps, &time, NULL));
    }
    /* The last level, the mode among its neighbours, is exact. */
    double log_neighbourhood = 0;
    MS_TRY(score_neighbours(&c));
    for (size_t m = 0; m < c.walker.move_count; m++)
        log_neighbourhood = ms_log_add(log_neighbourhood, c.log_ratios[m]);
    sampled->log_total += log_neighbourhood;
    return MODSEL_OK;
}
