#include "likelihood/transform.h"

#include "likelihood/transform_steps.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 512, MAX_NODES_PER_STEP = 16 };

static double logistic(double v)
{
    return 1 / (1 + exp(-v));
}

static double logit(double v)
{
    return log(v / (1 - v));
}

static double cube(double v)
{
    return v * v * v;
}

/* A step that applies one function. The logistic's `inverse` operator acts on the odds. */
typedef struct function_step {
    double (*forward)(double);
    double (*backward)(double);
    ms_op inverse;
} function_step;

static const function_step function_steps[MS_OP_COUNT] = {
    [MS_OP_LOG] = {log, exp, MS_OP_EXP},
    [MS_OP_EXP] = {exp, log, MS_OP_LOG},
    [MS_OP_LOG1P] = {log1p, expm1, MS_OP_EXPM1},
    [MS_OP_EXPM1] = {expm1, log1p, MS_OP_LOG1P},
    [MS_OP_CBRT] = {cbrt, cube, MS_OP_CUBE},
    [MS_OP_ASIN] = {asin, sin, MS_OP_SIN},
    [MS_OP_ACOS] = {acos, cos, MS_OP_COS},
    [MS_OP_ATAN] = {atan, tan, MS_OP_TAN},
    [MS_OP_SINH] = {sinh, asinh, MS_OP_ASINH},
    [MS_OP_TANH] = {tanh, atanh, MS_OP_ATANH},
    [MS_OP_ASINH] = {asinh, sinh, MS_OP_SINH},
    [MS_OP_ATANH] = {atanh, tanh, MS_OP_TANH},
    [MS_OP_LOGISTIC] = {logistic, logit, MS_OP_LOG},
};

static bool is_odd(double exponent)
{
    return fabs(fmod(exponent, 2)) == 1;
}

static ms_step_chain chain_of(const ms_transform *transform)
{
    ms_step_chain chain = {0};
    if (transform->expr.count > 0)
        ms_step_chain_of(transform->expr, &chain);
    return chain;
}

static ms_transform_kind kind_of(const ms_step_chain *chain)
{
    ms_transform_kind kind = MS_TRANSFORM_AFFINE;
    for (size_t s = 0; s < chain->count; s++) {
        ms_chain_step step = chain->steps[s];
        if (ms_step_is_affine(step))
            continue;
        if (kind != MS_TRANSFORM_AFFINE)
            return MS_TRANSFORM_OTHER;
        kind = step.op == MS_OP_LOG || step.op == MS_OP_LOG1P ? MS_TRANSFORM_LOG
               : step.op == MS_OP_POW && step.a == 0.5        ? MS_TRANSFORM_ROOT
                                                              : MS_TRANSFORM_OTHER;
    }
    return chain->count > 0 ? kind : MS_TRANSFORM_PLAIN;
}

ms_status ms_transform_make(ms_task *task, ms_expr expr, ms_transform *transform)
{
    ms_step_chain chain = {0};
    if (expr.count > 0 && !ms_step_chain_of(expr, &chain))
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "the left side must be a function of the response that can be inverted, "
                       "such as log(y), sqrt(y), 1/y or log(y/(1 - y))");
    *transform = chain.count > 0 ? (ms_transform){kind_of(&chain), expr} : (ms_transform){0};
    return MODSEL_OK;
}

bool ms_transform_equal(const ms_transform *a, const ms_transform *b)
{
    if (a->kind != b->kind)
        return false;
    if (ms_expr_equal(a->expr, b->expr))
        return true;
    ms_step_chain first = chain_of(a), second = chain_of(b);
    bool same = first.count == second.count;
    for (size_t s = 0; same && s < first.count; s++) {
        ms_chain_step p = first.steps[s], q = second.steps[s];
        same = p.op == q.op && p.a == q.a && p.b == q.b && p.c == q.c && p.d == q.d;
    }
    return same;
}

/* An even power is one-to-one only from 0 up, so that is its domain. */
static double power_forward(double v, double exponent)
{
    if (exponent == 0.5)
        return sqrt(v);
    return v < 0 && !is_odd(exponent) ? NAN : pow(v, exponent);
}

