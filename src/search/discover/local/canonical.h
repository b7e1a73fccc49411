/* The canonical form in which local search holds its trees: sorted sums of products of powers. */
#pragma once

#include "search/discover/draft.h"

/* Folds constants, gathers like terms and factors, and drops redundant scales. Parameters that are
 * equal up to sign are tied where they are exponents in one product or coefficients in one sum.
 * Unlike ms_simplify(), it reads no rows and may change the domain, so the result must be fitted
 * again. Its size is 0 if it is too large, has a constant that is not finite, or cannot be spelt
 * with `operators`. */
ms_draft ms_canonical_form(const ms_draft *draft, ms_op_set operators);

/* Hashes all but the parameters' values. */
uint64_t ms_shape_hash(const ms_draft *draft);
