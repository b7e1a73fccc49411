/* Draws the parameters of a subtree with no variable, so that it has a wanted value. */
#include "fit/nonlinear/drawer.h"

static void evaluate_subtree(ms_drawer *d, size_t node)
{
    for (size_t i = d->shape->branches[node].first; i <= node; i++)
        ms_probe_evaluate(&d->probe, i, d->values);
}

/* For a parameter of which the tree says nothing. */
static double any_size(ms_drawer *d)
{
    double pick = uniform(d);
    if (pick < 0.3)
        return d->probe.response * log_uniform(d, 0.7, 2);
    return pick < 0.85 ? log_uniform(d, 0.2, 5) : log_uniform(d, 1e-3, 1e3);
}

void ms_aim_parameter(ms_drawer *d, size_t j, double value, bool either_sign)
{
    double lower = d->bounded ? d->lower[j] : -INFINITY,
           upper = d->bounded ? d->upper[j] : INFINITY;
    if (!isfinite(value))
        value = any_size(d);
    if (either_sign)
        value = chance(d, 0.7) ? fabs(value) : -fabs(value);
    if (value < lower || value > upper)
        value = -value;
    bool outside = value < lower || value > upper;
    if (isfinite(upper - lower) && (outside || chance(d, 0.2)))
        value = lower > 0 && chance(d, 0.5) ? log_uniform(d, lower, upper)
                                            : lower + (upper - lower) * uniform(d);
    else if (outside && isfinite(lower))
        value = lower + fabs(lower) * log_uniform(d, 0.01, 10);
    else if (outside)
        value = upper - fabs(upper) * log_uniform(d, 0.01, 10);
    d->values[j] = value < lower ? lower : value > upper ? upper : value;
}

double ms_operand_for(ms_op op, double value, double other, bool is_left)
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

void ms_aim(ms_drawer *d, size_t node, double value, bool either_sign)
{
    const ms_node *at = &d->shape->expr.nodes[node];
    if (!is_open(d, node)) {
        evaluate_subtree(d, node);
        return;
    }
    if (at->op == MS_OP_PARAMETER) {
        ms_aim_parameter(d, at->index, value, either_sign);
    } else if (ms_op_arity(at->op) == 1) {
        ms_aim(d, node - 1, ms_operand_for(at->op, value, 0, true),
               either_sign && keeps_scale(at->op));
    } else {
        size_t left = ms_shape_left(d->shape, node), right = node - 1;
        bool last_left =
            !is_open(d, right) || (is_open(d, left) && (is_power(at->op) || chance(d, 0.5)));
        size_t first = last_left ? right : left;
        ms_aim(d, first,
               is_power(at->op) ? any_exponent(d)
               : is_sum(at->op) ? fabs(value) * uniform(d)
                                : NAN,
               false);
        ms_aim(d, last_left ? left : right,
               ms_operand_for(at->op, value, d->probe.values[first][0], last_left),
               either_sign && (at->op == MS_OP_MUL || is_ratio(at->op)));
    }
    ms_probe_evaluate(&d->probe, node, d->values);
}