static void step_forward(ms_chain_step step, size_t count, double *v)
{
    for (size_t i = 0; i < count; i++)
        v[i] = step.op == MS_OP_DIV   ? (step.a * v[i] + step.b) / (step.c * v[i] + step.d)
               : step.op == MS_OP_POW ? power_forward(v[i], step.a)
                                      : function_steps[step.op].forward(v[i]);
}

void ms_transform_apply(const ms_transform *transform, size_t count, const double *y, double *g)
{
    if (g != y && count > 0)
        memcpy(g, y, count * sizeof *g);
    ms_step_chain chain = chain_of(transform);
    for (size_t s = 0; s < chain.count; s++)
        step_forward(chain.steps[s], count, g);
}

static double log_slope(ms_chain_step step, double v)
{
    switch (step.op) {
    case MS_OP_DIV:
        return log(fabs(step.a * step.d - step.b * step.c)) - 2 * log(fabs(step.c * v + step.d));
    case MS_OP_POW:
        return log(fabs(step.a)) + (step.a - 1) * log(fabs(v));
    case MS_OP_LOG:
        return -log(v);
    case MS_OP_LOG1P:
        return -log1p(v);
    case MS_OP_CBRT:
        return -log(3) - 2 * log(fabs(v)) / 3;
    case MS_OP_ASIN:
    case MS_OP_ACOS:
        return -log1p(-v * v) / 2;
    case MS_OP_ATAN:
        return -log1p(v * v);
    case MS_OP_SINH:
        return log(cosh(v));
    case MS_OP_TANH:
        return -2 * log(cosh(v));
    case MS_OP_ASINH:
        return -log(hypot(1, v));
    case MS_OP_ATANH:
        return -log1p(-v * v);
    case MS_OP_LOGISTIC:
        return -2 * log(2 * cosh(v / 2));
    default: /* exp and expm1 */
        return v;
    }
}

double ms_transform_log_jacobian(const ms_transform *transform, size_t count, const double *y)
{
    if (transform->kind == MS_TRANSFORM_PLAIN)
        return 0;
    ms_step_chain chain = chain_of(transform);
    double sum = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        size_t size = count - first < BLOCK ? count - first : BLOCK;
        double v[BLOCK];
        memcpy(v, y + first, size * sizeof *v);
        for (size_t s = 0; s < chain.count; s++) {
            const ms_chain_step step = chain.steps[s];
            bool affine = ms_step_is_affine(step);
            double part = affine ? (double)size * log(fabs(step.a)) : 0;
            for (size_t i = 0; !affine && i < size; i++)
                part += log_slope(step, v[i]);
            sum += part;
            if (s + 1 < chain.count)
                step_forward(chain.steps[s], size, v);
        }
    }
    return sum;
}

/* With e the residuals on the scale of the bare log or root: ln mean exp(e), added before the
 * exponential, or mean e^2, added after the square. */
double ms_transform_smearing(const ms_transform *transform, size_t count, const double *residuals,
                             const double *weights)
{
    if ((transform->kind != MS_TRANSFORM_LOG && transform->kind != MS_TRANSFORM_ROOT) || count == 0)
        return 0;
    ms_step_chain chain = chain_of(transform);
    ms_chain_step outer = chain.steps[chain.count - 1];
    double scale = ms_step_is_affine(outer) ? 1 / outer.a : 1;
    double sum = 0, total_weight = 0;
    for (size_t i = 0; i < count; i++) {
        double weight = ms_weight(weights, i);
        double e = scale * residuals[i];
        sum += weight * (transform->kind == MS_TRANSFORM_LOG ? expm1(e) : e * e);
        total_weight += weight;
    }
    return transform->kind == MS_TRANSFORM_LOG ? log1p(sum / total_weight) : sum / total_weight;
}

/* A value below the range of a positive power is clamped to 0. */
static double power_backward(double v, double exponent, double smearing)
{
    if (smearing != 0)
        return v * v + smearing;
    if (is_odd(exponent))
        return copysign(pow(fabs(v), 1 / exponent), v);
    return pow(v < 0 ? 0 : v, 1 / exponent);
}

