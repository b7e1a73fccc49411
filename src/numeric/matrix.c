#include "numeric/matrix.h"

#include "numeric/staged.h"

#include <cblas.h>
#include <lapacke.h>

#include <math.h>
#include <string.h>

static enum CBLAS_TRANSPOSE blas_form(ms_form form)
{
    return form == MS_TRANSPOSED ? CblasTrans : CblasNoTrans;
}

/* BLAS refuses a stride of 0, even for an empty matrix. */
static int stride_of(ms_matrix matrix)
{
    return matrix.stride ? (int)matrix.stride : 1;
}

ms_status ms_matrix_new(ms_task *task, ms_arena *arena, size_t rows, size_t columns,
                        ms_matrix *matrix)
{
    *matrix = (ms_matrix){NULL, rows, columns, rows};
    MS_NEED(task, matrix->values = ms_arena_alloc(arena, rows, columns * sizeof(double)));
    return MODSEL_OK;
}

double ms_matrix_row_length(ms_matrix matrix, size_t row)
{
    double largest = 0, squares = 0;
    for (size_t k = 0; k < matrix.columns; k++)
        largest = fmax(largest, fabs(ms_matrix_column(matrix, k)[row]));
    for (size_t k = 0; largest > 0 && k < matrix.columns; k++) {
        double scaled = ms_matrix_column(matrix, k)[row] / largest;
        squares += scaled * scaled;
    }
    return largest * sqrt(squares);
}

double ms_dot(size_t count, const double *x, const double *y)
{
    return cblas_ddot((int)count, x, 1, y, 1);
}

void ms_axpy(size_t count, double alpha, const double *x, double *y)
{
    cblas_daxpy((int)count, alpha, x, 1, y, 1);
}

void ms_matrix_apply(double alpha, ms_matrix a, ms_form form, const double *x, double beta,
                     double *y)
{
    if (a.rows && a.columns) {
        cblas_dgemv(CblasColMajor, blas_form(form), (int)a.rows, (int)a.columns, alpha, a.values,
                    stride_of(a), x, 1, beta, y, 1);
        return;
    }
    /* For an empty matrix, BLAS would return without scaling y. */
    for (size_t i = 0; i < (form == MS_TRANSPOSED ? a.columns : a.rows); i++)
        y[i] = beta == 0 ? 0 : beta * y[i];
}

void ms_matrix_multiply(double alpha, ms_matrix a, ms_form a_form, ms_matrix b, ms_form b_form,
                        double beta, ms_matrix c)
{
    size_t inner = a_form == MS_TRANSPOSED ? a.rows : a.columns;
    cblas_dgemm(CblasColMajor, blas_form(a_form), blas_form(b_form), (int)c.rows, (int)c.columns,
                (int)inner, alpha, a.values, stride_of(a), b.values, stride_of(b), beta, c.values,
                stride_of(c));
}

void ms_matrix_gram(ms_matrix a, ms_form form, double beta, ms_matrix c)
{
    size_t inner = form == MS_TRANSPOSED ? a.rows : a.columns;
    cblas_dsyrk(CblasColMajor, CblasUpper, blas_form(form), (int)c.rows, (int)inner, 1, a.values,
                stride_of(a), beta, c.values, stride_of(c));
}

void ms_matrix_mirror(ms_matrix a)
{
    for (size_t j = 0; j < a.columns; j++)
        for (size_t i = 0; i < j; i++)
            ms_matrix_column(a, i)[j] = ms_matrix_column(a, j)[i];
}

bool ms_matrix_cholesky(ms_matrix a)
{
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)a.rows, a.values, stride_of(a)) != 0)
        return false;
    /* OpenBLAS lets NaN through, and it always reaches the last pivot. */
    return a.rows == 0 || isfinite(ms_matrix_column(a, a.rows - 1)[a.rows - 1]);
}

