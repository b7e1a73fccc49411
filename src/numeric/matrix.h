/* Dense linear algebra through BLAS and LAPACK, always on the calling thread. Matrices are stored
 * by columns. */
#pragma once

#include "base/task.h"

typedef struct ms_matrix {
    double *values;
    size_t rows;
    size_t columns;
    size_t stride; /* from one column to the next */
} ms_matrix;

typedef enum { MS_PLAIN, MS_TRANSPOSED } ms_form;

/* Allocates a matrix of zeros. */
ms_status ms_matrix_new(ms_task *task, ms_arena *arena, size_t rows, size_t columns,
                        ms_matrix *matrix);

void ms_matrix_clear(ms_matrix matrix);

static inline double *ms_matrix_column(ms_matrix matrix, size_t column)
{
    return matrix.values + column * matrix.stride;
}

static inline ms_matrix ms_matrix_part(ms_matrix matrix, size_t first_row, size_t rows,
                                       size_t first_column, size_t columns)
{
    return (ms_matrix){ms_matrix_column(matrix, first_column) + first_row, rows, columns,
                       matrix.stride};
}

/* The Euclidean norm of a row, computed without overflow or underflow. */
double ms_matrix_row_length(ms_matrix matrix, size_t row);

double ms_dot(size_t count, const double *x, const double *y);

/* y += alpha x */
void ms_axpy(size_t count, double alpha, const double *x, double *y);

/* y = alpha A x + beta y */
void ms_matrix_apply(double alpha, ms_matrix a, ms_form form, const double *x, double beta,
                     double *y);

/* C = alpha A B + beta C */
void ms_matrix_multiply(double alpha, ms_matrix a, ms_form a_form, ms_matrix b, ms_form b_form,
                        double beta, ms_matrix c);

/* The upper triangle of C = A'A + beta C (transposed) or A A' + beta C (plain). */
void ms_matrix_gram(ms_matrix a, ms_form form, double beta, ms_matrix c);

/* Copies the upper triangle to the lower. */
void ms_matrix_mirror(ms_matrix a);

/* Overwrites the upper triangle of A with R, where A = R'R; false unless A is positive definite. */
bool ms_matrix_cholesky(ms_matrix a);

/* These solve R x = b or R'x = b in place, for upper triangular R and one or many columns b. */
void ms_triangle_solve(ms_matrix r, ms_form form, double *x);
void ms_triangle_solve_many(ms_matrix r, ms_form form, ms_matrix b);

/* Overwrites B with B R^-1, which solves R'x = b for each of its rows. */
void ms_triangle_solve_rows(ms_matrix r, ms_matrix b);

/* Overwrites a symmetric matrix, given by its upper triangle, with its eigenvectors, in ascending
 * order of eigenvalue. Fails with MODSEL_ERROR_DATA where the matrix is not finite. */
ms_status ms_matrix_eigen(ms_task *task, ms_matrix a, double *values);

/* The thin singular value decomposition A = U diag(values) Vt, with values descending. Destroys A.
 * Fails with MODSEL_ERROR_DATA where the matrix is not finite. */
ms_status ms_matrix_svd(ms_task *task, ms_matrix a, ms_matrix u, double *values, ms_matrix vt);
