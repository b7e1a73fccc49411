/* The factors that a product may gain, each evaluated once. */
#pragma once

#include "search/discover/products/product.h"

enum { MS_ENTRY_MAX_TERMS = 3 };

typedef struct ms_factor_monomial {
    ms_product_term term;
    int level; /* 0 for the constant, and higher for those less likely to be needed */
    double *values;
} ms_factor_monomial;

typedef struct ms_factor_entry {
    ms_factor_kind kind;
    struct {
        double coefficient; /* 0 for no term, unless it is a phase */
        size_t monomial;
    } terms[MS_ENTRY_MAX_TERMS];
    float *values; /* of h, less its mean */
} ms_factor_entry;

typedef struct ms_factor_dictionary {
    MS_LIST(ms_factor_monomial) monomials; /* the constant comes first */
    MS_LIST(ms_factor_entry) entries;
} ms_factor_dictionary;

/* Lists the simplest factors first, and stops at `capacity`. */
ms_status ms_factor_dictionary_init(ms_task *task, ms_product_space *space, size_t capacity,
                                    ms_arena *arena, ms_factor_dictionary *dictionary);

ms_product_factor ms_factor_of_entry(const ms_factor_dictionary *dictionary,
                                     const ms_factor_entry *entry);

/* Whether the operators can spell a factor of this kind. */
bool ms_factor_is_allowed(const ms_product_space *space, ms_factor_kind kind);
