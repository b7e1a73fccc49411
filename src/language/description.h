/* The parts of a description length, in nats (Bartlett, Desmond & Ferreira 2023, section 3). */
#pragma once

#include "expr/expr.h"
#include "likelihood/data.h"

/* What the length of a tree depends on. */
typedef struct ms_structure {
    size_t nodes;       /* 0 for a model with no tree */
    size_t variables;   /* distinct ones */
    uint64_t operators; /* a bit for each ms_op in use, leaves too */
    double number_cost;
} ms_structure;

ms_structure ms_structure_of(ms_expr expr);

/* ln|c| for an integer, and ln p + ln q for a decimal that is p/q in lowest terms. */
double ms_number_cost(double value);

/* How many operators, leaves aside, a set of ms_op bits holds. */
size_t ms_operator_count(uint64_t operators);

/* nodes ln(symbols) + the cost of the numbers. */
double ms_structure_length(const ms_structure *structure, ms_alphabet alphabet,
                           const ms_data *data);

/* A fitted model, as far as the length of its parameters goes. */
typedef struct ms_estimates {
    size_t count;
    const double *values;
    /* The square roots of the expected Fisher matrix's diagonal, which itself overflows for the a
     * of a*exp(b*year). NaN marks a threshold, whose derivative is 0. */
    const double *sharpness;
    double nll;
    size_t rows;
    bool estimates_variance;
    /* nll at other values, with the variance estimated again; need not be finite. */
    ms_status (*nll_at)(ms_task *task, const void *state, const double *values, double *nll);
    const void *state;
} ms_estimates;

/* The cost of the data given the model and that of the parameters, after those below their own
 * precision are dealt with. */
ms_status ms_estimates_length(ms_task *task, const ms_estimates *estimates, double *residual,
                              double *parameters);
