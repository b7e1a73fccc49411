/* A penalised problem: a design's training rows, standardised using those rows alone. Solvers work
 * with the columns z = (x - centre)/scale, whose weighted mean square is 1, and penalise `factor`
 * times each coefficient. The loss is the weighted mean of half the deviance. */
#pragma once

#include "fit/penalised/regression.h"

typedef struct ms_problem {
    const ms_regression *regression;
    ms_rows rows;
    double weight;             /* their sum */
    const ms_moments *moments; /* of those rows; may be NULL */

    /* For each column, and then for the intercept. */
    double *centres;
    double *scales;  /* 0 for one that is left out, being constant */
    double *factors; /* 0 for one that is not penalised */
    size_t kept;     /* the columns not left out, the intercept aside */
    size_t penalised;

    double y_centre;
    double y_square;        /* the weighted mean square about that centre */
    size_t overflow_column; /* the first whose square is not finite; SIZE_MAX for none */
} ms_problem;

/* Coefficients of the design's own columns, at one penalty. */
typedef struct ms_path_fit {
    double intercept; /* NaN where there is no solution */
    size_t count;
    const uint32_t *columns; /* ascending */
    const double *values;
    double deviance;
    double df;
    bool converged;
    /* A categorical response has its intercepts and coefficients here, a fit for each class, and
     * `count` is the number of columns that any class uses. A class that the training rows lack has
     * an intercept of -infinity. */
    struct ms_path_fit *classes;
} ms_path_fit;

/* No row is read if `moments` is given. */
ms_status ms_problem_make(ms_task *task, const ms_regression *regression, ms_rows rows,
                          const ms_moments *moments, ms_arena *arena, ms_problem *problem);

/* Builds the unpenalised problem of only these columns, which must be ascending. */
ms_status ms_problem_narrow(ms_task *task, const ms_problem *problem, size_t count,
                            const uint32_t *columns, ms_arena *arena, ms_problem *narrow);

/* Gives each row of the design its normalised weight, which is 0 outside the training rows. */
void ms_problem_row_weights(const ms_problem *problem, double *row_weights);

/* Writes column `j` of the problem as z/divisor, at `rows` of a design with the same basis. */
void ms_problem_gather(const ms_problem *problem, const ms_regression *regression, size_t j,
                       ms_rows rows, double divisor, double *values);

/* Converts a vector's inner products with the design's columns to those with the columns z. Both
 * end with the intercept's. */
void ms_problem_scores(const ms_problem *problem, const double *products, double *scores);

/* The weighted mean of z_i z_j, from the moments, for i <= j. The column after the last is the
 * response, centred but not scaled. */
double ms_problem_product(const ms_problem *problem, size_t i, size_t j);

/* Sets the solution's intercept and coefficients, given a coefficient for each z and the linear
 * predictor where all z are 0. */
ms_status ms_problem_solution(ms_task *task, const ms_problem *problem, const double *values,
                              double intercept, ms_arena *arena, ms_path_fit *solution);

/* Computes the linear predictor at all the design's rows, without the offset. */
ms_status ms_path_fit_apply(ms_task *task, const ms_path_fit *solution,
                            const ms_regression *regression, double *eta);
