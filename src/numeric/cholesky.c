#include "numeric/cholesky.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

void ms_cholesky_solve(ms_matrix r, double *x)
{
    ms_triangle_solve(r, MS_TRANSPOSED, x);
    ms_triangle_solve(r, MS_PLAIN, x);
}

double ms_cholesky_append(ms_matrix r, double *column, double diagonal)
{
    ms_triangle_solve(r, MS_TRANSPOSED, column);
    return diagonal - ms_dot(r.columns, column, column);
}

static void rotate(const double *cosines, const double *sines, size_t first, size_t last, double *x)
{
    double carried = x[first];
    for (size_t i = first; i < last; i++) {
        double next = x[i + 1];
        x[i] = cosines[i] * carried + sines[i] * next;
        carried = cosines[i] * next - sines[i] * carried;
    }
    x[last] = carried;
}

void ms_cholesky_delete(ms_matrix r, size_t position, double *x, double *cosines, double *sines)
{
    for (size_t k = position; k + 1 < r.columns; k++) {
        double *column = ms_matrix_column(r, k);
        memcpy(column, ms_matrix_column(r, k + 1), (k + 2) * sizeof *column);
        rotate(cosines, sines, position, k, column);
        double length = sqrt(column[k] * column[k] + column[k + 1] * column[k + 1]);
        cosines[k] = column[k] / length;
        sines[k] = column[k + 1] / length;
        column[k] = length;
    }
    rotate(cosines, sines, position, r.columns - 1, x);
}

void ms_triangle_invert(ms_matrix r)
{
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)r.rows, r.values, (int)r.stride);
}

void ms_cholesky_invert(ms_matrix r)
{
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', (int)r.rows, r.values, (int)r.stride);
}

/* Factors a diagonal block, from which the earlier rows of R are already subtracted. */
static void factor_block(ms_matrix block, const double *thresholds, bool *dependent)
{
    for (size_t j = 0; j < block.columns; j++) {
        double *column = ms_matrix_column(block, j);
        for (size_t i = 0; i < j; i++) {
            const double *earlier = ms_matrix_column(block, i);
            column[i] = dependent[i] ? 0 : (column[i] - ms_dot(i, earlier, column)) / earlier[i];
        }
        const double square = column[j] - ms_dot(j, column, column);
        dependent[j] = !(square > thresholds[j]);
        column[j] = dependent[j] ? 1 : sqrt(square);
    }
}

/* This is the right-looking blocked algorithm (Golub & Van Loan 2013, section 4.2.9). */
ms_status ms_cholesky_semidefinite(ms_task *task, ms_matrix a, double tolerance, bool *dependent)
{
    enum { BLOCK = 64 }; /* wide enough for BLAS to run near its peak */
    MS_SCRATCH(scratch);
    double *thresholds;
    MS_ALLOC(task, &scratch, thresholds, a.rows);
    for (size_t j = 0; j < a.rows; j++)
        thresholds[j] = tolerance * ms_matrix_column(a, j)[j];
    for (size_t first = 0; first < a.rows; first += BLOCK) {
        const size_t count = ms_min_size(a.rows - first, BLOCK), end = first + count;
        const ms_matrix block = ms_matrix_part(a, first, count, first, count);
        factor_block(block, thresholds + first, dependent + first);
        if (end == a.rows)
            break;
        const ms_matrix right = ms_matrix_part(a, first, count, end, a.rows - end);
        ms_triangle_solve_many(block, MS_TRANSPOSED, right);
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; dependent[first + i] && j < right.columns; j++)
                ms_matrix_column(right, j)[i] = 0;
        cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)right.columns, (int)count, -1,
                    right.values, (int)a.stride, 1, ms_matrix_column(a, end) + end, (int)a.stride);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}
