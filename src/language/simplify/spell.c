#include "language/simplify/spell.h"

#include <math.h>

/* A fixed constant is recognised as a fraction with a denominator up to this. */
enum { MAX_DENOMINATOR = 360 };
#define FRACTION_TOLERANCE 1e-14
/* A whole power up to this is written as a repeated product if no operator for it is preferred. */
enum { MAX_REPEATS = 4 };

typedef struct writer {
    ms_op_set preferred;
    size_t count;
    ms_node *nodes; /* NULL to count only */
    double *values;
    size_t parameter_count;
    uint32_t *shared; /* for each shared parameter, 1 + its new index, or 0 */
} writer;

static void write_sum(writer *w, ms_sum sum);

static bool prefers(const writer *w, ms_op op)
{
    return w->preferred & ms_op_bit(op);
}

static void put(writer *w, ms_node node)
{
    if (w->nodes)
        w->nodes[w->count] = node;
    w->count++;
}

static void put_op(writer *w, ms_op op)
{
    put(w, (ms_node){.op = op});
}

static void put_number(writer *w, double value)
{
    put(w, (ms_node){MS_OP_NUMBER, 0, value == 0 ? 0 : value});
}

static void put_parameter(writer *w, double value)
{
    if (w->nodes)
        w->values[w->parameter_count] = value;
    put(w, (ms_node){MS_OP_PARAMETER, (uint32_t)w->parameter_count++, 0});
}

/* Returns q, and leaves p in `value`, for a fraction p/q that is 1/q or has no short decimal. */
static double take_denominator(double *value, bool splits_reciprocal)
{
    if (*value == round(*value))
        return 1;
    const double reciprocal = round(1 / fabs(*value));
    const bool is_reciprocal = fabs(reciprocal * fabs(*value) - 1) <= FRACTION_TOLERANCE;
    if (is_reciprocal && splits_reciprocal) {
        *value = copysign(1, *value);
        return reciprocal;
    }
    for (int q = 2; q <= MAX_DENOMINATOR; q++) {
        const double p = round(*value * q);
        if (fabs(*value * q - p) <= FRACTION_TOLERANCE * fabs(p)) {
            const bool is_decimal = 1000000 % q == 0;
            *value = is_decimal ? p / q : p;
            return is_decimal ? 1 : q;
        }
    }
    return 1;
}

static void write_constant(writer *w, ms_constant constant)
{
    if (constant.is_free) {
        put_parameter(w, constant.value);
        return;
    }
    const double denominator = take_denominator(&constant.value, false);
    put_number(w, constant.value);
    if (denominator != 1) {
        put_number(w, denominator);
        put_op(w, MS_OP_DIV);
    }
}

static void write_base(writer *w, const ms_base *base)
{
    const ms_node node = base->node;
    if (node.op == MS_OP_PARAMETER && w->nodes) {
        if (w->shared[node.index]) {
            put(w, (ms_node){MS_OP_PARAMETER, w->shared[node.index] - 1, 0});
        } else {
            put_parameter(w, base->value);
            w->shared[node.index] = (uint32_t)w->parameter_count;
        }
        return;
    }
    const int operands = node.op == MS_OP_ADD ? 1 : ms_op_arity(node.op);
    for (int i = 0; i < operands; i++)
        write_sum(w, base->operands[i]);
    if (node.op != MS_OP_ADD)
        put(w, node);
}

static bool is_subtracted(ms_product term)
{
    return !term.coefficient.is_free && term.coefficient.value < 0;
}

/* Whether this is exp(-a - b ...), which is shorter as a divisor. */
static bool is_decay(ms_power factor)
{
    const ms_sum sum = factor.base->operands[0];
    bool decays = factor.base->node.op == MS_OP_EXP && ms_is_fixed_at(factor.exponent, 1);
    for (size_t i = 0; decays && i < sum.count; i++)
        decays = is_subtracted(sum.terms[i]);
    return decays;
}

