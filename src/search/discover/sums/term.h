/* A term of a sum: a coefficient times a monomial times a few functions of monomials. */
#pragma once

#include "search/discover/sums/monomial.h"

enum { MS_TERM_MAX_FACTORS = 3 };

/* op(rate * argument + phase) for exp, sin, cos, log and the reciprocal; or argument^rate. */
typedef struct ms_sum_factor {
    ms_op op;
    ms_monomial argument;
    bool has_rate, has_phase; /* as free constants; otherwise the rate is 1, and the phase 0 or 1 */
    double rate, phase;
} ms_sum_factor;

typedef struct ms_sum_term {
    double coefficient;
    ms_monomial monomial;
    size_t factor_count;
    ms_sum_factor factors[MS_TERM_MAX_FACTORS];
} ms_sum_term;

static inline bool ms_sum_term_is_constant(const ms_sum_term *term)
{
    return term->factor_count == 0 && ms_monomial_is_one(term->monomial);
}

/* Terms of one sum with the same factors share those factors' constants. */
bool ms_sum_terms_share_factors(const ms_sum_term *a, const ms_sum_term *b);

/* Leaves out the coefficient. Returns false if the table lacks one of the powers, or if there is a
 * pole between two rows. */
bool ms_sum_term_evaluate(const ms_power_table *table, const ms_sum_term *term, double *values);

/* Writes the derivatives of a term that can be evaluated, without its coefficient, by the rate and
 * by the phase of one factor. */
void ms_sum_term_differentiate(const ms_power_table *table, const ms_sum_term *term, size_t factor,
                               double *by_rate, double *by_phase);

/* Returns how many nodes the factors add to a tree. */
size_t ms_sum_term_factor_nodes(const ms_sum_term *term);

/* Multiplies a tree by the term, without its coefficient. */
ms_draft ms_sum_term_multiply(const ms_proposer_input *input, ms_draft tree,
                              const ms_sum_term *term);
