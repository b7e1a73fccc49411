/* Every rule here is an identity wherever the given formula is defined. A free scale is moved out
 * of sums, powers and functions, and a free offset out of exp, until it meets another and merges.
 */
#include "language/simplify/normal_form.h"

#include "expr/evaluate.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Arithmetic on fractions, such as 3*(1/3), may miss a whole number by this relative error. */
#define ROUNDING (8 * DBL_EPSILON)

static ms_sum add(ms_algebra *algebra, ms_sum a, ms_sum b);
static ms_sum multiply(ms_algebra *algebra, ms_sum a, ms_sum b);

void *ms_algebra_array(ms_algebra *algebra, const void *items, size_t count, size_t capacity,
                       size_t size)
{
    void *array = ms_arena_alloc(algebra->arena, capacity, size);
    algebra->out_of_memory |= !array;
    return array && count > 0 ? memcpy(array, items, count * size) : array;
}

static ms_constant combined(double value, double magnitude, ms_constant a, ms_constant b)
{
    if (a.is_free || b.is_free)
        return (ms_constant){value, true};
    return ms_fixed(fabs(value - round(value)) <= ROUNDING * magnitude ? round(value) : value);
}

static ms_constant plus(ms_constant a, ms_constant b)
{
    return combined(a.value + b.value, fabs(a.value) + fabs(b.value), a, b);
}

static ms_constant times(ms_constant a, ms_constant b)
{
    if (ms_is_fixed_at(a, 0) || ms_is_fixed_at(b, 0))
        return ms_fixed(0);
    return combined(a.value * b.value, fabs(a.value * b.value), a, b);
}

static bool product_has_free(ms_product product)
{
    bool found = product.coefficient.is_free;
    for (size_t i = 0; i < product.count; i++)
        found |= product.factors[i].exponent.is_free || product.factors[i].base->has_free;
    return found;
}

static bool has_free(ms_sum sum)
{
    for (size_t i = 0; i < sum.count; i++)
        if (product_has_free(sum.terms[i]))
            return true;
    return false;
}

static double product_value(ms_product product)
{
    double value = product.coefficient.value;
    for (size_t i = 0; i < product.count; i++) {
        if (isnan(product.factors[i].base->value))
            return NAN;
        value *= pow(product.factors[i].base->value, product.factors[i].exponent.value);
    }
    return value;
}

static double value_of(ms_sum sum)
{
    double value = 0;
    for (size_t i = 0; i < sum.count && !isnan(value); i++)
        value += product_value(sum.terms[i]);
    return value;
}

/* Whether two products differ at most in their coefficients. */
static bool are_like(ms_product a, ms_product b)
{
    bool like = a.count == b.count;
    for (size_t i = 0; like && i < a.count; i++) {
        const ms_power factor = a.factors[i];
        like = false;
        for (size_t j = 0; !like && !factor.exponent.is_free && j < b.count; j++)
            like = ms_is_fixed_at(b.factors[j].exponent, factor.exponent.value) &&
                   ms_base_equal(factor.base, b.factors[j].base);
    }
    return like;
}

static size_t find_like(ms_sum sum, ms_product term)
{
    size_t i = 0;
    while (i < sum.count && !are_like(sum.terms[i], term))
        i++;
    return i;
}

static bool sums_equal(ms_sum a, ms_sum b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++) {
        const size_t j = find_like(b, a.terms[i]);
        equal = j < b.count && a.terms[i].coefficient.value == b.terms[j].coefficient.value;
    }
    return equal;
}

bool ms_base_equal(const ms_base *a, const ms_base *b)
{
    return !a->has_free && !b->has_free && a->node.op == b->node.op &&
           a->node.index == b->node.index && sums_equal(a->operands[0], b->operands[0]) &&
           sums_equal(a->operands[1], b->operands[1]);
}

static ms_sum one_term(ms_algebra *algebra, ms_product term)
{
    if (ms_is_fixed_at(term.coefficient, 0))
        return (ms_sum){0};
    const ms_product *terms = ms_algebra_array(algebra, &term, 1, 1, sizeof term);
    return (ms_sum){terms != NULL, terms};
}

static ms_sum constant_sum(ms_algebra *algebra, ms_constant constant)
{
    return one_term(algebra, (ms_product){.coefficient = constant});
}

