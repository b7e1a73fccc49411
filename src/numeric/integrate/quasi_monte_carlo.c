/* Richtmyer's sequence, the multiples of the primes' square roots, under Cranley & Patterson's
 * (1976) random shifts. Folding each coordinate makes any integrand periodic. */
#include "numeric/integrate/quasi_monte_carlo.h"

#include "base/parallel.h"
#include "base/random.h"

#include <math.h>

enum { SHIFTS = 32, FIRST_POINTS = 128, MOST_POINTS = 8192 };

static const double BUDGET = 2e8; /* rows of data */

typedef struct lattice {
    const ms_density *density;
    uint64_t seed;
    uint64_t steps[MS_MOST_DIMENSIONS]; /* fractions of 2^64 */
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
    uint64_t offsets[MS_MOST_DIMENSIONS];
    double point[MS_MOST_DIMENSIONS];
    for (size_t j = 0; j < density->dimension; j++)
        offsets[j] = ms_random_bits(&random);
    for (size_t i = l->first; i < l->last; i++) {
        for (size_t j = 0; j < density->dimension; j++) {
            double place = ((double)((offsets[j] + i * l->steps[j]) >> 12) + 0.5) * 0x1p-52;
            point[j] = fabs(2 * place - 1);
        }
        l->log_sums[shift] = ms_log_add(l->log_sums[shift],
                                        density->log_value(density->state, worker->index, point));
        if (i % 16 == 0)
            MS_TRY(ms_task_poll(worker->task));
    }
    return MODSEL_OK;
}

ms_status ms_quasi_monte_carlo(ms_task *task, const ms_density *density, uint64_t seed,
                               double tolerance, double acceptable, ms_integral *integral)
{
    lattice l = {.density = density, .seed = seed};
    unsigned prime = 1;
    for (size_t j = 0; j < density->dimension; j++) {
        prime = next_prime(prime);
        l.steps[j] = (uint64_t)(fmod(sqrt(prime), 1) * 0x1p64);
    }
    for (size_t shift = 0; shift < SHIFTS; shift++)
        l.log_sums[shift] = -INFINITY;
    size_t most = ms_density_afford(density, BUDGET / SHIFTS, FIRST_POINTS, MOST_POINTS);
    for (l.last = FIRST_POINTS;; l.first = l.last, l.last *= 2) {
        MS_TRY(ms_parallel_for(task, &(ms_loop){.count = SHIFTS, .body = add_points, .state = &l}));
        double log_mean = ms_log_mean_exp(SHIFTS, l.log_sums);
        *integral = (ms_integral){.log_value = log_mean - log((double)l.last)};
        if (isinf(log_mean))
            return MODSEL_OK;
        double ratios[SHIFTS];
        for (size_t shift = 0; shift < SHIFTS; shift++)
            ratios[shift] = exp(l.log_sums[shift] - log_mean);
        integral->error = ms_error_of_replicates(SHIFTS, ratios);
        bool within_reach = integral->error > acceptable && integral->error < 4 * acceptable;
        if (integral->error <= tolerance || 2 * l.last > (within_reach ? 4 * most : most))
            return MODSEL_OK;
    }
}
