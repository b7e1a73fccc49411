/* A product of factors, offset + scale * prod x_j^a_j * prod exp(b_k h_k(u_k)). Each argument u is
 * a short sum of monomials, and h is mostly log|g(u)|, so that the factor is g(u)^b. The logarithm
 * of the product is linear in log(scale), the a_j and the b_k. */
#pragma once

#include "numeric/matrix.h"
#include "search/discover/proposer.h"

#include <math.h>

enum {
    MS_PRODUCT_MAX_FACTORS = 3,
    MS_FACTOR_MAX_TERMS = 4,
    MS_TERM_MAX_POWERS = MS_SAMPLE_MAX_VARIABLES + 2,
    MS_PRODUCT_MAX_FREE = 40,
    /* Iterations of a fit from a good start, and from a rough one. */
    MS_SHORT_FIT = 6,
    MS_LONG_FIT = 25,
};

/* In a screen, log|g| is rounded off near the zeros of g, so that it tolerates misplaced ones. */
#define MS_SCREEN_FLOOR 0.02
/* Roughly the nats of description that a node costs. */
#define MS_NODE_NATS 2.0
/* Sums of squares below this share of the total are rounding error. */
#define MS_EXACT_SHARE 1e-20

/* What a monomial is made of: a variable or a difference of two, or a function of that. */
typedef struct ms_product_base {
    ms_op op;           /* MS_OP_VARIABLE for no function */
    size_t left, right; /* equal unless it is a difference */
    bool has_negatives;
    double *values;
    double *logs; /* of absolute values, and finite */
} ms_product_base;

typedef struct ms_product_constant {
    double value;
    bool is_free;
} ms_product_constant;

typedef struct ms_product_power {
    size_t base;
    ms_product_constant exponent;
    double shift; /* added to the base; 0 except while a product is being spelt */
} ms_product_power;

typedef struct ms_product_term {
    ms_product_constant coefficient;
    size_t count; /* 0 for a constant */
    ms_product_power powers[MS_TERM_MAX_POWERS];
} ms_product_term;

typedef enum {
    /* The factor is g(u)^b. */
    MS_FACTOR_SUM, /* g = u */
    MS_FACTOR_EXP_LESS_ONE,
    MS_FACTOR_EXP_PLUS_ONE,
    MS_FACTOR_LOG,
    MS_FACTOR_SINE, /* its first term is the phase */
    MS_FACTOR_SINC,
    MS_FACTOR_COSH,
    MS_FACTOR_TANH,
    /* The factor is exp(b h(u)). */
    MS_FACTOR_EXP, /* h = u */
    MS_FACTOR_EXP_OF_EXP,
    MS_FACTOR_EXP_OF_INVERSE,
    MS_FACTOR_KINDS
} ms_factor_kind;

typedef struct ms_product_factor {
    ms_factor_kind kind;
    ms_product_constant power; /* b */
    int sign;                  /* of g at the last evaluation, or 0 if it had both */
    size_t count;
    ms_product_term terms[MS_FACTOR_MAX_TERMS];
} ms_product_factor;

typedef struct ms_product {
    ms_product_constant offset;
    ms_product_term monomial; /* the scale, and a power of every variable in order */
    size_t count;
    ms_product_factor factors[MS_PRODUCT_MAX_FACTORS];
    /* A product whose signs are not those of y - offset is fitted to the absolute values, since a
     * factor that it still lacks may supply them. */
    bool lacks_signs;
    double rss; /* infinite if it cannot be evaluated */
} ms_product;

typedef double ms_sample_column[MS_SAMPLE_MAX_ROWS];

/* A factor's values on the rows. */
typedef struct ms_factor_values {
    ms_sample_column terms[MS_FACTOR_MAX_TERMS], u, g, h;
} ms_factor_values;