void ms_triangle_solve(ms_matrix r, ms_form form, double *x)
{
    cblas_dtrsv(CblasColMajor, CblasUpper, blas_form(form), CblasNonUnit, (int)r.columns, r.values,
                stride_of(r), x, 1);
}

void ms_triangle_solve_many(ms_matrix r, ms_form form, ms_matrix b)
{
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, blas_form(form), CblasNonUnit, (int)b.rows,
                (int)b.columns, 1, r.values, stride_of(r), b.values, stride_of(b));
}

void ms_triangle_solve_rows(ms_matrix r, ms_matrix b)
{
    cblas_dtrsm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, (int)b.rows,
                (int)b.columns, 1, r.values, stride_of(r), b.values, stride_of(b));
}

static bool is_finite(ms_matrix a, bool upper_only)
{
    for (size_t j = 0; j < a.columns; j++)
        for (size_t i = 0; i < (upper_only ? j + 1 : a.rows); i++)
            if (!isfinite(ms_matrix_column(a, j)[i]))
                return false;
    return true;
}

static ms_status fail_to_decompose(ms_task *task)
{
    return ms_fail(task, MODSEL_ERROR_DATA,
                   "a matrix could not be decomposed; rescale columns of extreme size");
}

/* LAPACKE prints when it fails to allocate, so here and below the workspace is passed to it. */
ms_status ms_matrix_eigen(ms_task *task, ms_matrix a, double *values)
{
    if (!is_finite(a, true))
        return fail_to_decompose(task);
    if (a.rows > MS_STAGED_ORDER) {
        bool done;
        MS_TRY(ms_staged_eigen(task, a, values, &done));
        return done ? MODSEL_OK : fail_to_decompose(task);
    }
    MS_SCRATCH(scratch);
    double size = 0;
    int integer_size = 0;
    LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'U', (int)a.rows, a.values, stride_of(a), values,
                        &size, -1, &integer_size, -1);
    double *work;
    int *integers;
    MS_ALLOC(task, &scratch, work, (size_t)size);
    MS_ALLOC(task, &scratch, integers, (size_t)integer_size);
    int failure =
        LAPACKE_dsyevd_work(LAPACK_COL_MAJOR, 'V', 'U', (int)a.rows, a.values, stride_of(a), values,
                            work, (int)size, integers, integer_size);
    return failure ? fail_to_decompose(task) : MODSEL_OK;
}

ms_status ms_matrix_svd(ms_task *task, ms_matrix a, ms_matrix u, double *values, ms_matrix vt)
{
    if (!is_finite(a, false))
        return fail_to_decompose(task);
    if (ms_min_size(a.rows, a.columns) > MS_STAGED_ORDER) {
        bool done;
        MS_TRY(ms_staged_svd(task, a, u, values, vt, &done));
        return done ? MODSEL_OK : fail_to_decompose(task);
    }
    MS_SCRATCH(scratch);
    int *integers;
    MS_ALLOC(task, &scratch, integers, 8 * (a.rows < a.columns ? a.rows : a.columns));
    double size = 0;
    LAPACKE_dgesdd_work(LAPACK_COL_MAJOR, 'S', (int)a.rows, (int)a.columns, a.values, stride_of(a),
                        values, u.values, stride_of(u), vt.values, stride_of(vt), &size, -1,
                        integers);
    double *work;
    MS_ALLOC(task, &scratch, work, (size_t)size);
    int failure = LAPACKE_dgesdd_work(LAPACK_COL_MAJOR, 'S', (int)a.rows, (int)a.columns, a.values,
                                      stride_of(a), values, u.values, stride_of(u), vt.values,
                                      stride_of(vt), work, (int)size, integers);
    return failure ? fail_to_decompose(task) : MODSEL_OK;
}

void ms_matrix_clear(ms_matrix matrix)
{
    for (size_t j = 0; j < matrix.columns; j++)
        memset(ms_matrix_column(matrix, j), 0, matrix.rows * sizeof *matrix.values);
}
