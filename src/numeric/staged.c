#include "numeric/staged.h"

#include <cblas.h>
#include <lapacke.h>

/* The columns reduced at once, and the vectors that are transformed back at once. */
enum { PANEL = 32, VECTORS = 128, WORK_SIZE = 1 << 15 };
enum { PRODUCT_COLUMNS = 384 }; /* about as many as BLAS packs at once */

/* LAPACKE lacks the routines that reduce one panel. */
void LAPACK_GLOBAL(dlatrd, DLATRD)(const char *uplo, const int *n, const int *nb, double *a,
                                   const int *lda, double *e, double *tau, double *w,
                                   const int *ldw, size_t uplo_length);
void LAPACK_GLOBAL(dlabrd, DLABRD)(const int *m, const int *n, const int *nb, double *a,
                                   const int *lda, double *d, double *e, double *tauq, double *taup,
                                   double *x, const int *ldx, double *y, const int *ldy);

static void copy_matrix(ms_matrix from, ms_form form, ms_matrix to)
{
    for (size_t j = 0; j < to.columns; j++)
        for (size_t i = 0; i < to.rows; i++)
            ms_matrix_column(to, j)[i] =
                form == MS_PLAIN ? ms_matrix_column(from, j)[i] : ms_matrix_column(from, i)[j];
}

/* Follows dsytrd, for the upper triangle. */
static ms_status tridiagonalise(ms_task *task, ms_matrix a, double *diagonal, double *beside,
                                double *tau)
{
    MS_SCRATCH(scratch);
    ms_matrix w;
    MS_TRY(ms_matrix_new(task, &scratch, a.rows, PANEL, &w));
    const int lda = (int)a.stride, ldw = (int)w.stride, panel = PANEL;
    int order = (int)a.rows;
    for (; order > 2 * PANEL; order -= PANEL) {
        const size_t rest = (size_t)order - PANEL;
        LAPACK_GLOBAL(dlatrd, DLATRD)
        ("U", &order, &panel, a.values, &lda, beside, tau, w.values, &ldw, 1);
        cblas_dsyr2k(CblasColMajor, CblasUpper, CblasNoTrans, (int)rest, PANEL, -1,
                     ms_matrix_column(a, rest), lda, w.values, ldw, 1, a.values, lda);
        for (size_t j = rest; j < rest + PANEL; j++) {
            ms_matrix_column(a, j)[j - 1] = beside[j - 1];
            diagonal[j] = ms_matrix_column(a, j)[j];
        }
        MS_TRY(ms_task_poll(task));
    }
    LAPACKE_dsytrd_work(LAPACK_COL_MAJOR, 'U', order, a.values, lda, diagonal, beside, tau,
                        w.values, ldw * PANEL);
    return MODSEL_OK;
}

ms_status ms_staged_eigen(ms_task *task, ms_matrix a, double *values, bool *done)
{
    MS_SCRATCH(scratch);
    const size_t n = a.rows, work_size = WORK_SIZE + 4 * n + n * n, integer_size = 3 + 5 * n;
    double *beside, *tau, *work;
    int *integers;
    ms_matrix vectors;
    MS_ALLOC(task, &scratch, beside, n);
    MS_ALLOC(task, &scratch, tau, n);
    MS_ALLOC(task, &scratch, work, work_size);
    MS_ALLOC(task, &scratch, integers, integer_size);
    MS_TRY(ms_matrix_new(task, &scratch, n, n, &vectors));
    MS_TRY(tridiagonalise(task, a, values, beside, tau));
    *done = LAPACKE_dstedc_work(LAPACK_COL_MAJOR, 'I', (int)n, values, beside, vectors.values,
                                (int)n, work, (int)work_size, integers, (int)integer_size) == 0;
    for (size_t first = 0; *done && first < n; first += VECTORS) {
        MS_TRY(ms_task_poll(task));
        LAPACKE_dormtr_work(LAPACK_COL_MAJOR, 'L', 'U', 'N', (int)n,
                            (int)ms_min_size(n - first, VECTORS), a.values, (int)a.stride, tau,
                            ms_matrix_column(vectors, first), (int)n, work, WORK_SIZE);
    }
    copy_matrix(vectors, MS_PLAIN, a);
    return MODSEL_OK;
}

/* A = Q B P', with B upper bidiagonal. The reflectors of Q and P overwrite A. */
typedef struct bidiagonal {
    double *diagonal, *beside, *tau_q, *tau_p;
} bidiagonal;

