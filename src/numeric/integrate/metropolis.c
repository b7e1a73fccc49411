#include "numeric/integrate/metropolis.h"

#include <math.h>
#include <string.h>

static const double OPTIMAL_SCALE = 2.4; /* Roberts, Gelman & Gilks (1997). */

void ms_particle_evaluate(ms_particle *particle, const ms_tempered_density *tempered, size_t worker)
{
    const ms_reference *reference = tempered->reference;
    particle->target =
        tempered->target->log_value(tempered->target->state, worker, particle->point);
    particle->proposal = ms_mixture_log_density(tempered->proposal, particle->point);
    particle->reference =
        reference ? reference->log_density(reference->state, particle->point) : particle->proposal;
}

static bool accept_or_reject(ms_particle *particle, const ms_tempered_density *tempered,
                             double *point, bool independent, size_t worker, ms_random *random)
{
    ms_particle next = {.point = point};
    ms_particle_evaluate(&next, tempered, worker);
    double log_ratio = tempered->beta * (next.target - particle->target);
    if (tempered->beta < 1)
        log_ratio += (1 - tempered->beta) * (next.reference - particle->reference);
    if (independent)
        log_ratio -= next.proposal - particle->proposal;
    if (!(log_ratio >= 0 || ms_random_uniform(random) < exp(log_ratio)) || !isfinite(next.target))
        return false;
    next.point = memcpy(particle->point, point, tempered->target->dimension * sizeof *point);
    *particle = next;
    return true;
}

bool ms_independence_step(ms_particle *particle, const ms_tempered_density *tempered,
                          const double *normals, size_t worker, ms_random *random)
{
    double point[MS_MAX_DIMENSIONS];
    ms_mixture_draw(tempered->proposal, random, normals, point);
    return accept_or_reject(particle, tempered, point, true, worker, random);
}

bool ms_random_walk_step(ms_particle *particle, const ms_tempered_density *tempered, size_t worker,
                         ms_random *random)
{
    size_t dimension = tempered->target->dimension;
    double point[MS_MAX_DIMENSIONS];
    /* The size is random and often far below the optimum, as the target may be locally narrow. */
    double size = OPTIMAL_SCALE / sqrt((double)dimension) * pow(ms_random_uniform(random), 2);
    ms_mixture_draw_offset(tempered->proposal, random, NULL, point);
    for (size_t j = 0; j < dimension; j++)
        point[j] = particle->point[j] + size * point[j];
    return accept_or_reject(particle, tempered, point, false, worker, random);
}

/* ter Braak (2006), with Vrugt et al.'s (2009) random subspaces. */
bool ms_differential_evolution_step(ms_particle *particle, const ms_tempered_density *tempered,
                                    size_t count, const double *points, size_t worker,
                                    ms_random *random)
{
    size_t dimension = tempered->target->dimension;
    const double *from = points + ms_random_below(random, count) * dimension;
    const double *to = points + ms_random_below(random, count) * dimension;
    size_t forced = ms_random_below(random, dimension);
    double crossover = pow(ms_random_uniform(random), 2);
    double point[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < dimension; j++)
        point[j] = particle->point[j] +
                   (j == forced || ms_random_uniform(random) < crossover ? to[j] - from[j] : 0);
    return accept_or_reject(particle, tempered, point, false, worker, random);
}
