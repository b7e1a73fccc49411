/* A problem's columns on its training rows alone, for designs that are mostly zeros. Every column
 * is scaled, but only the dense ones are centred, so a pass over them costs their non-zeros. */
#pragma once

#include "fit/penalised/path.h"

typedef struct ms_sparse_vector {
    size_t count;
    const uint32_t *index; /* NULL for a dense vector */
    const double *values;
} ms_sparse_vector;

typedef struct ms_sparse_columns {
    const ms_problem *problem;
    size_t count;
    size_t dense_count;
    /* The longest come first, so that successive loops have like lengths, which the processor can
     * predict. Rows are numbered by their positions in the training set. */
    ms_sparse_vector *items;
    uint32_t *sources; /* the column of the design that each is */
    double *means;     /* z is the column less this */
    double *factors;
    double *weights;      /* of each training row, summing to 1 */
    uint32_t *row_counts; /* the sparse columns' entries in each */
    double *spread;       /* workspace of a value for each column of the design */
} ms_sparse_columns;

/* Constant columns are left out. So are, for the lasso, the copies of a sparse column, among which
 * the solution could otherwise be shared in any way. */
ms_status ms_sparse_columns_make(ms_task *task, const ms_problem *problem,
                                 const ms_penalty *penalty, ms_arena *arena,
                                 ms_sparse_columns *columns);

/* Copies the entries in some of a design's rows, times `multiplier`. `positions` has 1 plus the new
 * number of each of those rows, and 0 for the others. */
ms_status ms_sparse_restrict(ms_task *task, ms_entries x, const uint32_t *positions,
                             double multiplier, ms_arena *arena, ms_sparse_vector *vector);

/* Lists by row the entries of the columns from `first` to before `end`, in ascending order. */
ms_status ms_sparse_transpose(ms_task *task, const ms_sparse_vector *columns, size_t first,
                              size_t end, size_t row_count, ms_arena *arena,
                              ms_sparse_vector **rows);

/* Finds the df under a curved penalty. It is NaN if that takes a dense matrix of over `max_order`
 * rows, or one that is not positive definite. */
ms_status ms_sparse_find_df(ms_task *task, const ms_problem *problem, const ms_penalty *penalty,
                            const ms_path_fit *solution, size_t max_order, double *df);

/* As ms_path_cursor_advance(), but `at` has a value and a score for each of these columns. Fills
 * `start`, unless it is NULL, on leaving the null model. */
ms_status ms_sparse_columns_advance(ms_task *task, const ms_sparse_columns *columns,
                                    ms_path_cursor *cursor, ms_iterate at, double intercept,
                                    double gap, ms_arena *arena, ms_path_fit *solutions,
                                    ms_path_start *start);

/* The two solvers. The first is for least squares where ms_sparse_gram_is_small(). */
bool ms_sparse_gram_is_small(const ms_sparse_columns *columns);
ms_status ms_sparse_gram_path_solve(ms_task *task, ms_path_cursor cursor,
                                    const ms_sparse_columns *columns, ms_arena *arena,
                                    ms_path_fit *solutions, ms_path_start *start);
ms_status ms_sparse_rows_path_solve(ms_task *task, ms_path_cursor cursor,
                                    const ms_sparse_columns *columns, ms_arena *arena,
                                    ms_path_fit *solutions, ms_path_start *start);

static inline size_t ms_sparse_index(ms_sparse_vector x, size_t k)
{
    return x.index ? x.index[k] : k;
}

static inline double ms_sparse_dot(ms_sparse_vector x, const double *y)
{
    if (!x.index)
        return ms_dot(x.count, x.values, y);
    double even = 0, odd = 0; /* two sums halve the chain of dependent additions */
    size_t k = 0;
    for (; k + 1 < x.count; k += 2) {
        even += x.values[k] * y[x.index[k]];
        odd += x.values[k + 1] * y[x.index[k + 1]];
    }
    if (k < x.count)
        even += x.values[k] * y[x.index[k]];
    return even + odd;
}

static inline void ms_sparse_axpy(double multiplier, ms_sparse_vector x, double *y)
{
    if (!x.index) {
        ms_axpy(x.count, multiplier, x.values, y);
        return;
    }
#pragma GCC unroll 2
    for (size_t k = 0; k < x.count; k++)
        y[x.index[k]] += multiplier * x.values[k];
}
