/* A formula as a sum of products of powers, in which redundant constants meet and are merged. */
#pragma once

#include "language/simplify/simplify.h"

/* A free constant stands for a parameter that occurs nowhere else. */
typedef struct ms_constant {
    double value;
    bool is_free;
} ms_constant;

typedef struct ms_power {
    const struct ms_base *base;
    ms_constant exponent;
} ms_power;

typedef struct ms_product {
    ms_constant coefficient;
    size_t count;
    const ms_power *factors;
} ms_product;

/* The empty sum is 0. */
typedef struct ms_sum {
    size_t count;
    const ms_product *terms;
} ms_sum;

/* A leaf, a function of sums, or, as MS_OP_ADD, the first operand in parentheses. A parameter that
 * occurs more than once is a leaf. */
typedef struct ms_base {
    ms_node node;
    ms_sum operands[2];
    bool has_free;
    double value; /* NaN unless it is the same in every row */
} ms_base;

/* After an allocation fails, the functions below return valid but meaningless results. */
typedef struct ms_algebra {
    ms_arena *arena;
    bool out_of_memory;
    bool expands;      /* whether x*(a + y) is multiplied out when it is added to something */
    bool could_expand; /* set when there was such a product */
} ms_algebra;

ms_sum ms_normal_form(ms_algebra *algebra, ms_valued_expr given);

static inline ms_constant ms_fixed(double value)
{
    return (ms_constant){value, false};
}

static inline bool ms_is_fixed_at(ms_constant constant, double value)
{
    return !constant.is_free && constant.value == value;
}

/* Whether two bases are the same function at any values of the parameters. */
bool ms_base_equal(const ms_base *a, const ms_base *b);

/* Copies `items` to an array with room for `capacity`, or returns NULL. */
void *ms_algebra_array(ms_algebra *algebra, const void *items, size_t count, size_t capacity,
                       size_t size);

/* Returns the product whose only factor is `sum` in parentheses. */
ms_product ms_product_enclosing(ms_algebra *algebra, ms_sum sum);

/* Multiplies, and gathers like factors. */
ms_product ms_product_times(ms_algebra *algebra, ms_product a, ms_product b);