/* The problem, and the values of the product that was last evaluated. */
typedef struct ms_product_space {
    const ms_proposer_input *input;
    size_t rows, variable_count;
    ms_product_base *bases; /* the variables come first */
    size_t base_count;
    ms_sample_column root_weights;
    double total; /* the weighted sum of squares of y */
    double work;  /* in passes over a column */

    ms_factor_values factors[MS_PRODUCT_MAX_FACTORS];
    ms_sample_column log_fitted, fitted; /* the absolute value of the product */
    ms_sample_column signs, response;    /* response = signs * (y - offset) */
    ms_matrix jacobian;                  /* room for MS_PRODUCT_MAX_FREE + 1 columns */
} ms_product_space;

/* A model for log|product|, linear about the fit or about the data. By the delta method, errors in
 * y of constant variance give the rows weights in proportion to the product. */
typedef struct ms_log_problem {
    ms_sample_column root_weights;
    ms_sample_column response; /* times the root weights */
} ms_log_problem;

/* Of the nearest whole number. */
static inline bool ms_is_odd(double value)
{
    return fabs(fmod(round(value), 2)) == 1;
}

static inline bool ms_factor_is_power(ms_factor_kind kind)
{
    return kind < MS_FACTOR_EXP;
}

/* Whether b absorbs the scale of u, so that the first coefficient stays fixed. */
static inline bool ms_factor_is_homogeneous(ms_factor_kind kind)
{
    return kind == MS_FACTOR_SUM || kind == MS_FACTOR_EXP || kind == MS_FACTOR_EXP_OF_INVERSE;
}

/* product_values.c */

ms_status ms_product_space_init(ms_task *task, const ms_proposer_input *input, ms_arena *arena,
                                ms_product_space *space);
void ms_product_term_values(ms_product_space *space, const ms_product_term *term, double *values);

/* Multiplies a term by a fixed power; false if the term has no room for it. */
bool ms_product_term_multiply(ms_product_term *term, size_t base, double exponent);

/* Fills `values->g` and `values->h` from `values->u`, and returns the sign of g. A g of both signs
 * is kept from 0 by `floor` times its mean absolute value. */
int ms_factor_apply(ms_product_space *space, ms_factor_kind kind, double floor,
                    ms_factor_values *values);
int ms_factor_evaluate(ms_product_space *space, const ms_product_factor *factor, double floor,
                       ms_factor_values *values);

/* Writes dh/du. */
void ms_factor_slopes(ms_product_space *space, ms_factor_kind kind, const ms_factor_values *values,
                      double *slopes);

/* Sets the product's `rss` and signs, and the values in `space`. */
void ms_product_evaluate(ms_product_space *space, ms_product *product);

void ms_product_remove(ms_product *product, size_t k);

/* Hashes of the form alone: the kinds, the monomials inside factors, and their signs. */
uint64_t ms_factor_hash(const ms_product_factor *factor);
uint64_t ms_product_hash(const ms_product *product);

/* product_fit.c */

/* These two need the product to be the one last evaluated. */
void ms_product_linearise(const ms_product_space *space, bool about_data, ms_log_problem *problem);
/* The derivatives of log|product| by its free constants, times `root_weights`. */
ms_matrix ms_product_jacobian(ms_product_space *space, ms_product *product,
                              const double *root_weights);

/* Frees the scale, the powers and the coefficients, but not the exponents inside factors. */
void ms_product_release(ms_product *product);

/* Frees the exponents inside a factor, and gives its terms a power of each positive variable if
 * `widens`. */
void ms_factor_release(const ms_product_space *space, ms_product_factor *factor, bool widens);

/* Sets the constants in which log|product| is linear, by least squares. */
void ms_product_start(ms_product_space *space, const ms_log_problem *problem, ms_product *product);

/* Levenberg-Marquardt on the scale of y. It leaves the product as the one last evaluated. */
void ms_product_fit(ms_product_space *space, size_t iterations, ms_product *product);

typedef enum { MS_ROUND_BEST_DETERMINED, MS_ROUND_MOST_SAVING } ms_rounding_order;

/* Fixes constants of a fitted product at simple values, wherever the rows allow it. */
void ms_product_round(ms_product_space *space, ms_rounding_order order, ms_product *product);

/* product_draft.c */

ms_draft ms_product_draft(const ms_product_space *space, const ms_product *product);
