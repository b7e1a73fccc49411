#include "numeric/integrate/walker.h"

#include <math.h>
#include <string.h>

void ms_walker_evaluate(ms_walker *walker, const ms_bridge *bridge, size_t worker)
{
    const ms_reference *reference = bridge->reference;
    walker->target = bridge->target->log_value(bridge->target->state, worker, walker->point);
    walker->proposal = ms_mixture_log_density(bridge->proposal, walker->point);
    walker->reference =
        reference ? reference->log_density(reference->state, walker->point) : walker->proposal;
}

static bool consider(ms_walker *walker, const ms_bridge *bridge, double *point, bool leap,
                     size_t worker, ms_random *random)
{
    ms_walker next = {.point = point};
    ms_walker_evaluate(&next, bridge, worker);
    double gain = bridge->heat * (next.target - walker->target);
    if (bridge->heat < 1)
        gain += (1 - bridge->heat) * (next.reference - walker->reference);
    if (leap)
        gain -= next.proposal - walker->proposal;
    if (!(gain >= 0 || ms_random_uniform(random) < exp(gain)) || !isfinite(next.target))
        return false;
    next.point = memcpy(walker->point, point, bridge->target->dimension * sizeof *point);
    *walker = next;
    return true;
}

bool ms_walker_leap(ms_walker *walker, const ms_bridge *bridge, const double *normals,
                    size_t worker, ms_random *random)
{
    double point[MS_MAX_DIMENSIONS];
    ms_mixture_draw(bridge->proposal, random, normals, point);
    return consider(walker, bridge, point, true, worker, random);
}

bool ms_walker_step(ms_walker *walker, const ms_bridge *bridge, size_t worker, ms_random *random)
{
    size_t dimension = bridge->target->dimension;
    double point[MS_MAX_DIMENSIONS];
    /* Up to Roberts, Gelman & Gilks's (1997) best size, and often far less, for the places where
     * the target is narrower than the proposal knows. */
    double size = 2.4 / sqrt((double)dimension) * pow(ms_random_uniform(random), 2);
    ms_mixture_draw_offset(bridge->proposal, random, NULL, point);
    for (size_t j = 0; j < dimension; j++)
        point[j] = walker->point[j] + size * point[j];
    return consider(walker, bridge, point, false, worker, random);
}

/* ter Braak (2006), with Vrugt et al.'s (2009) random subspaces. */
bool ms_walker_borrow(ms_walker *walker, const ms_bridge *bridge, size_t count,
                      const double *points, size_t worker, ms_random *random)
{
    size_t dimension = bridge->target->dimension;
    const double *from = points + ms_random_below(random, count) * dimension;
    const double *to = points + ms_random_below(random, count) * dimension;
    size_t surely = ms_random_below(random, dimension);
    double share = pow(ms_random_uniform(random), 2);
    double point[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < dimension; j++)
        point[j] = walker->point[j] +
                   (j == surely || ms_random_uniform(random) < share ? to[j] - from[j] : 0);
    return consider(walker, bridge, point, false, worker, random);
}