static bool is_divisor(ms_power factor)
{
    return !factor.exponent.is_free && factor.exponent.value < 0;
}

static void write_product(writer *w, ms_product product);

static void write_negated_exp(writer *w, ms_sum sum)
{
    for (size_t i = 0; i < sum.count; i++) {
        ms_product term = sum.terms[i];
        term.coefficient.value *= -1;
        write_product(w, term);
        if (i > 0)
            put_op(w, MS_OP_ADD);
    }
    put_op(w, MS_OP_EXP);
}

static bool has_operator(const writer *w, double exponent)
{
    return prefers(w, MS_OP_POW) || prefers(w, exponent == 3 ? MS_OP_CUBE : MS_OP_SQUARE);
}

/* Whether a power is written as x*x. Only a leaf is, since a copy of a parameter would be new. */
static bool repeats(const writer *w, ms_power factor)
{
    const double exponent = fabs(factor.exponent.value);
    return !factor.exponent.is_free && exponent == round(exponent) && exponent <= MAX_REPEATS &&
           ms_op_arity(factor.base->node.op) == 0 && !has_operator(w, exponent);
}

/* Factors with the same exponent but for its sign share it, as in sqrt(x*y/z). */
static bool share_exponent(const writer *w, ms_power a, ms_power b)
{
    return !repeats(w, a) && !repeats(w, b) && !a.exponent.is_free && !b.exponent.is_free &&
           fabs(a.exponent.value) != 1 && fabs(a.exponent.value) == fabs(b.exponent.value);
}

/* Whether factor `at` is the one under which those that share its exponent are written. */
static bool leads_group(const writer *w, ms_product product, size_t at)
{
    const ms_power factor = product.factors[at];
    for (size_t i = 0; i < product.count; i++) {
        const ms_power other = product.factors[i];
        if (i != at && share_exponent(w, factor, other) &&
            (is_divisor(factor) == is_divisor(other) ? i < at : is_divisor(factor)))
            return false;
    }
    return true;
}

static void write_group_bases(writer *w, ms_product product, size_t at)
{
    const ms_power leader = product.factors[at];
    write_base(w, leader.base);
    for (int divides = 0; divides < 2; divides++)
        for (size_t i = 0; i < product.count; i++) {
            const ms_power other = product.factors[i];
            if (i != at && share_exponent(w, leader, other) &&
                (is_divisor(other) != is_divisor(leader)) == divides) {
                write_base(w, other.base);
                put_op(w, divides ? MS_OP_DIV : MS_OP_MUL);
            }
        }
}

/* Writes the group that factor `at` leads, to the power `exponent`. */
static void write_group(writer *w, ms_product product, size_t at, ms_constant exponent)
{
    write_group_bases(w, product, at);
    const double value = exponent.is_free ? NAN : exponent.value;
    const ms_op op = value == 2     ? MS_OP_SQUARE
                     : value == 3   ? MS_OP_CUBE
                     : value == 0.5 ? MS_OP_SQRT
                     : value == -1  ? MS_OP_INV
                                    : MS_OP_POW;
    if (value == 1)
        return;
    if (op != MS_OP_POW && prefers(w, op)) {
        put_op(w, op);
    } else if (value == 4 && prefers(w, MS_OP_SQUARE)) {
        put_op(w, MS_OP_SQUARE);
        put_op(w, MS_OP_SQUARE);
    } else if (repeats(w, product.factors[at])) {
        for (int i = 1; i < (int)value; i++) {
            write_group_bases(w, product, at);
            put_op(w, MS_OP_MUL);
        }
    } else {
        write_constant(w, exponent);
        put_op(w, MS_OP_POW);
    }
}

