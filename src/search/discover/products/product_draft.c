/* Spells a product of factors as a short tree. */
#include "search/discover/products/product.h"

/* Without the power operator, whole powers up to this are repeated products. */
enum { MOST_REPEATS = 4 };

typedef struct {
    ms_draft base;
    ms_product_constant exponent;
} raised;

static bool allows(const ms_product_space *space, ms_op op)
{
    return ms_proposer_allows(space->input, op);
}

static ms_draft constant_draft(ms_product_constant constant)
{
    return constant.is_free ? ms_draft_parameter(constant.value) : ms_draft_number(constant.value);
}

static ms_draft power_draft(const ms_product_space *space, ms_draft base,
                            ms_product_constant exponent)
{
    double value = exponent.is_free ? NAN : exponent.value;
    if (value == 1)
        return base;
    ms_op op = value == 2 ? MS_OP_SQUARE : value == 0.5 ? MS_OP_SQRT : MS_OP_CUBE;
    if ((value == 2 || value == 0.5 || value == 3) && allows(space, op))
        return ms_draft_unary(op, base);
    if (allows(space, MS_OP_POW) || value != round(value) || value > MOST_REPEATS)
        return ms_draft_binary(MS_OP_POW, base, constant_draft(exponent));
    ms_draft result = base;
    for (int times = 1; times < (int)value; times++)
        result = ms_draft_binary(MS_OP_MUL, result, base);
    return result;
}

/* The coefficient times the powers. Those with one fixed exponent share it, as in (x/y)^2. */
static ms_draft product_draft(const ms_product_space *space, ms_product_constant coefficient,
                              raised *items, size_t count)
{
    bool is_empty = !coefficient.is_free && coefficient.value == 1;
    /* A parameter serves for -1, where the operators have no negation. */
    ms_draft result =
        coefficient.value == -1 ? ms_draft_parameter(-1) : constant_draft(coefficient);
    for (int sign = 1; sign >= -1; sign -= 2)
        for (raised *item = items; item < items + count; item++) {
            ms_product_constant exponent = {sign * item->exponent.value, item->exponent.is_free};
            if (!(exponent.value > 0))
                continue;
            ms_draft base = item->base;
            item->exponent.value = 0;
            for (raised *other = items; other < items + count; other++)
                if (!exponent.is_free && !other->exponent.is_free && exponent.value != 1 &&
                    fabs(other->exponent.value) == exponent.value) {
                    ms_op op = sign * other->exponent.value > 0 ? MS_OP_MUL : MS_OP_DIV;
                    base = ms_draft_binary(op, base, other->base);
                    other->exponent.value = 0;
                }
            base = power_draft(space, base, exponent);
            result = is_empty && sign > 0
                         ? base
                         : ms_draft_binary(sign > 0 ? MS_OP_MUL : MS_OP_DIV, result, base);
            is_empty = false;
        }
    return result;
}

static size_t list_powers(const ms_product_space *space, const ms_product_term *term, raised *items)
{
    for (size_t p = 0; p < term->count; p++) {
        const ms_product_base *base = &space->bases[term->powers[p].base];
        ms_draft draft = ms_draft_variable(base->left);
        if (base->right != base->left)
            draft = ms_draft_binary(MS_OP_SUB, draft, ms_draft_variable(base->right));
        items[p].base = base->op == MS_OP_VARIABLE ? draft : ms_draft_unary(base->op, draft);
        double shift = term->powers[p].shift;
        if (shift != 0)
            items[p].base = ms_draft_binary(shift > 0 ? MS_OP_ADD : MS_OP_SUB, items[p].base,
                                            ms_draft_parameter(fabs(shift)));
        items[p].exponent = term->powers[p].exponent;
    }
    return term->count;
}

static ms_draft term_draft(const ms_product_space *space, const ms_product_term *term, double times)
{
    raised items[MS_TERM_MAX_POWERS];
    ms_product_constant coefficient = {times * term->coefficient.value, term->coefficient.is_free};
    return product_draft(space, coefficient, items, list_powers(space, term, items));
}

/* The argument times a fixed number. Positive terms come first, so that the rest are subtracted. */
static ms_draft argument_draft(const ms_product_space *space, const ms_product_factor *factor,
                               double times)
{
    ms_draft sum = ms_draft_number(0);
    bool is_empty = true;
    for (int sign = 1; sign >= -1; sign -= 2)
        for (size_t t = 0; t < factor->count; t++) {
            const ms_product_term *term = &factor->terms[t];
            bool is_fixed_phase =
                factor->kind == MS_FACTOR_SINE && t == 0 && !term->coefficient.is_free;
            if (is_fixed_phase || !(sign * times * term->coefficient.value > 0))
                continue;
            sum = is_empty ? term_draft(space, term, times)
                           : ms_draft_binary(sign > 0 ? MS_OP_ADD : MS_OP_SUB, sum,
                                             term_draft(space, term, sign * times));
            is_empty = false;
        }
    return sum;
}

