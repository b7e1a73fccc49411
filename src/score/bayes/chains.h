/* Independent Markov chains on a posterior. A draw depends only on the seed, its chain and its
 * step, so the chains may be lengthened at any time. */
#pragma once

#include "score/bayes/integrand.h"

/* Chains grow by whole batches of steps. */
enum { MS_CHAINS = 32, MS_CHAIN_BATCH = 64 };

typedef enum ms_chain_kind {
    MS_CHAINS_EXACT,         /* independent draws, with no proposal */
    MS_CHAINS_NEARLY_NORMAL, /* independence steps, nearly all accepted */
    MS_CHAINS_GENERAL        /* independence and random-walk steps */
} ms_chain_kind;

typedef struct ms_chains {
    const ms_posterior *posterior;
    ms_chain_kind kind;
    ms_mixture proposal;
    double independence_probability;
    size_t thinning;
    ms_random streams[MS_CHAINS];
    ms_particle particles[MS_CHAINS];

    /* Draw `step * MS_CHAINS + chain` has `width` numbers: parameters, the dispersion or the
     * noise parameters, and 2 nll. */
    size_t width;
    size_t steps;
    double *values;
} ms_chains;

/* Whether the posterior is that of least squares under flat priors, or is a single point. */
bool ms_chains_can_be_exact(const ms_posterior *posterior);

/* Exact chains need only ms_chains_init(). The other two also initialise, and then warm up. */
void ms_chains_init(const ms_posterior *posterior, ms_chain_kind kind, uint64_t seed,
                    ms_chains *chains);
ms_status ms_chains_start_at_modes(ms_task *task, const ms_posterior *posterior,
                                   const ms_mixture *modes, uint64_t seed, ms_arena *arena,
                                   ms_chains *chains);
ms_status ms_chains_start_from(ms_task *task, const ms_posterior *posterior,
                               const ms_population *population, uint64_t seed, ms_arena *arena,
                               ms_chains *chains);

/* Makes each chain at least this long, which must be a whole number of batches. */
ms_status ms_chains_extend(ms_task *task, ms_chains *chains, size_t steps, ms_arena *arena);

static inline const double *ms_chains_draw(const ms_chains *chains, size_t draw)
{
    return chains->values + draw * chains->width;
}