void ms_transform_invert(const ms_transform *transform, double smearing, size_t count,
                         double *values)
{
    if (transform->kind == MS_TRANSFORM_PLAIN)
        return;
    ms_step_chain chain = chain_of(transform);
    for (size_t s = chain.count; s-- > 0;) {
        ms_chain_step step = chain.steps[s];
        for (size_t i = 0; i < count; i++) {
            double v = values[i];
            values[i] = ms_step_is_affine(step) ? (v - step.b) / step.a
                        : step.op == MS_OP_DIV  ? (step.d * v - step.b) / (step.a - step.c * v)
                        : step.op == MS_OP_POW  ? power_backward(v, step.a, smearing)
                                                : function_steps[step.op].backward(v + smearing);
        }
    }
}

/* An expression in postfix order, to which operations on its whole value are appended. */
typedef struct builder {
    ms_node *nodes;
    size_t count;
} builder;

static void push(builder *b, ms_op op, double value)
{
    b->nodes[b->count++] = (ms_node){op, 0, value};
}

static void combine(builder *b, ms_op op, double constant)
{
    if (constant == (op == MS_OP_ADD ? 0 : 1))
        return;
    bool subtracts = op == MS_OP_ADD && constant < 0;
    push(b, MS_OP_NUMBER, subtracts ? -constant : constant);
    push(b, subtracts ? MS_OP_SUB : op, 0);
}

/* Pushes another copy of the first `count` nodes. */
static void repeat(builder *b, size_t count)
{
    memcpy(b->nodes + b->count, b->nodes, count * sizeof *b->nodes);
    b->count += count;
}

/* (d v - b)/(a - c v), which is ((a d - b c)/(a - c v) - d)/c and so needs v only once. */
static void invert_ratio(builder *b, ms_chain_step step)
{
    if (step.c == 0) {
        combine(b, MS_OP_ADD, -step.b);
        combine(b, MS_OP_DIV, step.a);
        return;
    }
    combine(b, MS_OP_ADD, -step.a / step.c);
    push(b, MS_OP_INV, 0);
    combine(b, MS_OP_MUL, (step.b * step.c - step.a * step.d) / (step.c * step.c));
    combine(b, MS_OP_ADD, -step.d / step.c);
}

static void invert_power(builder *b, double exponent, double smearing)
{
    size_t operand = b->count;
    if (smearing != 0) {
        combine(b, MS_OP_POW, 2);
        combine(b, MS_OP_ADD, smearing);
    } else if (is_odd(exponent)) {
        combine(b, MS_OP_POWABS, 1 / exponent);
        repeat(b, operand);
        push(b, MS_OP_SIGN, 0);
        push(b, MS_OP_MUL, 0);
    } else {
        push(b, MS_OP_RELU, 0);
        combine(b, MS_OP_POW, 1 / exponent);
    }
}

static void invert_function(builder *b, ms_op op, double smearing)
{
    if (op == MS_OP_LOGISTIC)
        invert_ratio(b, (ms_chain_step){MS_OP_DIV, 1, 0, 1, 1});
    if (smearing == 0) {
        push(b, function_steps[op].inverse, 0);
        return;
    }
    /* The factor leads, where it cannot be mistaken for part of the fitted intercept. */
    memmove(b->nodes + 1, b->nodes, b->count++ * sizeof *b->nodes);
    b->nodes[0] = (ms_node){MS_OP_NUMBER, 0, exp(smearing)};
    push(b, MS_OP_EXP, 0);
    push(b, MS_OP_MUL, 0);
    if (op == MS_OP_LOG1P)
        combine(b, MS_OP_ADD, -1);
}

ms_status ms_transform_invert_expr(ms_task *task, const ms_transform *transform, double smearing,
                                   ms_expr g, ms_arena *arena, ms_expr *y)
{
    ms_step_chain chain = chain_of(transform);
    *y = g;
    for (size_t s = chain.count; s-- > 0;) {
        builder b = {NULL, y->count};
        MS_ALLOC(task, arena, b.nodes, 2 * y->count + MAX_NODES_PER_STEP);
        memcpy(b.nodes, y->nodes, y->count * sizeof *b.nodes);
        ms_chain_step step = chain.steps[s];
        if (step.op == MS_OP_DIV)
            invert_ratio(&b, step);
        else if (step.op == MS_OP_POW)
            invert_power(&b, step.a, smearing);
        else
            invert_function(&b, step.op, smearing);
        *y = (ms_expr){b.nodes, b.count};
    }
    return MODSEL_OK;
}
