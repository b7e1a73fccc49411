/* The parts of a description length, in nats (Bartlett, Desmond & Ferreira 2023, section 3). */
#pragma once

#include "expr/expr.h"
#include "likelihood/data.h"

/* The features of a tree on which its description length depends. */
typedef struct ms_structure {
    size_t nodes;        /* 0 for a model with no tree */
    size_t variables;    /* distinct ones */
    ms_op_set operators; /* a bit for each ms_op in use, leaves too */
    double number_cost;
} ms_structure;

ms_structure ms_structure_of(ms_expr expr);

/* Returns ln|c| for an integer, and ln p + ln q for a decimal that is p/q in lowest terms. */
double ms_number_cost(double value);

/* Counts the operators in a set of ms_op bits, leaves excluded. */
size_t ms_operator_count(ms_op_set operators);

/* Returns nodes * ln(symbols) plus the cost of the numbers. */
double ms_structure_length(const ms_structure *structure, ms_alphabet alphabet,
                           const ms_data *data);

/* The quantities on which the description length of the fitted parameters depends. */
typedef struct ms_estimates {
    size_t count;
    const double *values;
    /* The square roots of the expected Fisher matrix's diagonal, which itself overflows for the a
     * of a*exp(b*year). NaN marks a threshold, whose derivative is 0. */
    const double *root_information;
    double nll;
    size_t rows;
    size_t noise_count; /* of estimated noise parameters, each of which costs what sigma does */
    /* Computes nll at other values, with the variance estimated again. It need not be finite. */
    ms_status (*nll_at)(ms_task *task, const void *state, const double *values, double *nll);
    const void *state;
} ms_estimates;

/* Computes the code lengths of the data given the model and of the parameters. Estimates smaller
 * than their own precision are set to zero if that gives the shorter code. */
ms_status ms_estimates_length(ms_task *task, const ms_estimates *estimates, double *residual,
                              double *parameters);
