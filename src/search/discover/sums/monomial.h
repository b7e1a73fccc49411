/* Products of whole and half powers of the variables: their values and their spelling. */
#pragma once

#include "search/discover/proposer.h"

enum { MS_MONOMIAL_MAX_HALVES = 12 };

typedef struct ms_monomial {
    int8_t halves[MS_SAMPLE_MAX_VARIABLES]; /* twice each variable's exponent */
} ms_monomial;

/* Which terms a search may use. Each includes those before it. */
typedef enum ms_term_class {
    MS_TERMS_POLYNOMIAL,
    MS_TERMS_WHOLE_POWERS,
    MS_TERMS_SIMPLE_FUNCTIONS, /* of a variable or a product, and the log of a ratio */
    MS_TERMS_FRACTIONAL_POWERS,
    MS_TERMS_ALL, /* with functions of any short monomial */
    MS_TERM_CLASS_COUNT
} ms_term_class;

/* A sample with the powers of its variables. Copies of the first row, with weight 0, pad it to
 * whole vectors, so a term is finite on the padding if it is on the sample. */
typedef struct ms_power_table {
    const ms_proposer_input *input;
    ms_term_class terms;
    size_t rows, padded, variable_count;
    double *root_weights;
    double *y; /* times the root weights */
    /* NULL where a power is not real and bounded over the variable's range. */
    const double *powers[MS_SAMPLE_MAX_VARIABLES][2 * MS_MONOMIAL_MAX_HALVES + 1];
    const double *logs[MS_SAMPLE_MAX_VARIABLES]; /* NULL unless the variable is positive */
} ms_power_table;

ms_status ms_power_table_new(ms_task *task, const ms_proposer_input *input, ms_term_class terms,
                             ms_arena *arena, ms_power_table *table);

/* Returns NULL if the table lacks this power. */
static inline const double *ms_power_at(const ms_power_table *table, size_t variable, int halves)
{
    return halves < -MS_MONOMIAL_MAX_HALVES || halves > MS_MONOMIAL_MAX_HALVES
               ? NULL
               : table->powers[variable][halves + MS_MONOMIAL_MAX_HALVES];
}

/* Returns a times b to the power `power`. */
ms_monomial ms_monomial_times(ms_monomial a, ms_monomial b, int power);

bool ms_monomial_is_one(ms_monomial monomial);

/* Returns false if the table lacks one of the powers. */
bool ms_monomial_evaluate(const ms_power_table *table, ms_monomial monomial, double *values);

/* Returns about how many nodes multiplying by the monomial adds to a tree. */
size_t ms_monomial_nodes(ms_monomial monomial);

/* Multiplies a tree, which may be the number 1, by the monomial. Equal powers are taken together.
 */
ms_draft ms_monomial_multiply(const ms_proposer_input *input, ms_draft tree, ms_monomial monomial);

/* These leave out a factor that is the number 1, and use the shortest operator that is allowed. */
ms_draft ms_spell_product(ms_draft left, ms_draft right);
ms_draft ms_spell_power(const ms_proposer_input *input, ms_draft base, int halves);
