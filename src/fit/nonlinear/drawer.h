/* The inside of a drawer, shared by draw.c and aim.c. */
#pragma once

#include "fit/nonlinear/draw.h"
#include "fit/nonlinear/probe.h"

#include <math.h>

struct ms_drawer {
    ms_probe probe;
    const ms_shape *shape;
    const double *lower, *upper;
    bool *stretches; /* for each node: parameters can give it any size */
    bool bounded;    /* for this draw */
    bool fast_waves;
    const ms_feature *feature; /* or NULL */
    double wave_cycles;        /* of the wave being drawn */
    ms_random *random;
    double *values;
};

static inline double uniform(ms_drawer *d)
{
    return ms_random_uniform(d->random);
}

static inline bool chance(ms_drawer *d, double probability)
{
    return uniform(d) < probability;
}

static inline double log_uniform(ms_drawer *d, double low, double high)
{
    return low * exp(uniform(d) * log(high / low));
}

static inline double any_exponent(ms_drawer *d)
{
    return chance(d, 0.85) ? log_uniform(d, 0.3, 4) : log_uniform(d, 0.05, 20);
}

/* Whether a subtree has a parameter that is yet to be drawn. */
static inline bool is_open(const ms_drawer *d, size_t node)
{
    const ms_branch *branch = &d->shape->branches[node];
    for (size_t i = branch->first; branch->has_parameter && i <= node; i++)
        if (d->shape->expr.nodes[i].op == MS_OP_PARAMETER &&
            isnan(d->values[d->shape->expr.nodes[i].index]))
            return true;
    return false;
}

static inline bool is_sum(ms_op op)
{
    return op == MS_OP_ADD || op == MS_OP_SUB;
}

static inline bool is_power(ms_op op)
{
    return op == MS_OP_POW || op == MS_OP_POWABS;
}

static inline bool is_ratio(ms_op op)
{
    return op == MS_OP_DIV || op == MS_OP_AQ || op == MS_OP_GPLEARN_DIV || op == MS_OP_GOMEA_DIV;
}

/* Operators whose size follows that of their one operand. */
static inline bool keeps_scale(ms_op op)
{
    return op == MS_OP_NEG || (op >= MS_OP_SQRT && op <= MS_OP_ABS) || op == MS_OP_RELU ||
           op == MS_OP_SQRTABS || op == MS_OP_GPLEARN_INV;
}

/* What an operator's open operand must be for it to give `value`; NaN where that is unknown. */
double ms_operand_for(ms_op op, double value, double other, bool is_left);

/* Gives a parameter this value, or some value where that is NaN or out of bounds. */
void ms_aim_parameter(ms_drawer *d, size_t j, double value, bool either_sign);

/* The same for a subtree with no variable. */
void ms_aim(ms_drawer *d, size_t node, double value, bool either_sign);
