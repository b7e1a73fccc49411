/* Model-averaged coefficients with their unconditional standard errors (Burnham & Anderson 2004).
 * A coefficient counts as 0 in a model that lacks it. */
#pragma once

#include "base/hash_table.h"
#include "learner/fit.h"

/* Below this share of the weight, a model changes no printed digit of an average. */
#define MS_NEGLIGIBLE_WEIGHT 1e-14

typedef struct ms_coefficient_moments {
    const char *name;
    bool occurs;
    double weight; /* of the models that hold it, over which the other two are taken */
    double mean;
    double squares; /* the weighted sum of squared deviations and squared standard errors */
} ms_coefficient_moments;

/* Zeroed, it is empty. */
typedef struct ms_coefficient_sums {
    MS_LIST(ms_coefficient_moments);
    ms_hash_table index;
    double total;
} ms_coefficient_sums;

typedef struct ms_averaged {
    const char *search; /* its text */
    const char *by;     /* the criterion that gives the weights */
    size_t count;
    const ms_parameter *coefficients;
} ms_averaged;

/* Gives a coefficient its place in the order, in case it occurs. */
ms_status ms_coefficient_sums_reserve(ms_task *task, ms_coefficient_sums *sums, const char *name,
                                      ms_arena *arena);

ms_status ms_coefficient_sums_add(ms_task *task, ms_coefficient_sums *sums, double weight,
                                  size_t count, const ms_parameter *parameters, ms_arena *arena);

/* Sets `count` and `coefficients`. */
ms_status ms_coefficient_sums_finish(ms_task *task, const ms_coefficient_sums *sums,
                                     ms_arena *arena, ms_averaged *averaged);