/* Multiplies the `written` factors so far by the numerator's or the denominator's. */
static size_t write_side(writer *w, ms_product product, bool below, bool moves_decay,
                         size_t written)
{
    for (size_t i = 0; i < product.count; i++) {
        const ms_power factor = product.factors[i];
        const bool moves = moves_decay && is_decay(factor);
        if ((moves || is_divisor(factor)) != below || !leads_group(w, product, i))
            continue;
        if (moves)
            write_negated_exp(w, factor.base->operands[0]);
        else
            write_group(w, product, i, below ? ms_fixed(-factor.exponent.value) : factor.exponent);
        if (written++ > 0)
            put_op(w, MS_OP_MUL);
    }
    return written;
}

static void write_product(writer *w, ms_product product)
{
    ms_constant coefficient = product.coefficient;
    size_t above = 0, below = 0, decays = 0;
    for (size_t i = 0; i < product.count; i++) {
        const ms_power factor = product.factors[i];
        decays += is_decay(factor);
        above += !is_divisor(factor) && !is_decay(factor);
        below += is_divisor(factor) && leads_group(w, product, i);
    }
    if (product.count == 0) {
        write_constant(w, coefficient);
        return;
    }
    if (product.count == 1 && below == 1 && ms_is_fixed_at(coefficient, 1) &&
        (product.factors[0].exponent.value == -1 ? prefers(w, MS_OP_INV) : prefers(w, MS_OP_POW))) {
        write_group(w, product, 0, product.factors[0].exponent);
        return;
    }
    const double divisor =
        coefficient.is_free
            ? 1
            : take_denominator(&coefficient.value, above + decays > 0 && prefers(w, MS_OP_DIV));
    const bool is_unit = !coefficient.is_free && fabs(coefficient.value) == 1;
    const bool moves_decay = (above > 0 || !is_unit) && prefers(w, MS_OP_DIV);
    const bool has_coefficient = !is_unit || above + decays == 0;
    if (has_coefficient)
        write_constant(w, coefficient);
    write_side(w, product, false, moves_decay, has_coefficient);
    if (divisor != 1)
        put_number(w, divisor);
    if (write_side(w, product, true, moves_decay, divisor != 1) > 0)
        put_op(w, MS_OP_DIV);
    if (!has_coefficient && coefficient.value < 0)
        put_op(w, MS_OP_NEG);
}

static void write_sum(writer *w, ms_sum sum)
{
    if (sum.count == 0) {
        put_number(w, 0);
        return;
    }
    size_t first = 0;
    while (first < sum.count && is_subtracted(sum.terms[first]))
        first++;
    first %= sum.count;
    write_product(w, sum.terms[first]);
    for (size_t i = 0; i < sum.count; i++) {
        ms_product term = sum.terms[i];
        if (i == first)
            continue;
        const bool subtracts = term.coefficient.is_free
                                   ? prefers(w, MS_OP_SUB) && !prefers(w, MS_OP_ADD)
                                   : is_subtracted(term);
        term.coefficient.value *= subtracts ? -1 : 1;
        write_product(w, term);
        put_op(w, subtracts ? MS_OP_SUB : MS_OP_ADD);
    }
}

size_t ms_spelt_size(ms_sum sum, ms_op_set preferred)
{
    writer w = {.preferred = preferred};
    write_sum(&w, sum);
    return w.count;
}

ms_valued_expr ms_spell(ms_algebra *algebra, ms_sum sum, ms_op_set preferred, size_t shared_count)
{
    const size_t size = ms_spelt_size(sum, preferred);
    writer w = {.preferred = preferred,
                .nodes = ms_algebra_array(algebra, NULL, 0, size, sizeof *w.nodes),
                .values = ms_algebra_array(algebra, NULL, 0, size, sizeof *w.values),
                .shared = ms_algebra_array(algebra, NULL, 0, shared_count, sizeof *w.shared)};
    if (!algebra->out_of_memory)
        write_sum(&w, sum);
    return (ms_valued_expr){{w.nodes, w.count}, w.parameter_count, w.values};
}
