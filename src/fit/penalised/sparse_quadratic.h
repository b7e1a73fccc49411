/* Minimises a quadratic plus an elastic net, where the Hessian is a sparse matrix G less the outer
 * product of `means`. That term stands for centring the columns, or eliminating the intercept. */
#pragma once

#include "fit/penalised/sparse_columns.h"

typedef struct ms_sparse_quadratic {
    size_t size;
    double *factors;
    double *values;
    double *scores;   /* minus the gradient at `values`, kept current by the solver */
    double *diagonal; /* of the Hessian; a coefficient for which it is 0 never moves */
    double *means;

    /* G is A'A, where A has this many rows and `columns` are its columns. */
    size_t rows;
    ms_sparse_vector *columns;
    /* Or `rows` is 0 and G is stored. Its first `dense_count` columns are whole. The others have
     * only their entries off the diagonal and below those rows, and may all be empty. */
    size_t dense_count;
    bool has_off_diagonal;

    double *image; /* workspace: the product of A, or of G, with a step */
    double *work[8];
} ms_sparse_quadratic;

ms_status ms_sparse_quadratic_new(ms_task *task, size_t capacity, size_t rows, ms_arena *arena,
                                  ms_sparse_quadratic *quadratic);

/* Multiplies by the Hessian. Where `wanted` is 0 the product is arbitrary; it may be NULL. */
void ms_sparse_quadratic_multiply(const ms_sparse_quadratic *quadratic, const double *vector,
                                  const double *wanted, double *product);

/* Moves `values` until the violation of the optimality conditions has shrunk by the factor
 * `reduction`, or is within the scores' `rounding_bound`. */
ms_status ms_sparse_quadratic_solve(ms_task *task, ms_sparse_quadratic *quadratic,
                                    const ms_penalty *penalty, double reduction,
                                    double rounding_bound);
