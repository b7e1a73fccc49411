/* Ranks the factors that could join a product, by what they gain in a linear problem. */
#pragma once

#include "search/discover/products/dictionary.h"

enum { MS_SHORTLIST_SIZE = 4 };

/* The best factors of one sort, best first. */
typedef struct ms_factor_shortlist {
    size_t count;
    double gains[MS_SHORTLIST_SIZE]; /* in nats */
    ms_product_factor factors[MS_SHORTLIST_SIZE];
} ms_factor_shortlist;

typedef struct ms_factor_screen {
    ms_product_space *space;
    const ms_factor_dictionary *dictionary;
    ms_log_problem problem;
    ms_matrix basis; /* orthonormal, for what is projected out; room for MS_PRODUCT_MAX_FREE + 1 */
    ms_sample_column residuals;
    double rss;
    ms_factor_values values;
} ms_factor_screen;

/* Linearises about `product`, and projects out the derivatives of all but factor `without`, which
 * may be `product->count`. Returns false if the product cannot be evaluated. */
bool ms_factor_screen_prepare(ms_factor_screen *screen, const ms_product *product, size_t without,
                              bool about_data);

/* Fills a list for each kind of factor. */
void ms_factor_screen_dictionary(ms_factor_screen *screen,
                                 ms_factor_shortlist lists[MS_FACTOR_KINDS]);

/* Tries `factor` with one exponent changed. The screen must be without it. */
void ms_factor_screen_exponents(ms_factor_screen *screen, const ms_product_factor *factor,
                                ms_factor_shortlist *list);

/* Tries `factor` with one more term. The screen must include it. */
void ms_factor_screen_terms(ms_factor_screen *screen, const ms_product_factor *factor,
                            ms_factor_shortlist *list);
