/* Takes common factors out of the terms of a sum, greedily by the nodes that each saves. */
#include "language/simplify/spell.h"

#include <math.h>

typedef struct factoring {
    ms_algebra *algebra;
    ms_op_set preferred;
} factoring;

/* Returns the fixed exponent of `base` in `term`, or 0. */
static double exponent_in(ms_product term, const ms_base *base)
{
    for (size_t i = 0; i < term.count; i++)
        if (!term.factors[i].exponent.is_free && ms_base_equal(term.factors[i].base, base))
            return term.factors[i].exponent.value;
    return 0;
}

/* Whether the term has the factor, to some power of the same sign; or, for a `key` with no factor,
 * the same coefficient but for its sign. */
static bool belongs(ms_product term, ms_product key)
{
    if (key.count > 0)
        return exponent_in(term, key.factors[0].base) * key.factors[0].exponent.value > 0;
    return !term.coefficient.is_free && fabs(term.coefficient.value) == fabs(key.coefficient.value);
}

/* Returns the greatest common divisor of the terms. */
static ms_product common_divisor(ms_algebra *algebra, ms_sum group)
{
    const ms_product first = group.terms[0];
    ms_power *factors = ms_algebra_array(algebra, NULL, 0, first.count, sizeof *factors);
    ms_product common = {ms_fixed(first.coefficient.value), 0, factors};
    for (size_t t = 0; t < group.count; t++)
        if (!belongs(group.terms[t], (ms_product){.coefficient = first.coefficient}))
            common.coefficient = ms_fixed(1);
    for (size_t i = 0; factors && i < first.count; i++) {
        double exponent = first.factors[i].exponent.value;
        for (size_t t = 0; t < group.count && exponent != 0; t++) {
            const double other = exponent_in(group.terms[t], first.factors[i].base);
            exponent = other * exponent <= 0 ? 0 : fabs(other) < fabs(exponent) ? other : exponent;
        }
        if (exponent != 0)
            factors[common.count++] = (ms_power){first.factors[i].base, ms_fixed(exponent)};
    }
    return common;
}

static ms_product quotient(ms_algebra *algebra, ms_product term, ms_product divisor)
{
    ms_power *factors = ms_algebra_array(algebra, NULL, 0, term.count, sizeof *factors);
    ms_product result = {term.coefficient, 0, factors};
    result.coefficient.value /= divisor.coefficient.value;
    for (size_t i = 0; factors && i < term.count; i++) {
        ms_power factor = term.factors[i];
        factor.exponent.value -= exponent_in(divisor, factor.base);
        if (!ms_is_fixed_at(factor.exponent, 0))
            factors[result.count++] = factor;
    }
    return result;
}

static ms_sum factor_terms(const factoring *f, ms_sum sum);

/* Joins the terms that belong to `key` into one, if term `first` is the first of several. */
static ms_sum join(const factoring *f, ms_sum sum, size_t first, ms_product key, bool recurses)
{
    size_t members = 0;
    for (size_t t = 0; t < sum.count; t++) {
        members += belongs(sum.terms[t], key);
        if (members > 0 && t < first)
            return sum;
    }
    if (members < 2)
        return sum;
    ms_product *terms = ms_algebra_array(f->algebra, NULL, 0, sum.count + 1, sizeof *terms);
    if (!terms)
        return sum;
    ms_product *group = terms + (sum.count + 1 - members);
    for (size_t t = 0, count = 0, taken = 0; t < sum.count; t++) {
        const bool is_member = belongs(sum.terms[t], key);
        if (is_member)
            group[taken++] = sum.terms[t];
        if (!is_member || t == first)
            terms[count++] = sum.terms[t];
    }
    ms_sum inner = {members, group};
    const ms_product common = common_divisor(f->algebra, inner);
    for (size_t t = 0; t < members; t++)
        group[t] = quotient(f->algebra, group[t], common);
    if (recurses)
        inner = factor_terms(f, inner);
    terms[first] = ms_product_times(f->algebra, common,
                                    inner.count == 1 ? inner.terms[0]
                                                     : ms_product_enclosing(f->algebra, inner));
    return (ms_sum){sum.count + 1 - members, terms};
}

static ms_sum factor_terms(const factoring *f, ms_sum sum)
{
    while (sum.count > 1 && !f->algebra->out_of_memory) {
        size_t shortest = 0, best_term = sum.count;
        ms_product best_key = {0};
        for (size_t t = 0; t + 1 < sum.count; t++) {
            const ms_product term = sum.terms[t];
            for (size_t i = 0; i <= term.count; i++) {
                const ms_product key = {term.coefficient, i < term.count,
                                        i < term.count ? term.factors + i : NULL};
                if (!belongs(term, key) || (key.count == 0 && fabs(key.coefficient.value) == 1))
                    continue;
                const ms_sum joined = join(f, sum, t, key, false);
                if (joined.count == sum.count)
                    continue;
                if (shortest == 0)
                    shortest = ms_spelt_size(sum, f->preferred);
                const size_t size = ms_spelt_size(joined, f->preferred);
                if (size < shortest) {
                    shortest = size;
                    best_term = t;
                    best_key = key;
                }
            }
        }
        if (best_term == sum.count)
            break;
        sum = join(f, sum, best_term, best_key, true);
    }
    return sum;
}

static ms_product factor_operands(const factoring *f, ms_product term)
{
    ms_power *factors = NULL;
    for (size_t i = 0; i < term.count; i++) {
        ms_base base = *term.factors[i].base;
        if (ms_op_arity(base.node.op) == 0)
            continue;
        for (size_t k = 0; k < MS_COUNT_OF(base.operands); k++)
            base.operands[k] = ms_take_common_factors(f->algebra, base.operands[k], f->preferred);
        if (!factors)
            factors =
                ms_algebra_array(f->algebra, term.factors, term.count, term.count, sizeof *factors);
        const ms_base *copy = ms_algebra_array(f->algebra, &base, 1, 1, sizeof base);
        if (factors && copy) {
            factors[i].base = copy;
            term.factors = factors;
        }
    }
    return term;
}

ms_sum ms_take_common_factors(ms_algebra *algebra, ms_sum sum, ms_op_set preferred)
{
    const factoring f = {algebra, preferred};
    if (sum.count == 0)
        return sum;
    ms_product *terms = ms_algebra_array(algebra, NULL, 0, sum.count, sizeof *terms);
    if (!terms)
        return sum;
    for (size_t t = 0; t < sum.count; t++)
        terms[t] = factor_operands(&f, sum.terms[t]);
    return factor_terms(&f, (ms_sum){sum.count, terms});
}
