/* Fourth-order Taylor expansions of the losses of several problems about one point. An expansion is
 * a sum over rows, so one pass gives that of every fold, each from its own training rows alone.
 * Coefficients are those of the first problem's standardised columns, with the intercept last. */
#pragma once

#include "fit/penalised/problem.h"

enum {
    MS_TAYLOR_MAX_WIDTH = 16, /* columns with the intercept; a pass costs their fourth power */
    MS_TAYLOR_MAX_PROBLEMS = 12
};

typedef struct ms_taylor {
    size_t width;
    double centres[MS_TAYLOR_MAX_WIDTH];
    double scales[MS_TAYLOR_MAX_WIDTH];
    double point[MS_TAYLOR_MAX_WIDTH];
    /* The first problem's Hessian at the first point, in whose inverse errors are measured. */
    ms_matrix metric;

    /* The rest is private. */
    size_t problem_count;
    const ms_problem *const *problems;
    ms_matrix columns; /* of the training rows, in the order of the segments */
    double *y;
    double *weights;
    MS_LIST(struct ms_taylor_segment) segments;
    size_t term_count;
    struct ms_taylor_term *terms;
    ms_matrix moments;    /* for each term, and each segment */
    ms_matrix losses;     /* a coefficient for each term, and each problem */
    ms_matrix remainders; /* likewise */
} ms_taylor;

typedef struct ms_taylor_value {
    double loss;
    double gradient[MS_TAYLOR_MAX_WIDTH];
    double hessian[MS_TAYLOR_MAX_WIDTH][MS_TAYLOR_MAX_WIDTH];
} ms_taylor_value;

/* Added to the metric's diagonal, so that collinear columns leave it positive definite. */
#define MS_TAYLOR_JITTER 1e-11

/* Expands about the model that has only this intercept. `*usable` is false if that is degenerate.
 */
ms_status ms_taylor_new(ms_task *task, size_t count, const ms_problem *const *problems,
                        double intercept, ms_arena *arena, ms_taylor *taylor, bool *usable);

/* Expands about `taylor->point`, in one pass over the rows. */
ms_status ms_taylor_expand(ms_task *task, ms_taylor *taylor);

void ms_taylor_evaluate(const ms_taylor *taylor, size_t problem, const double *coefficients,
                        ms_taylor_value *value);

/* Returns an upper bound on the error of that gradient, from Lagrange's form of the remainder. */
double ms_taylor_error(const ms_taylor *taylor, size_t problem, const double *coefficients);
