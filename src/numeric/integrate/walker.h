/* Metropolis moves on the way from a distribution that can be drawn from to a target. */
#pragma once

#include "numeric/integrate/density.h"
#include "numeric/integrate/mixture.h"

/* A normalised distribution. */
typedef struct ms_reference {
    void (*draw)(const void *state, ms_random *random, double *point);
    double (*log_density)(const void *state, const double *point);
    const void *state;
} ms_reference;

/* The distribution reference^(1 - heat) target^heat. */
typedef struct ms_bridge {
    const ms_density *target;
    const ms_reference *reference; /* NULL where it is the proposal */
    const ms_mixture *proposal;
    double heat;
} ms_bridge;

/* A point, with the logarithms of the bridge's three densities there. */
typedef struct ms_walker {
    double *point;
    double target;
    double reference;
    double proposal;
} ms_walker;

/* Sets the logarithms from the point. */
void ms_walker_evaluate(ms_walker *walker, const ms_bridge *bridge, size_t worker);

/* Each move says whether it was taken. A leap goes to a fresh draw from the proposal, and so can
 * cross between peaks; `normals` is as for ms_mixture_draw(). */
bool ms_walker_leap(ms_walker *walker, const ms_bridge *bridge, const double *normals,
                    size_t worker, ms_random *random);

/* A local step, shaped like one of the proposal's components. */
bool ms_walker_step(ms_walker *walker, const ms_bridge *bridge, size_t worker, ms_random *random);

/* A move by the gap between two of `count` points, in some of its coordinates. It reaches peaks
 * that are too small for the proposal to know of. */
bool ms_walker_borrow(ms_walker *walker, const ms_bridge *bridge, size_t count,
                      const double *points, size_t worker, ms_random *random);
