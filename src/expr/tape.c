/* Compiles a tree to steps, with constant folding and common-subexpression elimination. */
#include "base/hash_table.h"
#include "expr/program.h"

#include <math.h>
#include <string.h>

/* Beyond this exponent, repeated squaring accumulates more rounding error than pow(). Up to it, a
 * power expands to fewer than MAX_STEPS_PER_POWER steps. */
enum { MAX_INTEGER_POWER = 32, MAX_STEPS_PER_POWER = 12 };
enum { MAX_STEPS_PER_TERNARY = 9 }; /* as many as add_voigt() makes */

typedef struct compiler {
    ms_tape *tape;
    ms_hash_table index; /* of the steps */
} compiler;

static uint64_t bits_of(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static uint32_t intern(compiler *c, ms_step step)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15u; /* 2^64/phi, for Fibonacci hashing */
    uint64_t number = bits_of(step.number);
    uint64_t hash = ((number ^ (number >> 32)) + step.code) * golden_ratio;
    hash = ((hash + step.operands[0]) * golden_ratio + step.operands[1]) * golden_ratio;
    ms_hash_probe probe = {.hash = (uint32_t)(hash >> 32)};
    while (ms_hash_table_next(&c->index, &probe)) {
        const ms_step *other = &c->tape->steps[probe.item];
        if (other->code == step.code && other->operands[0] == step.operands[0] &&
            other->operands[1] == step.operands[1] && bits_of(other->number) == number)
            return probe.item;
    }
    c->tape->steps[c->tape->step_count++] = step;
    return ms_hash_table_add(&c->index, probe.hash);
}

static uint32_t add_number(compiler *c, double number)
{
    return intern(c, (ms_step){.code = MS_OP_NUMBER, .number = number});
}

/* A unary operator takes its operand twice. */
static uint32_t add_operator(compiler *c, uint32_t code, uint32_t a, uint32_t b)
{
    const ms_step *left = &c->tape->steps[a], *right = &c->tape->steps[b];
    const ms_op_kernels *kernels = &c->tape->options.kernels->ops[code];
    if (!left->depends && !right->depends)
        return add_number(
            c, ms_kernels_apply(c->tape->options.kernels, code, left->number, right->number));
    if (code == MS_OP_MUL && a == b)
        return add_operator(c, MS_OP_SQUARE, a, a);
    bool swap = (code == MS_OP_ADD || code == MS_OP_MUL) && a > b;
    ms_step step = {.code = code,
                    .operands = {swap ? b : a, swap ? a : b, a},
                    .depends = left->depends | right->depends,
                    .marked = left->marked || right->marked,
                    .active = (left->active && kernels->reverse[0]) ||
                              (right->active && kernels->reverse[1])};
    if (code == MS_CODE_POW_BY_LOG)
        step.operands[2] = add_operator(c, MS_OP_LOGABS, a, a);
    return intern(c, step);
}

static uint32_t add_integer_power(compiler *c, uint32_t base, unsigned power)
{
    if (power == 1)
        return base;
    if (power == 3)
        return add_operator(c, MS_OP_CUBE, base, base);
    if (power % 2)
        return add_operator(c, MS_OP_MUL, add_integer_power(c, base, power - 1), base);
    uint32_t half = add_integer_power(c, base, power / 2);
    return add_operator(c, MS_OP_SQUARE, half, half);
}

static uint32_t add_power(compiler *c, uint32_t base, uint32_t exponent)
{
    const ms_step *steps = c->tape->steps;
    if (steps[exponent].depends) {
        bool by_log =
            steps[exponent].active && (steps[base].depends | steps[exponent].depends) == MS_ON_BOTH;
        return add_operator(c, by_log ? MS_CODE_POW_BY_LOG : MS_OP_POW, base, exponent);
    }
    double size = fabs(steps[exponent].number);
    bool is_integer = size >= 1 && size <= MAX_INTEGER_POWER && size == floor(size);
    if (!steps[base].depends || !(is_integer || size == 0.5))
        return add_operator(c, MS_OP_POW, base, exponent);
    uint32_t power = is_integer ? add_integer_power(c, base, (unsigned)size)
                                : add_operator(c, MS_OP_SQRT, base, base);
    return steps[exponent].number < 0 ? add_operator(c, MS_OP_INV, power, power) : power;
}

/* cond() masks a branch's value, and gives it an adjoint of zero, so a NaN there goes no further.
 */
