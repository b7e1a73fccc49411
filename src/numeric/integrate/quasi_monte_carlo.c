/* Richtmyer's sequence, the multiples of the primes' square roots, under Cranley & Patterson's
 * (1976) random shifts. The tent transform of each coordinate makes any integrand periodic. */
#include "numeric/integrate/quasi_monte_carlo.h"

#include "base/parallel.h"
#include "base/random.h"

#include <math.h>

enum {
    SHIFTS = 32,             /* independent replicates, enough to estimate the error */
    FIRST_POINTS = 128,      /* per shift, as are the next two */
    FIRST_RATIO_POINTS = 16, /* A ratio varies far less than the integrand. */
    MAX_POINTS = 8192,
    OVERRUN = 4, /* The error falls at best as 1/n, so 4 times the budget may cut it by 4. */
    POLL_POINTS = 16
};

static const double BUDGET = 2e8; /* rows of data */
/* Points are used for a ratio only if they reproduce the known integral to this many nats. */
static const double MAX_CONTROL_ERROR = 0.15;

typedef struct lattice {
    const ms_density *density;
    uint64_t seed;
    uint64_t steps[MS_MAX_DIMENSIONS]; /* fractions of 2^64 */
    size_t first;
    size_t last;
    double log_sums[SHIFTS];
} lattice;

static unsigned next_prime(unsigned after)
{
    for (unsigned candidate = after + 1;; candidate++) {
        unsigned divisor = 2;
        while (candidate % divisor != 0)
            divisor++;
        if (divisor == candidate)
            return candidate;
    }
}

static ms_status add_points(const ms_worker *worker, size_t shift, void *state)
{
    lattice *l = state;
    const ms_density *density = l->density;
    ms_random random = ms_random_stream(l->seed, "lattice", shift);
    uint64_t offsets[MS_MAX_DIMENSIONS];
    double point[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < density->dimension; j++)
        offsets[j] = ms_random_bits(&random);
    for (size_t i = l->first; i < l->last; i++) {
        for (size_t j = 0; j < density->dimension; j++) {
            double uniform = ((double)((offsets[j] + i * l->steps[j]) >> 12) + 0.5) * 0x1p-52;
            point[j] = fabs(2 * uniform - 1);
        }
        l->log_sums[shift] = ms_log_add(l->log_sums[shift],
                                        density->log_value(density->state, worker->index, point));
        if (i % POLL_POINTS == 0)
            MS_TRY(ms_task_poll(worker->task));
    }
    return MODSEL_OK;
}

static lattice lattice_of(const ms_density *density, uint64_t seed)
{
    lattice l = {.density = density, .seed = seed};
    unsigned prime = 1;
    for (size_t j = 0; j < density->dimension; j++) {
        prime = next_prime(prime);
        l.steps[j] = (uint64_t)(fmod(sqrt(prime), 1) * 0x1p64);
    }
    for (size_t shift = 0; shift < SHIFTS; shift++)
        l.log_sums[shift] = -INFINITY;
    return l;
}

/* Extends every shift to `points` points. `ratios` gets each shift's estimate over their mean. */
static ms_status extend(ms_task *task, lattice *l, size_t points, double ratios[SHIFTS],
                        ms_integral *integral)
{
    l->first = l->last;
    l->last = points;
    MS_TRY(ms_parallel_for(task, &(ms_loop){.count = SHIFTS, .body = add_points, .state = l}));
    double log_mean = ms_log_mean_exp(SHIFTS, l->log_sums);
    for (size_t shift = 0; shift < SHIFTS; shift++)
        ratios[shift] = isinf(log_mean) ? 1 : exp(l->log_sums[shift] - log_mean);
    *integral = (ms_integral){log_mean - log((double)points),
                              .error = ms_error_of_replicates(SHIFTS, ratios)};
    return MODSEL_OK;
}

ms_status ms_quasi_monte_carlo(ms_task *task, const ms_density *density, uint64_t seed,
                               double tolerance, double acceptable, ms_integral *integral)
{
    lattice l = lattice_of(density, seed);
    size_t max = ms_density_evaluations(density, BUDGET / SHIFTS, FIRST_POINTS, MAX_POINTS);
    for (size_t points = FIRST_POINTS;; points *= 2) {
        double ratios[SHIFTS];
        MS_TRY(extend(task, &l, points, ratios, integral));
        bool attainable = integral->error > acceptable && integral->error < OVERRUN * acceptable;
        if (integral->error <= tolerance || 2 * points > (attainable ? OVERRUN * max : max))
            return MODSEL_OK;
    }
}

ms_status ms_quasi_monte_carlo_by_ratio(ms_task *task, const ms_density *density,
                                        const ms_density *cheap, ms_integral known, uint64_t seed,
                                        double tolerance, ms_integral *integral)
{
    lattice full = lattice_of(density, seed);
    lattice control = lattice_of(cheap, seed);
    *integral = (ms_integral){.error = INFINITY};
    for (size_t points = FIRST_RATIO_POINTS; points <= FIRST_POINTS; points *= 2) {
        double ratios[SHIFTS];
        double control_ratios[SHIFTS];
        ms_integral numerator;
        ms_integral denominator;
        MS_TRY(extend(task, &full, points, ratios, &numerator));
        MS_TRY(extend(task, &control, points, control_ratios, &denominator));
        if (!isfinite(numerator.log_value) ||
            !(denominator.error + fabs(denominator.log_value - known.log_value) <=
              MAX_CONTROL_ERROR))
            continue;
        for (size_t shift = 0; shift < SHIFTS; shift++)
            ratios[shift] -= control_ratios[shift];
        double error = ms_error_of_replicates(SHIFTS, ratios);
        *integral = (ms_integral){known.log_value + numerator.log_value - denominator.log_value,
                                  .error = hypot(error, known.error)};
        if (error <= tolerance)
            break;
    }
    return MODSEL_OK;
}