static ms_product power_of(ms_algebra *algebra, ms_base base, ms_constant exponent)
{
    base.has_free = has_free(base.operands[0]) || has_free(base.operands[1]);
    const ms_power power = {ms_algebra_array(algebra, &base, 1, 1, sizeof base), exponent};
    const ms_power *factors = ms_algebra_array(algebra, &power, 1, 1, sizeof power);
    return (ms_product){ms_fixed(1), power.base && factors, factors};
}

static ms_product enclosed_power(ms_algebra *algebra, ms_sum sum, ms_constant exponent)
{
    return power_of(algebra, (ms_base){{.op = MS_OP_ADD}, {sum}, .value = value_of(sum)}, exponent);
}

ms_product ms_product_enclosing(ms_algebra *algebra, ms_sum sum)
{
    return enclosed_power(algebra, sum, ms_fixed(1));
}

/* These are flat in places, where a parameter in place of their value would add a degree of
 * freedom. */
static bool is_piecewise(ms_op op)
{
    return op == MS_OP_SIGN || op == MS_OP_RELU || ms_op_rounds(op) || op >= MS_OP_MIN ||
           op == MS_OP_GPLEARN_LOG || op == MS_OP_GPLEARN_INV;
}

static double call_value(ms_op op, ms_sum a, ms_sum b)
{
    ms_node nodes[3] = {{.value = value_of(a)}, {.value = value_of(b)}};
    if (isnan(nodes[0].value) || isnan(nodes[1].value) || is_piecewise(op))
        return NAN;
    nodes[ms_op_arity(op)] = (ms_node){.op = op};
    return ms_expr_constant((ms_expr){nodes, (size_t)ms_op_arity(op) + 1});
}

static ms_product call(ms_algebra *algebra, ms_op op, ms_sum a, ms_sum b)
{
    if (op == MS_OP_EXP && a.count == 0)
        return (ms_product){.coefficient = ms_fixed(1)};
    return power_of(algebra, (ms_base){{.op = op}, {a, b}, .value = call_value(op, a, b)},
                    ms_fixed(1));
}

static bool is_plain(ms_power power, ms_op op)
{
    return power.base->node.op == op && ms_is_fixed_at(power.exponent, 1);
}

/* Whether the product is a multiple of one function, or for MS_OP_ADD of one sum. */
static bool is_multiple_of(ms_product product, ms_op op)
{
    return product.count == 1 && is_plain(product.factors[0], op);
}