/* Follows dgebrd, for a matrix with at least as many rows as columns. */
static ms_status bidiagonalise(ms_task *task, ms_matrix a, bidiagonal b)
{
    MS_SCRATCH(scratch);
    ms_matrix x, y;
    MS_TRY(ms_matrix_new(task, &scratch, a.rows, PANEL, &x));
    MS_TRY(ms_matrix_new(task, &scratch, a.columns, PANEL, &y));
    const int lda = (int)a.stride, ldx = (int)x.stride, ldy = (int)y.stride, panel = PANEL;
    size_t k = 0;
    for (; a.columns - k > (size_t)2 * PANEL; k += PANEL) {
        const int m = (int)(a.rows - k), n = (int)(a.columns - k);
        LAPACK_GLOBAL(dlabrd, DLABRD)
        (&m, &n, &panel, ms_matrix_column(a, k) + k, &lda, b.diagonal + k, b.beside + k,
         b.tau_q + k, b.tau_p + k, x.values, &ldx, y.values, &ldy);
        const size_t next = k + PANEL, rows = a.rows - next, columns = a.columns - next;
        const ms_matrix rest = ms_matrix_part(a, next, rows, next, columns);
        ms_matrix_multiply(-1, ms_matrix_part(a, next, rows, k, PANEL), MS_PLAIN,
                           ms_matrix_part(y, PANEL, columns, 0, PANEL), MS_TRANSPOSED, 1, rest);
        ms_matrix_multiply(-1, ms_matrix_part(x, PANEL, rows, 0, PANEL), MS_PLAIN,
                           ms_matrix_part(a, k, PANEL, next, columns), MS_PLAIN, 1, rest);
        for (size_t j = k; j < next; j++) {
            ms_matrix_column(a, j)[j] = b.diagonal[j];
            ms_matrix_column(a, j + 1)[j] = b.beside[j];
        }
        MS_TRY(ms_task_poll(task));
    }
    LAPACKE_dgebrd_work(LAPACK_COL_MAJOR, (int)(a.rows - k), (int)(a.columns - k),
                        ms_matrix_column(a, k) + k, lda, b.diagonal + k, b.beside + k, b.tau_q + k,
                        b.tau_p + k, x.values, ldx * PANEL);
    return MODSEL_OK;
}

static ms_status tall_svd(ms_task *task, ms_matrix a, ms_matrix u, double *values, ms_matrix vt,
                          bool *done)
{
    MS_SCRATCH(scratch);
    const size_t n = a.columns;
    const int rows = (int)a.rows, order = (int)n, lda = (int)a.stride;
    bidiagonal b = {.diagonal = values};
    double *work;
    int *integers;
    MS_ALLOC(task, &scratch, b.beside, n);
    MS_ALLOC(task, &scratch, b.tau_q, n);
    MS_ALLOC(task, &scratch, b.tau_p, n);
    MS_ALLOC(task, &scratch, work, WORK_SIZE + 4 * n + 3 * n * n);
    MS_ALLOC(task, &scratch, integers, 8 * n);
    MS_TRY(bidiagonalise(task, a, b));
    ms_matrix_clear(u);
    *done = LAPACKE_dbdsdc_work(LAPACK_COL_MAJOR, 'U', 'I', order, values, b.beside, u.values,
                                (int)u.stride, vt.values, (int)vt.stride, NULL, NULL, work,
                                integers) == 0;
    for (size_t first = 0; *done && first < n; first += VECTORS) {
        const int count = (int)ms_min_size(n - first, VECTORS);
        MS_TRY(ms_task_poll(task));
        LAPACKE_dormbr_work(LAPACK_COL_MAJOR, 'Q', 'L', 'N', rows, count, order, a.values, lda,
                            b.tau_q, ms_matrix_column(u, first), (int)u.stride, work, WORK_SIZE);
        LAPACKE_dormbr_work(LAPACK_COL_MAJOR, 'P', 'R', 'T', count, order, order, a.values, lda,
                            b.tau_p, vt.values + first, (int)vt.stride, work, WORK_SIZE);
    }
    return MODSEL_OK;
}

ms_status ms_staged_svd(ms_task *task, ms_matrix a, ms_matrix u, double *values, ms_matrix vt,
                        bool *done)
{
    if (a.rows >= a.columns)
        return tall_svd(task, a, u, values, vt, done);
    MS_SCRATCH(scratch);
    ms_matrix tall, v, ut;
    MS_TRY(ms_matrix_new(task, &scratch, a.columns, a.rows, &tall));
    MS_TRY(ms_matrix_new(task, &scratch, a.columns, a.rows, &v));
    MS_TRY(ms_matrix_new(task, &scratch, a.rows, a.rows, &ut));
    copy_matrix(a, MS_TRANSPOSED, tall);
    MS_TRY(tall_svd(task, tall, v, values, ut, done));
    copy_matrix(ut, MS_TRANSPOSED, ms_matrix_part(u, 0, a.rows, 0, a.rows));
    copy_matrix(v, MS_TRANSPOSED, ms_matrix_part(vt, 0, a.rows, 0, a.columns));
    return MODSEL_OK;
}

ms_status ms_staged_cholesky(ms_task *task, ms_matrix a, bool *done)
{
    *done = true;
    for (size_t first = 0; *done && first < a.rows; first += VECTORS) {
        const size_t count = ms_min_size(a.rows - first, VECTORS);
        const ms_matrix above = ms_matrix_part(a, 0, first, first, count);
        const ms_matrix corner = ms_matrix_part(a, first, count, first, count);
        ms_triangle_solve_many(ms_matrix_part(a, 0, first, 0, first), MS_TRANSPOSED, above);
        cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)count, (int)first, -1, above.values,
                    (int)a.stride, 1, corner.values, (int)a.stride);
        *done = ms_matrix_cholesky(corner);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

ms_status ms_staged_row_products(ms_task *task, ms_matrix a, ms_matrix c)
{
    ms_matrix_clear(c);
    for (size_t first = 0; first < a.columns; first += PRODUCT_COLUMNS) {
        const size_t count = ms_min_size(a.columns - first, PRODUCT_COLUMNS);
        ms_matrix_gram(ms_matrix_part(a, 0, a.rows, first, count), MS_PLAIN, 1, c);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}
