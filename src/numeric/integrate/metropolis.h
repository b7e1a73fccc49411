/* Metropolis-Hastings steps on a tempered density between a reference and a target. */
#pragma once

#include "numeric/integrate/density.h"
#include "numeric/integrate/mixture.h"

/* A normalised distribution. */
typedef struct ms_reference {
    void (*draw)(const void *state, ms_random *random, double *point);
    double (*log_density)(const void *state, const double *point);
    const void *state;
} ms_reference;

/* The density reference^(1 - beta) target^beta, where beta is the inverse temperature. */
typedef struct ms_tempered_density {
    const ms_density *target;
    const ms_reference *reference; /* NULL where it is the proposal */
    const ms_mixture *proposal;
    double beta;
} ms_tempered_density;

/* A point, with the log densities of the target, reference and proposal there. */
typedef struct ms_particle {
    double *point;
    double target;
    double reference;
    double proposal;
} ms_particle;

/* Evaluates the three log densities at the particle's point. */
void ms_particle_evaluate(ms_particle *particle, const ms_tempered_density *tempered,
                          size_t worker);

/* Each step returns whether it was accepted. An independence step proposes a fresh draw, and so can
 * cross between modes; `normals` is as for ms_mixture_draw(). */
bool ms_independence_step(ms_particle *particle, const ms_tempered_density *tempered,
                          const double *normals, size_t worker, ms_random *random);

/* A local step, shaped like one of the proposal's components. */
bool ms_random_walk_step(ms_particle *particle, const ms_tempered_density *tempered, size_t worker,
                         ms_random *random);

/* A step by the difference of two of `count` points, in a random subset of the coordinates. It can
 * jump to modes that are too small to have a component in the proposal. */
bool ms_differential_evolution_step(ms_particle *particle, const ms_tempered_density *tempered,
                                    size_t count, const double *points, size_t worker,
                                    ms_random *random);