ms_product ms_product_times(ms_algebra *algebra, ms_product a, ms_product b)
{
    const ms_constant coefficient = times(a.coefficient, b.coefficient);
    if (a.count == 0 || b.count == 0)
        return (ms_product){coefficient, a.count + b.count, a.count ? a.factors : b.factors};
    ms_power *factors =
        ms_algebra_array(algebra, a.factors, a.count, a.count + b.count, sizeof *factors);
    if (!factors)
        return a;
    size_t count = a.count;
    for (const ms_power *next = b.factors; next < b.factors + b.count; next++) {
        const bool is_exp = is_plain(*next, MS_OP_EXP);
        size_t i = 0;
        while (i < count && !(is_exp ? is_plain(factors[i], MS_OP_EXP)
                                     : ms_base_equal(factors[i].base, next->base)))
            i++;
        if (i == count) {
            factors[count++] = *next;
        } else if (is_exp) {
            const ms_sum sum = add(algebra, factors[i].base->operands[0], next->base->operands[0]);
            const ms_product merged = call(algebra, MS_OP_EXP, sum, (ms_sum){0});
            factors[i] = merged.count ? merged.factors[0] : (ms_power){next->base, ms_fixed(0)};
        } else {
            factors[i].exponent = plus(factors[i].exponent, next->exponent);
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!ms_is_fixed_at(factors[i].exponent, 0))
            factors[kept++] = factors[i];
    return (ms_product){coefficient, kept, factors};
}

/* Writes a sum as a product. If every term has a free coefficient, one of them becomes the
 * product's. It is taken without its sign if the sum must keep its own. */
static ms_product as_product(ms_algebra *algebra, ms_sum sum, bool keeps_sign)
{
    if (sum.count <= 1)
        return sum.count ? sum.terms[0] : (ms_product){.coefficient = ms_fixed(0)};
    size_t pivot = sum.count;
    for (size_t i = sum.count; i-- > 0;) {
        if (!sum.terms[i].coefficient.is_free)
            return ms_product_enclosing(algebra, sum);
        if (sum.terms[i].count > 0 && sum.terms[i].coefficient.value != 0)
            pivot = i;
    }
    ms_product *terms = ms_algebra_array(algebra, sum.terms, sum.count, sum.count, sizeof *terms);
    if (!terms || pivot == sum.count)
        return ms_product_enclosing(algebra, sum);
    const double value = terms[pivot].coefficient.value;
    const ms_constant scale = {keeps_sign ? fabs(value) : value, true};
    for (size_t i = 0; i < sum.count; i++)
        terms[i].coefficient = (ms_constant){terms[i].coefficient.value / scale.value, i != pivot};
    ms_product product = ms_product_enclosing(algebra, (ms_sum){sum.count, terms});
    product.coefficient = scale;
    return product;
}

/* A free scale is not copied: the terms with fixed coefficients stay together under it. */
static ms_sum distribute(ms_algebra *algebra, ms_constant scale, ms_sum sum)
{
    ms_product *terms = ms_algebra_array(algebra, NULL, 0, 2 * sum.count, sizeof *terms);
    if (!terms)
        return sum;
    ms_product *tied = terms + sum.count;
    size_t count = 0, tied_count = 0, place = 0;
    for (size_t i = 0; i < sum.count; i++) {
        ms_product term = sum.terms[i];
        if (scale.is_free && !term.coefficient.is_free) {
            tied[tied_count++] = term;
            if (tied_count > 1)
                continue;
            place = count;
        }
        term.coefficient = times(scale, term.coefficient);
        terms[count++] = term;
    }
    if (tied_count > 1) {
        terms[place] = ms_product_enclosing(algebra, (ms_sum){tied_count, tied});
        terms[place].coefficient = scale;
    }
    return (ms_sum){count, terms};
}

/* Moves into a free coefficient the factors that are the same in every row, such as pi, and the 2
 * of sqrt(2*x). */
static ms_product absorb_constants(ms_algebra *algebra, ms_product product)
{
    ms_power *factors = ms_algebra_array(algebra, NULL, 0, product.count, sizeof *factors);
    size_t count = 0;
    for (size_t i = 0; factors && i < product.count; i++) {
        ms_power factor = product.factors[i];
        const ms_sum inner = factor.base->operands[0];
        if (!isnan(factor.base->value)) {
            product.coefficient.value *= pow(factor.base->value, factor.exponent.value);
            continue;
        }
        if (factor.base->node.op == MS_OP_ADD && inner.count == 1) {
            ms_product bare = absorb_constants(algebra, inner.terms[0]);
            const double scale = bare.coefficient.value;
            product.coefficient.value *= pow(fabs(scale), factor.exponent.value);
            bare.coefficient = ms_fixed(copysign(1, scale));
            bare = enclosed_power(algebra, one_term(algebra, bare), factor.exponent);
            factor = bare.count ? bare.factors[0] : factor;
        }
        factors[count++] = factor;
    }
    return (ms_product){product.coefficient, count, factors};
}

static ms_sum as_sum(ms_algebra *algebra, ms_product product)
{
    if (product.coefficient.is_free && product.count > 0)
        product = absorb_constants(algebra, product);
    if (is_multiple_of(product, MS_OP_ADD) && !ms_is_fixed_at(product.coefficient, 0))
        return distribute(algebra, product.coefficient, product.factors[0].base->operands[0]);
    return one_term(algebra, product);
}

static ms_sum multiply(ms_algebra *algebra, ms_sum a, ms_sum b)
{
    const ms_product left = as_product(algebra, a, false);
    return as_sum(algebra, ms_product_times(algebra, left, as_product(algebra, b, false)));
}

static ms_sum scaled(ms_algebra *algebra, ms_constant scale, ms_sum sum)
{
    return multiply(algebra, constant_sum(algebra, scale), sum);
}

/* Returns the position of the term whose free coefficient can take up `term`, or the count. */
static size_t find_absorber(ms_sum sum, ms_product *term)
{
    const double value = product_value(*term);
    const ms_product wanted = isnan(value) ? *term : (ms_product){{value, false}, 0, NULL};
    const size_t i = find_like(sum, wanted);
    if (i == sum.count || !sum.terms[i].coefficient.is_free)
        return sum.count;
    *term = wanted;
    return i;
}

/* Turns a*(x + 1) + b into a*x + b, and pi + b into b. */
static void absorb_terms(ms_algebra *algebra, ms_product *terms, size_t count)
{
    const ms_sum sum = {count, terms};
    for (size_t i = 0; i < count; i++) {
        const bool is_group = is_multiple_of(terms[i], MS_OP_ADD);
        if (!is_group && (terms[i].count == 0 || isnan(product_value(terms[i]))))
            continue;
        const ms_sum inner =
            is_group ? terms[i].factors[0].base->operands[0] : (ms_sum){1, terms + i};
        const ms_constant scale = is_group ? terms[i].coefficient : ms_fixed(1);
        ms_product *kept = ms_algebra_array(algebra, NULL, 0, inner.count, sizeof *kept);
        size_t kept_count = 0;
        for (size_t k = 0; kept && k < inner.count; k++) {
            ms_product term = inner.terms[k];
            const size_t j = find_absorber(sum, &term);
            if (j < count)
                terms[j].coefficient.value += scale.value * term.coefficient.value;
            else
                kept[kept_count++] = term;
        }
        if (kept_count < inner.count)
            terms[i] = ms_product_times(algebra, (ms_product){.coefficient = scale},
                                        as_product(algebra, (ms_sum){kept_count, kept}, false));
    }
}

static ms_sum gather(ms_algebra *algebra, ms_sum a, ms_sum b)
{
    ms_product *terms =
        ms_algebra_array(algebra, a.terms, a.count, a.count + b.count, sizeof *terms);
    if (!terms)
        return a;
    size_t count = a.count, kept = 0;
    for (size_t k = 0; k < b.count; k++) {
        const size_t i = find_like((ms_sum){count, terms}, b.terms[k]);
        if (i == count)
            terms[count++] = b.terms[k];
        else
            terms[i].coefficient = plus(terms[i].coefficient, b.terms[k].coefficient);
    }
    absorb_terms(algebra, terms, count);
    for (size_t i = 0; i < count; i++)
        if (!ms_is_fixed_at(terms[i].coefficient, 0))
            terms[kept++] = terms[i];
    return (ms_sum){kept, terms};
}

/* Multiplies out a product with a sum among its factors, unless that would copy a parameter. */
static ms_sum expand(ms_algebra *algebra, ms_sum sum)
{
    if (sum.count != 1 || sum.terms[0].count < 2)
        return sum;
    const ms_product product = sum.terms[0];
    size_t at = 0;
    while (at < product.count && !is_plain(product.factors[at], MS_OP_ADD))
        at++;
    if (at == product.count)
        return sum;
    const ms_product before = {ms_fixed(1), at, product.factors};
    const ms_product after = {ms_fixed(1), product.count - at - 1, product.factors + at + 1};
    if (product_has_free(before) || product_has_free(after))
        return sum;
    algebra->could_expand = true;
    if (!algebra->expands)
        return sum;
    const ms_product others = ms_product_times(algebra, before, after);
    const ms_sum inner =
        distribute(algebra, product.coefficient, product.factors[at].base->operands[0]);
    ms_sum expanded = {0};
    for (size_t i = 0; i < inner.count; i++)
        expanded = gather(algebra, expanded,
                          as_sum(algebra, ms_product_times(algebra, others, inner.terms[i])));
    return expanded;
}

static ms_sum add(ms_algebra *algebra, ms_sum a, ms_sum b)
{
    const ms_sum left = expand(algebra, a);
    return gather(algebra, left, expand(algebra, b));
}

static ms_product raise_factor(ms_algebra *algebra, ms_power factor, ms_constant exponent)
{
    if (is_plain(factor, MS_OP_EXP))
        return call(algebra, MS_OP_EXP, scaled(algebra, exponent, factor.base->operands[0]),
                    (ms_sum){0});
    return power_of(algebra, *factor.base, times(factor.exponent, exponent));
}

/* An even power hides the sign of its base, so a root or logarithm of it is left whole. */
static bool is_one_signed_power(ms_product product)
{
    return ms_is_fixed_at(product.coefficient, 1) && product.count == 1 &&
           fmod(product.factors[0].exponent.value, 2) != 0;
}

/* Takes the magnitude of a free coefficient out of `product`, and returns it; or else returns 1. */
static ms_constant take_scale(ms_product *product)
{
    const ms_constant coefficient = product->coefficient;
    if (!coefficient.is_free || coefficient.value == 0)
        return ms_fixed(1);
    product->coefficient = ms_fixed(copysign(1, coefficient.value));
    return (ms_constant){fabs(coefficient.value), true};
}

static ms_sum raise_to(ms_algebra *algebra, ms_sum sum, ms_constant exponent)
{
    const bool is_whole = !exponent.is_free && exponent.value == round(exponent.value);
    if (ms_is_fixed_at(exponent, 1))
        return sum;
    if (ms_is_fixed_at(exponent, 0))
        return constant_sum(algebra, ms_fixed(1));
    const double value = value_of(sum);
    if (!isnan(value) && (exponent.is_free || has_free(sum)))
        return constant_sum(algebra, (ms_constant){pow(value, exponent.value), true});
    ms_product product = as_product(algebra, sum, !is_whole);
    ms_constant scale = is_whole ? product.coefficient : take_scale(&product);
    scale.value = pow(scale.value, exponent.value);
    ms_product raised = {.coefficient = scale};
    if (is_whole || is_one_signed_power(product)) {
        for (size_t i = 0; i < product.count; i++)
            raised = ms_product_times(algebra, raised,
                                      raise_factor(algebra, product.factors[i], exponent));
    } else if (value != 1) {
        raised = enclosed_power(algebra, one_term(algebra, product), exponent);
        raised.coefficient = scale;
    }
    return as_sum(algebra, raised);
}

static ms_sum exponential(ms_algebra *algebra, ms_sum sum)
{
    ms_sum outside = constant_sum(algebra, ms_fixed(1));
    ms_product *inside = ms_algebra_array(algebra, NULL, 0, sum.count, sizeof *inside);
    size_t count = 0;
    for (size_t i = 0; inside && i < sum.count; i++) {
        const ms_product term = sum.terms[i];
        if (term.count == 0 && term.coefficient.is_free)
            outside = scaled(algebra, (ms_constant){exp(term.coefficient.value), true}, outside);
        else if (is_multiple_of(term, MS_OP_LOG))
            outside =
                multiply(algebra, outside,
                         raise_to(algebra, term.factors[0].base->operands[0], term.coefficient));
        else
            inside[count++] = term;
    }
    const ms_product rest = call(algebra, MS_OP_EXP, (ms_sum){count, inside}, (ms_sum){0});
    return multiply(algebra, outside, one_term(algebra, rest));
}

static ms_sum logarithm(ms_algebra *algebra, ms_op op, ms_sum sum)
{
    ms_product product = as_product(algebra, sum, true);
    const ms_constant scale = take_scale(&product);
    const ms_sum none = {0}, offset = constant_sum(algebra, scale);
    ms_constant multiple = ms_fixed(1);
    if (is_one_signed_power(product)) {
        multiple = product.factors[0].exponent;
        product = power_of(algebra, *product.factors[0].base, ms_fixed(1));
    }
    const bool cancels = (op == MS_OP_LOG || op == MS_OP_LOGABS) &&
                         ms_is_fixed_at(product.coefficient, 1) &&
                         is_multiple_of(product, MS_OP_EXP);
    const ms_sum rest = cancels
                            ? product.factors[0].base->operands[0]
                            : one_term(algebra, call(algebra, op, as_sum(algebra, product), none));
    return add(algebra,
               constant_sum(algebra, (ms_constant){call_value(op, offset, none), scale.is_free}),
               scaled(algebra, multiple, rest));
}

/* For a function with f(c*a, b) = c^degree * f(a, b) at any positive c. */
static ms_sum homogeneous(ms_algebra *algebra, ms_op op, double degree, ms_sum a, ms_sum b)
{
    if (!isnan(value_of(a)))
        return one_term(algebra, call(algebra, op, a, b));
    ms_product product = as_product(algebra, a, op != MS_OP_AQ);
    ms_constant scale = take_scale(&product);
    if (scale.is_free && op != MS_OP_RELU) {
        const bool is_odd = op == MS_OP_AQ || op == MS_OP_CBRT;
        scale.value = copysign(pow(scale.value, degree), is_odd ? product.coefficient.value : 1);
        product.coefficient = ms_fixed(1);
    }
    ms_product result = call(algebra, op, as_sum(algebra, product), b);
    result.coefficient = scale;
    return one_term(algebra, result);
}

static ms_sum power(ms_algebra *algebra, ms_sum a, ms_sum b)
{
    if (b.count == 0 || (b.count == 1 && b.terms[0].count == 0))
        return raise_to(algebra, a, b.count ? b.terms[0].coefficient : ms_fixed(0));
    const double base = value_of(a);
    if (base > 0 && as_product(algebra, b, false).coefficient.is_free)
        return exponential(algebra, scaled(algebra, (ms_constant){log(base), true}, b));
    return one_term(algebra, call(algebra, MS_OP_POW, a, b));
}

static ms_sum function(ms_algebra *algebra, ms_op op, ms_sum a, ms_sum b)
{
    const double value = call_value(op, a, b);
    const bool is_free = has_free(a) || has_free(b);
    if (isfinite(value) && is_free)
        return constant_sum(algebra, (ms_constant){value, true});
    switch (op) {
    case MS_OP_SQRT:
        return raise_to(algebra, a, ms_fixed(0.5));
    case MS_OP_POW:
        return power(algebra, a, b);
    case MS_OP_EXP:
        return exponential(algebra, a);
    case MS_OP_LOG:
    case MS_OP_LOG2:
    case MS_OP_LOG10:
    case MS_OP_LOGABS:
        return logarithm(algebra, op, a);
    case MS_OP_ABS:
    case MS_OP_RELU:
    case MS_OP_AQ:
        return homogeneous(algebra, op, 1, a, b);
    case MS_OP_SQRTABS:
        return homogeneous(algebra, op, 0.5, a, b);
    case MS_OP_CBRT:
        return homogeneous(algebra, op, 1.0 / 3, a, b);
    default:
        return a.count == 0 && b.count == 0 && isfinite(value) && value == round(value)
                   ? constant_sum(algebra, ms_fixed(value))
                   : one_term(algebra, call(algebra, op, a, b));
    }
}

static ms_sum apply(ms_algebra *algebra, ms_op op, ms_sum a, ms_sum b)
{
    switch (op) {
    case MS_OP_ADD:
        return add(algebra, a, b);
    case MS_OP_SUB:
        return add(algebra, a, distribute(algebra, ms_fixed(-1), b));
    case MS_OP_NEG:
        return distribute(algebra, ms_fixed(-1), a);
    case MS_OP_MUL:
        return multiply(algebra, a, b);
    case MS_OP_DIV:
        return multiply(algebra, a, raise_to(algebra, b, ms_fixed(-1)));
    case MS_OP_INV:
        return raise_to(algebra, a, ms_fixed(-1));
    case MS_OP_SQUARE:
        return raise_to(algebra, a, ms_fixed(2));
    case MS_OP_CUBE:
        return raise_to(algebra, a, ms_fixed(3));
    default:
        return function(algebra, op, a, b);
    }
}

static ms_sum leaf(ms_algebra *algebra, ms_node node, const double *values, const size_t *uses)
{
    if (node.op == MS_OP_NUMBER)
        return constant_sum(algebra, ms_fixed(node.value));
    if (node.op == MS_OP_PARAMETER && uses[node.index] == 1)
        return constant_sum(algebra, (ms_constant){values[node.index], true});
    const double value = node.op == MS_OP_PARAMETER ? values[node.index]
                         : node.op == MS_OP_PI      ? M_PI
                                                    : NAN;
    return one_term(algebra, power_of(algebra, (ms_base){node, .value = value}, ms_fixed(1)));
}

ms_sum ms_normal_form(ms_algebra *algebra, ms_valued_expr given)
{
    const ms_expr expr = given.expr;
    size_t *uses = ms_algebra_array(algebra, NULL, 0, given.parameter_count, sizeof *uses);
    ms_sum *stack = ms_algebra_array(algebra, NULL, 0, expr.count, sizeof *stack);
    if (!uses || !stack)
        return (ms_sum){0};
    for (size_t i = 0; i < expr.count; i++)
        if (expr.nodes[i].op == MS_OP_PARAMETER)
            uses[expr.nodes[i].index]++;
    size_t size = 0;
    for (size_t i = 0; i < expr.count; i++, size++) {
        const ms_node node = expr.nodes[i];
        const int arity = ms_op_arity(node.op);
        size -= (size_t)arity;
        stack[size] = arity == 0 ? leaf(algebra, node, given.values, uses)
                                 : apply(algebra, node.op, stack[size],
                                         arity == 2 ? stack[size + 1] : (ms_sum){0});
    }
    return stack[0];
}
