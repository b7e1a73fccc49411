#include "search/discover/sums/term.h"

#include "expr/kernels/kernels.h"

#include <string.h>

bool ms_sum_terms_share_factors(const ms_sum_term *a, const ms_sum_term *b)
{
    bool same = a->factor_count > 0 && a->factor_count == b->factor_count;
    for (size_t f = 0; same && f < a->factor_count; f++) {
        const ms_sum_factor *x = &a->factors[f], *y = &b->factors[f];
        same = x->op == y->op && x->rate == y->rate && x->phase == y->phase &&
               x->has_rate == y->has_rate && x->has_phase == y->has_phase &&
               memcmp(&x->argument, &y->argument, sizeof x->argument) == 0;
    }
    return same;
}

static bool multiply_by_factor(const ms_power_table *table, const ms_sum_factor *factor,
                               double *values)
{
    const size_t n = table->padded;
    const ms_op op = factor->op;
    double x[MS_SAMPLE_MAX_ROWS];
    if (!ms_monomial_evaluate(table, factor->argument, x))
        return false;
    if (op == MS_OP_POW)
        ms_kernels_map(MS_OP_LOG, n, x, x);
    for (size_t i = 0; i < n; i++)
        x[i] = factor->rate * x[i] + factor->phase;
    for (size_t i = 0; op == MS_OP_INV && i < n; i++)
        if (x[i] * x[0] <= 0)
            return false;
    ms_kernels_map(op == MS_OP_POW ? MS_OP_EXP : op, n, x, x);
    for (size_t i = 0; i < n; i++)
        values[i] *= x[i];
    return true;
}

bool ms_sum_term_evaluate(const ms_power_table *table, const ms_sum_term *term, double *values)
{
    bool exists = ms_monomial_evaluate(table, term->monomial, values);
    for (size_t f = 0; exists && f < term->factor_count; f++)
        exists = multiply_by_factor(table, &term->factors[f], values);
    return exists;
}

void ms_sum_term_differentiate(const ms_power_table *table, const ms_sum_term *term, size_t factor,
                               double *by_rate, double *by_phase)
{
    const ms_sum_factor *inner = &term->factors[factor];
    ms_sum_term derivative = *term;
    derivative.factors[factor].op = inner->op == MS_OP_SIN   ? MS_OP_COS
                                    : inner->op == MS_OP_COS ? MS_OP_SIN
                                    : inner->op == MS_OP_LOG ? MS_OP_INV
                                                             : inner->op;
    ms_sum_term_evaluate(table, &derivative, by_phase);
    if (inner->op == MS_OP_INV)
        multiply_by_factor(table, inner, by_phase);
    ms_monomial_evaluate(table, inner->argument, by_rate);
    if (inner->op == MS_OP_POW)
        ms_kernels_map(MS_OP_LOG, table->padded, by_rate, by_rate);
    double sign = inner->op == MS_OP_COS || inner->op == MS_OP_INV ? -1 : 1;
    for (size_t i = 0; i < table->padded; i++) {
        by_phase[i] *= sign;
        by_rate[i] *= by_phase[i];
    }
}

size_t ms_sum_term_factor_nodes(const ms_sum_term *term)
{
    size_t nodes = 0;
    for (size_t f = 0; f < term->factor_count; f++) {
        const ms_sum_factor *factor = &term->factors[f];
        nodes += (factor->op != MS_OP_INV) + ms_monomial_nodes(factor->argument) +
                 2 * (size_t)(factor->has_phase || factor->phase != 0) +
                 (factor->op == MS_OP_POW ? 1 : 2 * (size_t)factor->has_rate);
    }
    return nodes;
}

/* A reciprocal is left to the caller, who divides. */
static ms_draft spell_factor(const ms_proposer_input *input, const ms_sum_factor *factor)
{
    ms_draft rate = ms_draft_parameter(factor->rate);
    bool is_scaled = factor->has_rate && factor->op != MS_OP_POW;
    ms_draft x =
        ms_monomial_multiply(input, is_scaled ? rate : ms_draft_number(1), factor->argument);
    if (factor->op == MS_OP_POW)
        return ms_draft_binary(MS_OP_POW, x, rate);
    if (factor->has_phase)
        x = ms_draft_binary(MS_OP_ADD, x, ms_draft_parameter(factor->phase));
    else if (factor->phase != 0)
        x = ms_draft_binary(MS_OP_ADD, x, ms_draft_number(factor->phase));
    return factor->op == MS_OP_INV ? x : ms_draft_unary(factor->op, x);
}

ms_draft ms_sum_term_multiply(const ms_proposer_input *input, ms_draft tree,
                              const ms_sum_term *term)
{
    for (size_t f = 0; f < term->factor_count; f++)
        if (term->factors[f].op != MS_OP_INV)
            tree = ms_spell_product(tree, spell_factor(input, &term->factors[f]));
    tree = ms_monomial_multiply(input, tree, term->monomial);
    for (size_t f = 0; f < term->factor_count; f++)
        if (term->factors[f].op == MS_OP_INV)
            tree = ms_draft_binary(MS_OP_DIV, tree, spell_factor(input, &term->factors[f]));
    return tree;
}