static ms_draft exp_draft(const ms_product_space *space, const ms_product_factor *factor,
                          double times)
{
    return ms_draft_unary(MS_OP_EXP, argument_draft(space, factor, times));
}

/* g(u), or -g(u) where that is how a negative g is best spelt; `is_negated` tells which. */
static ms_draft function_draft(const ms_product_space *space, const ms_product_factor *factor,
                               bool *is_negated)
{
    const ms_draft one = ms_draft_number(1), two = ms_draft_number(2);
    ms_factor_kind kind = factor->kind;
    *is_negated = factor->sign < 0 && (kind == MS_FACTOR_SUM || kind == MS_FACTOR_EXP_LESS_ONE);
    ms_draft u = argument_draft(space, factor, *is_negated ? -1 : 1);
    switch (kind) {
    case MS_FACTOR_EXP_LESS_ONE:
        u = exp_draft(space, factor, 1);
        return *is_negated ? ms_draft_binary(MS_OP_SUB, one, u)
                           : ms_draft_binary(MS_OP_SUB, u, one);
    case MS_FACTOR_EXP_PLUS_ONE:
        return ms_draft_binary(MS_OP_ADD, one, exp_draft(space, factor, 1));
    case MS_FACTOR_LOG:
        return ms_draft_unary(MS_OP_LOG, u);
    case MS_FACTOR_SINE: {
        ms_product_constant phase = factor->terms[0].coefficient;
        return ms_draft_unary(!phase.is_free && phase.value != 0 ? MS_OP_COS : MS_OP_SIN, u);
    }
    case MS_FACTOR_SINC:
        return ms_draft_binary(MS_OP_DIV, ms_draft_unary(MS_OP_SIN, u), u);
    case MS_FACTOR_COSH: /* the caller allows for the 2 in the second spelling */
        if (allows(space, MS_OP_COSH))
            return ms_draft_unary(MS_OP_COSH, u);
        u = exp_draft(space, factor, 1);
        return ms_draft_binary(MS_OP_ADD, u, ms_draft_binary(MS_OP_DIV, one, u));
    case MS_FACTOR_TANH:
        if (allows(space, MS_OP_TANH))
            return ms_draft_unary(MS_OP_TANH, u);
        u = ms_draft_binary(MS_OP_ADD, one, exp_draft(space, factor, 2));
        return ms_draft_binary(MS_OP_SUB, one, ms_draft_binary(MS_OP_DIV, two, u));
    default:
        return u;
    }
}

/* Spells a factor, and multiplies `scale` by what the spelling leaves out. */
static raised factor_draft(const ms_product_space *space, const ms_product_factor *factor,
                           double *scale)
{
    ms_product_constant power = factor->power;
    if (ms_factor_is_power(factor->kind)) {
        bool is_negated;
        ms_draft g = function_draft(space, factor, &is_negated);
        if (factor->kind == MS_FACTOR_COSH && !allows(space, MS_OP_COSH))
            *scale *= pow(2, -power.value);
        if (factor->sign < 0 && !is_negated) {
            if (power.is_free || power.value != round(power.value))
                g = ms_draft_binary(MS_OP_SUB, ms_draft_number(0), g);
            else if (ms_is_odd(power.value))
                *scale = -*scale;
        }
        return (raised){g, power};
    }
    /* Dividing by exp(u) spares the -1 of exp(-u). */
    double sign = power.value == -1 ? -1 : 1;
    power.value *= sign;
    raised items[MS_TERM_MAX_POWERS];
    size_t count = 1;
    if (factor->kind == MS_FACTOR_EXP && factor->count == 1) {
        count = list_powers(space, factor->terms, items);
        power.value *= factor->terms[0].coefficient.value;
    } else if (factor->kind == MS_FACTOR_EXP_OF_EXP)
        items[0] = (raised){exp_draft(space, factor, 1), {1, false}};
    else
        items[0] = (raised){argument_draft(space, factor, 1),
                            {factor->kind == MS_FACTOR_EXP ? 1 : -1, false}};
    return (raised){ms_draft_unary(MS_OP_EXP, product_draft(space, power, items, count)),
                    {sign, false}};
}

