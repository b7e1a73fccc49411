/* The start sampler's state and helpers, shared by sampler.c and invert.c. */
#pragma once

#include "fit/nonlinear/probe.h"
#include "fit/nonlinear/sampler.h"

#include <math.h>

/* A log-uniform distribution, with a wider one mixed in so that unusual scales are reached. */
typedef struct ms_scale_mixture {
    double low, high, wide_low, wide_high;
} ms_scale_mixture;

#define MS_USUAL_SCALE_CHANCE 0.85 /* the weight of the narrower component */

/* Exponents in scientific laws mostly lie between a cube root and a fourth power. */
static const ms_scale_mixture MS_EXPONENTS = {0.3, 4, 0.05, 20};

struct ms_sampler {
    ms_probe probe;
    const ms_shape *shape;
    const double *lower, *upper;
    bool *scalable; /* for each node: parameters can give it any size */
    bool bounded;   /* this draw must respect the bounds */
    bool high_frequencies_only;
    const ms_feature *feature; /* or NULL */
    double cycles;             /* of the sinusoid being drawn */
    ms_random *random;
    double *values;
};

static inline double uniform(ms_sampler *s)
{
    return ms_random_uniform(s->random);
}

static inline bool chance(ms_sampler *s, double probability)
{
    return uniform(s) < probability;
}

static inline double log_uniform(ms_sampler *s, double low, double high)
{
    return low * exp(uniform(s) * log(high / low));
}

static inline double draw_scale(ms_sampler *s, ms_scale_mixture m)
{
    return chance(s, MS_USUAL_SCALE_CHANCE) ? log_uniform(s, m.low, m.high)
                                            : log_uniform(s, m.wide_low, m.wide_high);
}

/* Whether a subtree has a parameter that is yet to be drawn. */
static inline bool has_unset_parameter(const ms_sampler *s, size_t node)
{
    const ms_branch *branch = &s->shape->branches[node];
    for (size_t i = branch->first; branch->has_parameter && i <= node; i++)
        if (s->shape->expr.nodes[i].op == MS_OP_PARAMETER &&
            isnan(s->values[s->shape->expr.nodes[i].index]))
            return true;
    return false;
}

static inline bool is_power(ms_op op)
{
    return op == MS_OP_POW || op == MS_OP_POWABS;
}

static inline bool is_ratio(ms_op op)
{
    return op == MS_OP_DIV || op == MS_OP_AQ || op == MS_OP_GPLEARN_DIV || op == MS_OP_GOMEA_DIV;
}

/* Whether scaling the operand of this unary operator scales its result. */
static inline bool keeps_scale(ms_op op)
{
    return op == MS_OP_NEG || (op >= MS_OP_SQRT && op <= MS_OP_ABS) || op == MS_OP_RELU ||
           op == MS_OP_SQRTABS || op == MS_OP_GPLEARN_INV;
}

/* Inverts an operator: the operand for which it gives `value`, or NaN if that is unknown. */
double ms_invert_operator(ms_op op, double value, double other, bool is_left);

/* Sets a parameter to `value`, or to a random one if that is NaN or out of bounds. */
void ms_sample_parameter(ms_sampler *s, size_t j, double value, bool either_sign);

/* Samples the parameters of a subtree with no variable, so that it equals `value` if possible. */
void ms_sample_subtree(ms_sampler *s, size_t node, double value, bool either_sign);