static uint32_t add_ifelse(compiler *c, uint32_t test, uint32_t yes, uint32_t no)
{
    uint32_t zero = add_number(c, 0);
    yes = add_operator(c, MS_OP_COND, add_operator(c, MS_OP_NOT_EQUAL, test, zero), yes);
    no = add_operator(c, MS_OP_COND, add_operator(c, MS_OP_EQUAL, test, zero), no);
    return add_operator(c, MS_OP_ADD, yes, no);
}

/* Unlike abs(a), max(a, -a) has a slope at 0, so a width can leave a bound there. */
static uint32_t add_width(compiler *c, uint32_t a)
{
    return add_operator(c, MS_OP_MAX, a, add_operator(c, MS_OP_NEG, a, a));
}

/* Scaling by the sum of the widths leaves a function of two arguments, and lets either be 0. */
static uint32_t add_voigt(compiler *c, uint32_t x, uint32_t sigma, uint32_t gamma)
{
    gamma = add_width(c, gamma);
    uint32_t sum = add_operator(c, MS_OP_ADD, add_width(c, sigma), gamma);
    x = add_operator(c, MS_OP_DIV, x, sum);
    gamma = add_operator(c, MS_OP_DIV, gamma, sum);
    return add_operator(c, MS_OP_DIV, add_operator(c, MS_CODE_UNIT_VOIGT, x, gamma), sum);
}

static uint32_t add_node(compiler *c, const ms_node *node, uint32_t a, uint32_t b)
{
    switch (node->op) {
    case MS_OP_NUMBER:
        return add_number(c, node->value);
    case MS_OP_PI:
        return add_number(c, M_PI);
    case MS_OP_VARIABLE:
        return intern(
            c, (ms_step){.code = node->op, .operands = {node->index}, .depends = MS_ON_VARIABLES});
    case MS_OP_PARAMETER:
        if (node->index >= c->tape->parameter_count)
            c->tape->parameter_count = node->index + 1;
        return intern(c, (ms_step){.code = node->op,
                                   .operands = {node->index},
                                   .depends = MS_ON_PARAMETERS,
                                   .active = true,
                                   .marked = c->tape->options.marked &&
                                             c->tape->options.marked[node->index]});
    case MS_OP_POWABS:
        return add_power(c, add_operator(c, MS_OP_ABS, a, a), b);
    case MS_OP_POW:
        return add_power(c, a, b);
    default:
        return add_operator(c, node->op, a, b);
    }
}

ms_status ms_tape_compile_with(ms_task *task, const ms_tape_options *options, ms_expr expr,
                               size_t parameter_count, ms_arena *arena, const ms_tape **tape)
{
    if (expr.count == 0)
        return ms_fail(task, MODSEL_ERROR_MODEL, "the formula is empty");
    size_t max_steps = expr.count;
    for (size_t i = 0; i < expr.count; i++)
        if (expr.nodes[i].op == MS_OP_POW || expr.nodes[i].op == MS_OP_POWABS)
            max_steps += MAX_STEPS_PER_POWER;
        else if (ms_op_takes_pair(expr.nodes[i].op))
            max_steps += MAX_STEPS_PER_TERNARY;

    compiler c = {0};
    uint32_t *stack;
    MS_ALLOC(task, arena, c.tape, 1);
    MS_ALLOC(task, arena, c.tape->steps, max_steps);
    MS_TRY(ms_hash_table_reserve(task, arena, &c.index, max_steps));
    MS_ALLOC(task, arena, stack, expr.count);
    c.tape->options.kernels = options->kernels ? options->kernels : ms_kernels_at(0);
    c.tape->options.marked = options->marked;
    c.tape->parameter_count = parameter_count;

    size_t depth = 0;
    for (size_t i = 0; i < expr.count; i++) {
        const ms_op op = expr.nodes[i].op;
        if (op == MS_OP_PAIR && i + 1 < expr.count)
            continue; /* its operands stay on the stack for the next node */
        size_t arity = (size_t)ms_op_arity(op) + ms_op_takes_pair(op);
        if (arity > depth)
            return ms_fail(task, MODSEL_ERROR_MODEL, "an operator of the formula lacks an operand");
        depth -= arity;
        uint32_t *top = &stack[depth++];
        *top = op == MS_OP_IFELSE  ? add_ifelse(&c, top[0], top[1], top[2])
               : op == MS_OP_VOIGT ? add_voigt(&c, top[0], top[1], top[2])
                                   : add_node(&c, &expr.nodes[i], top[0], top[arity == 2]);
    }
    c.tape->root = stack[0];
    *tape = c.tape;
    return ms_tape_schedule(task, arena, c.tape);
}

const ms_tape_options *ms_tape_options_of(const ms_tape *tape)
{
    return &tape->options;
}