static ms_draft literal_draft(const ms_product_space *space, const ms_product *product)
{
    raised items[MS_TERM_MAX_POWERS + MS_PRODUCT_MAX_FACTORS];
    size_t count = list_powers(space, &product->monomial, items);
    ms_product_constant scale = product->monomial.coefficient;
    for (size_t k = 0; k < product->count; k++)
        items[count++] = factor_draft(space, &product->factors[k], &scale.value);
    ms_draft draft = product_draft(space, scale, items, count);
    return product->offset.is_free
               ? ms_draft_binary(MS_OP_ADD, draft, constant_draft(product->offset))
               : draft;
}

/* Divides the sum in factor k by a power, and puts that into the monomial outside. */
static bool take_out(const ms_product_space *space, ms_product *product, size_t k,
                     ms_product_power power)
{
    ms_product_factor *factor = &product->factors[k];
    if (power.exponent.is_free ||
        (space->bases[power.base].has_negatives && ms_is_odd(power.exponent.value)))
        return false;
    for (size_t t = 0; t < factor->count; t++)
        if (!ms_product_term_multiply(&factor->terms[t], power.base, -power.exponent.value))
            return false;
    double outside = power.exponent.value * factor->power.value;
    return !(space->bases[power.base].has_negatives && fmod(outside, 2) != 0) &&
           ms_product_term_multiply(&product->monomial, power.base, outside);
}

/* Finds the term that is one base to a fixed power, or the constant if that power is 0. */
static ms_product_term *find_term(ms_product_factor *factor, size_t base, double exponent)
{
    for (ms_product_term *term = factor->terms; term < factor->terms + factor->count; term++) {
        const ms_product_power *power = term->powers;
        if (exponent == 0 ? term->count == 0
                          : term->count == 1 && power->base == base && !power->exponent.is_free &&
                                power->exponent.value == exponent)
            return term;
    }
    return NULL;
}

/* Writes a x^2 + b x as a (x + b/2a)^2, where a constant can take what is left over. */
static void complete_square(ms_product *product, ms_product_factor *factor, size_t base)
{
    ms_product_term *square = find_term(factor, base, 2), *linear = find_term(factor, base, 1);
    ms_product_term *constant = find_term(factor, base, 0);
    if (!square || !linear ||
        !(factor->kind == MS_FACTOR_EXP || (factor->kind == MS_FACTOR_SUM && constant)))
        return;
    double shift = linear->coefficient.value / (2 * square->coefficient.value);
    double excess = square->coefficient.value * shift * shift;
    if (factor->kind == MS_FACTOR_EXP) {
        double scale = product->monomial.coefficient.value * exp(-factor->power.value * excess);
        if (!isnormal(scale))
            return;
        product->monomial.coefficient.value = scale;
        if (factor->count == 2)
            factor->power.is_free |= square->coefficient.is_free;
    } else
        constant->coefficient = (ms_product_constant){constant->coefficient.value - excess, true};
    square->powers[0].shift = shift;
    *linear = factor->terms[--factor->count];
    /* The scale outside makes one coefficient of a sum redundant. */
    square = find_term(factor, base, 2);
    if (factor->kind != MS_FACTOR_SUM || factor->count != 2 || factor->sign == 0)
        return;
    double unit = fabs(square->coefficient.value);
    find_term(factor, base, 0)->coefficient.value /= unit;
    square->coefficient = (ms_product_constant){square->coefficient.value / unit, false};
    product->monomial.coefficient.value *= pow(unit, factor->power.value);
}

/* Tries taking each power out of each sum, which turns x (1 + y/x) into x + y. */
ms_draft ms_product_draft(const ms_product_space *space, const ms_product *product)
{
    ms_product best = *product;
    ms_draft shortest = literal_draft(space, product);
    for (size_t k = 0; k < product->count; k++) {
        const ms_product_factor *factor = &best.factors[k];
        if (factor->kind != MS_FACTOR_SUM || factor->power.is_free)
            continue;
        for (size_t t = 0; t < factor->count; t++)
            for (size_t p = 0; p < factor->terms[t].count; p++) {
                ms_product trial = best;
                if (!take_out(space, &trial, k, factor->terms[t].powers[p]))
                    continue;
                ms_draft draft = literal_draft(space, &trial);
                if (draft.size > 0 && (draft.size < shortest.size || shortest.size == 0))
                    shortest = draft, best = trial;
            }
    }
    for (size_t k = 0; k < product->count; k++)
        for (size_t t = 0; t < best.factors[k].count; t++)
            if (best.factors[k].terms[t].count == 1)
                complete_square(&best, &best.factors[k], best.factors[k].terms[t].powers[0].base);
    return literal_draft(space, &best);
}
