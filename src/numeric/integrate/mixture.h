/* A proposal distribution: a mixture of normals. Each has heavy tails added, in the form of a
 * Student t part and of "axial" parts, which inflate the variance of one coordinate. */
#pragma once

#include "base/random.h"
#include "numeric/matrix.h"

/* A fitted mixture can still take MS_MAX_MODES components of another. */
enum { MS_MAX_MODES = 64, MS_MAX_COMPONENTS = 64 + MS_MAX_MODES };

typedef struct ms_component {
    double weight;
    const double *centre;
    ms_matrix root;   /* upper triangular; the covariance is root' root */
    double log_scale; /* ln(weight/det root) */
    /* Each coordinate's standard deviation, given the others. */
    const double *conditional_sds;
} ms_component;

typedef struct ms_mixture {
    size_t dimension;
    size_t count;
    ms_component components[MS_MAX_COMPONENTS];
    double tail_weight; /* the probability of each of the two kinds of heavy tail */
    /* The log normalising constants of the normal, Student t and axial parts. */
    double log_normal_constant;
    double log_student_constant;
    double log_axial_constant;
} ms_mixture;

ms_mixture ms_mixture_empty(size_t dimension);

/* A weight of 0 leaves plain normal distributions. */
void ms_mixture_set_tails(ms_mixture *mixture, double weight);

/* Adds a component, and scales the others' weights by 1 - `weight`. Borrows `centre` and `root`. */
ms_status ms_mixture_add(ms_mixture *mixture, ms_task *task, const double *centre, ms_matrix root,
                         double weight, ms_arena *arena);

/* Adds all of `other`'s components, with a total weight of `weight`. */
void ms_mixture_merge(ms_mixture *mixture, const ms_mixture *other, double weight);

/* Fits a mixture to points stored by rows. It stays empty where their covariance is singular. */
ms_status ms_mixture_fit(ms_task *task, size_t dimension, size_t count, const double *points,
                         ms_arena *arena, ms_mixture *mixture);

double ms_mixture_log_density(const ms_mixture *mixture, const double *point);

/* Draws a component, and an offset from its centre. `normals` has a standard normal value for each
 * coordinate, or is NULL to draw those too. */
const ms_component *ms_mixture_draw_offset(const ms_mixture *mixture, ms_random *random,
                                           const double *normals, double *offset);

void ms_mixture_draw(const ms_mixture *mixture, ms_random *random, const double *normals,
                     double *point);

/* A component needs its conditional standard deviations before it joins a mixture. */
ms_status ms_component_set_conditional_sds(ms_component *component, ms_task *task, ms_arena *arena);

/* The squared Mahalanobis distance from the component's centre. */
double ms_component_distance(const ms_component *component, const double *point);

/* Whether the component is wide enough, in every direction, for its draws to survive rounding.
 * Otherwise they would not follow its density, and every weight would be wrong. */
bool ms_component_is_resolved(const double *centre, ms_matrix root);
