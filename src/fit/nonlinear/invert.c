/* Samples the parameters of a subtree with no variable, by inverting its operators so that it takes
 * a target value. */
#include "fit/nonlinear/sampler_state.h"

#define RESPONSE_SCALE_CHANCE 0.3 /* a free parameter may be an amplitude or an asymptote */
#define POSITIVE_CHANCE 0.7       /* formulas are mostly written with positive parameters */
#define WITHIN_BOUNDS_CHANCE 0.2  /* finite bounds suggest a scale */
/* Ranges of log-uniform factors. */
#define NEAR_RESPONSE 0.7, 2 /* an asymptote lies near or above the largest response */
#define NEAR_ONE 0.2, 5      /* as dimensionless parameters mostly are */
#define ANY_MAGNITUDE 1e-3, 1e3
#define BOUND_OFFSET 0.01, 10 /* relative to a one-sided bound, the only scale known */

/* Samples a magnitude for a parameter whose scale the tree does not imply. */
static double random_magnitude(ms_sampler *s)
{
    double pick = uniform(s);
    if (pick < RESPONSE_SCALE_CHANCE)
        return s->probe.response * log_uniform(s, NEAR_RESPONSE);
    return pick < MS_USUAL_SCALE_CHANCE ? log_uniform(s, NEAR_ONE) : log_uniform(s, ANY_MAGNITUDE);
}

void ms_sample_parameter(ms_sampler *s, size_t j, double value, bool either_sign)
{
    double lower = s->bounded ? s->lower[j] : -INFINITY,
           upper = s->bounded ? s->upper[j] : INFINITY;
    if (!isfinite(value))
        value = random_magnitude(s);
    if (either_sign)
        value = chance(s, POSITIVE_CHANCE) ? fabs(value) : -fabs(value);
    if (value < lower || value > upper)
        value = -value;
    bool outside = value < lower || value > upper;
    if (isfinite(upper - lower) && (outside || chance(s, WITHIN_BOUNDS_CHANCE)))
        value = lower > 0 && chance(s, 0.5) ? log_uniform(s, lower, upper)
                                            : lower + (upper - lower) * uniform(s);
    else if (outside && isfinite(lower))
        value = lower + fabs(lower) * log_uniform(s, BOUND_OFFSET);
    else if (outside)
        value = upper - fabs(upper) * log_uniform(s, BOUND_OFFSET);
    s->values[j] = value < lower ? lower : value > upper ? upper : value;
}

double ms_invert_operator(ms_op op, double value, double other, bool is_left)
{
    switch (op) {
    case MS_OP_NEG:
        return -value;
    case MS_OP_EXP:
        return log(fabs(value));
    case MS_OP_LOG:
    case MS_OP_LOGABS:
        return exp(value);
    case MS_OP_LOG10:
        return pow(10, value);
    case MS_OP_LOG2:
        return exp2(value);
    case MS_OP_SQRT:
    case MS_OP_SQRTABS:
        return value * value;
    case MS_OP_SQUARE:
        return sqrt(fabs(value));
    case MS_OP_CBRT:
        return value * value * value;
    case MS_OP_CUBE:
        return cbrt(value);
    case MS_OP_INV:
    case MS_OP_GPLEARN_INV:
        return 1 / value;
    case MS_OP_ABS:
    case MS_OP_RELU:
        return value;
    case MS_OP_ADD:
        return value - other;
    case MS_OP_SUB:
        return is_left ? value + other : other - value;
    case MS_OP_MUL:
        return value / other;
    case MS_OP_DIV:
    case MS_OP_AQ:
    case MS_OP_GPLEARN_DIV:
    case MS_OP_GOMEA_DIV:
        return is_left ? value * other : other / value;
    case MS_OP_POW:
    case MS_OP_POWABS:
        return is_left ? pow(fabs(value), 1 / other) : log(fabs(value)) / log(fabs(other));
    default:
        return NAN;
    }
}

void ms_sample_subtree(ms_sampler *s, size_t node, double value, bool either_sign)
{
    const ms_node *at = &s->shape->expr.nodes[node];
    if (!has_unset_parameter(s, node)) {
        for (size_t i = s->shape->branches[node].first; i <= node; i++)
            ms_probe_evaluate(&s->probe, i, s->values);
        return;
    }
    if (at->op == MS_OP_PARAMETER) {
        ms_sample_parameter(s, at->index, value, either_sign);
    } else if (ms_op_arity(at->op) == 1) {
        ms_sample_subtree(s, node - 1, ms_invert_operator(at->op, value, 0, true),
                          either_sign && keeps_scale(at->op));
    } else {
        size_t left = ms_shape_left(s->shape, node), right = node - 1;
        bool last_left = !has_unset_parameter(s, right) ||
                         (has_unset_parameter(s, left) && (is_power(at->op) || chance(s, 0.5)));
        size_t first = last_left ? right : left;
        ms_sample_subtree(s, first,
                          is_power(at->op)       ? draw_scale(s, MS_EXPONENTS)
                          : ms_op_is_sum(at->op) ? fabs(value) * uniform(s)
                                                 : NAN,
                          false);
        ms_sample_subtree(s, last_left ? left : right,
                          ms_invert_operator(at->op, value, s->probe.values[first][0], last_left),
                          either_sign && (at->op == MS_OP_MUL || is_ratio(at->op)));
    }
    ms_probe_evaluate(&s->probe, node, s->values);
}
