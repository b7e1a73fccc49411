/* A model P g(Q), where P and Q are sums of terms, and its least-squares fit. */
#pragma once

#include "search/discover/sums/term.h"

enum {
    MS_SUM_MAX_TERMS = 8,
    MS_SUM_MAX_PARAMETERS = 10,
    /* Room for the parameters and an exponent for each variable. */
    MS_SUM_MAX_COLUMNS = MS_SUM_MAX_PARAMETERS + MS_SAMPLE_MAX_VARIABLES
};

typedef enum ms_sum_form {
    MS_SUM_PLAIN,          /* P */
    MS_SUM_RATIO,          /* P/Q */
    MS_SUM_INVERSE_ROOT,   /* P/sqrt(Q) */
    MS_SUM_INVERSE_SQUARE, /* P/Q^2 */
    MS_SUM_ROOT,           /* P sqrt(Q) */
    MS_SUM_PRODUCT,        /* P Q */
    MS_SUM_EXPONENTIAL,    /* P exp(Q) */
    MS_SUM_LOGISTIC,       /* P/(1 + exp(Q)) */
    MS_SUM_POWER,          /* P Q^k */
    MS_SUM_FORM_COUNT
} ms_sum_form;

/* Returns twice the power of Q, or 0 if g is no fixed power. */
static inline int ms_sum_form_halves(ms_sum_form form)
{
    return (const int[MS_SUM_FORM_COUNT]){0, -2, -1, -4, 1, 2}[form];
}

/* Under a power, P absorbs the scale of Q. */
static inline bool ms_sum_form_is_power(ms_sum_form form)
{
    return form == MS_SUM_POWER || ms_sum_form_halves(form) != 0;
}

typedef struct ms_sum_model {
    ms_sum_form form;
    size_t count;
    size_t outer_count; /* the terms of P, which come before those of Q */
    ms_sum_term terms[MS_SUM_MAX_TERMS];
    double exponent; /* k */
    double rss;
} ms_sum_model;

/* Returns the first term of the same sum with which term t shares its factors, or else t. */
size_t ms_sum_model_leader(const ms_sum_model *model, size_t t);

size_t ms_sum_model_parameters(const ms_sum_model *model);

/* The model must have room for the term. */
void ms_sum_model_add(ms_sum_model *model, ms_sum_term term, bool is_inner);
void ms_sum_model_remove(ms_sum_model *model, size_t term);

typedef double ms_sum_column[MS_SAMPLE_MAX_ROWS];

/* The values of the model last evaluated. Those of the fitted values carry the root weights. */
typedef struct ms_sum_fitter {
    const ms_power_table *table;
    double work; /* passes over a column so far */
    ms_sum_column terms[MS_SUM_MAX_TERMS];
    ms_sum_column outer_slope;    /* the derivative of the fitted values by P, which is g(Q) */
    ms_sum_column relative_slope; /* g'(Q)/g(Q), unweighted */
    ms_sum_column inner_slope;    /* their derivative by Q */
    ms_sum_column log_inner;      /* log Q, under a free power */
    ms_sum_column residuals;
    ms_sum_column columns[MS_SUM_MAX_COLUMNS];
} ms_sum_fitter;

/* Solves for the coefficients of P. Returns false if the model is undefined on some row, or has a
 * pole between two of them. */
bool ms_sum_evaluate(ms_sum_fitter *fitter, ms_sum_model *model);

/* Fits every constant from its present value, closely enough to compare models. */
bool ms_sum_fit(ms_sum_fitter *fitter, ms_sum_model *model);

/* Writes the Jacobian of the model last evaluated to `columns`, and returns their number.
 *
 * Where Q divides, `is_secant` puts y for the fitted values in the derivatives by Q. For P/Q, a
 * step then solves y Q = P with weights 1/Q, as Sanathanan and Koerner do, which needs no good
 * start. The mean relative change in Q is held at 0, or Q = P = 0 would be a solution. */
size_t ms_sum_linearise(ms_sum_fitter *fitter, const ms_sum_model *model, bool is_secant);

/* Regresses the residuals on the first `count` of the fitter's columns, and returns the fall in
 * RSS. A column that depends on earlier ones gets 0. */
double ms_sum_regress(ms_sum_fitter *fitter, size_t count, double *coefficients);
