#include "design/leverage.h"

#include "design/storage.h"
#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

/* A quadratic form keeps about twelve digits at this fraction of the size of its terms. */
static const double MIN_RELATIVE_FORM = 1e-4;

typedef struct row_entries {
    size_t count;
    size_t *columns;
    double *values;
} row_entries;

static void load_row(const ms_design_rows *by, size_t row, row_entries *x)
{
    x->count = 0;
    for (size_t d = 0; d < by->dense.column_count; d++) {
        x->columns[x->count] = by->dense_columns[d];
        x->values[x->count++] = by->dense.columns[d][row];
    }
    for (size_t k = by->starts[row]; k < by->starts[row + 1]; k++) {
        x->columns[x->count] = by->columns[k];
        x->values[x->count++] = by->values[k];
    }
}

/* Returns x'Cx, or NaN if that cancels. `roots` has the square roots of C's diagonal. */
static double quadratic_form(const row_entries *x, ms_matrix covariance, const double *roots)
{
    double form = 0, size = 0;
    for (size_t a = 0; a < x->count; a++) {
        const double *column = ms_matrix_column(covariance, x->columns[a]);
        double sum = x->values[a] * column[x->columns[a]] / 2;
        for (size_t b = 0; b < a; b++)
            sum += x->values[b] * column[x->columns[b]];
        form += 2 * x->values[a] * sum;
        size += fabs(x->values[a]) * roots[x->columns[a]];
    }
    return form >= MIN_RELATIVE_FORM * size * size ? form : NAN;
}

/* Returns the squared length of R^-T x, which is slower but loses half as many digits. */
static double whitened_square(const row_entries *x, ms_matrix transposed_inverse, double *work)
{
    const size_t count = transposed_inverse.rows;
    memset(work, 0, count * sizeof *work);
    for (size_t a = 0; a < x->count; a++) {
        const size_t j = x->columns[a];
        ms_axpy(count - j, x->values[a], ms_matrix_column(transposed_inverse, j) + j, work + j);
    }
    return ms_dot(count, work, work);
}

static ms_status copy_triangle(ms_task *task, ms_matrix r, ms_arena *arena, ms_matrix *copy)
{
    MS_TRY(ms_matrix_new(task, arena, r.rows, r.rows, copy));
    for (size_t j = 0; j < r.rows; j++)
        memcpy(ms_matrix_column(*copy, j), ms_matrix_column(r, j), (j + 1) * sizeof(double));
    return MODSEL_OK;
}

ms_status ms_design_sparse_leverages(ms_task *task, const ms_design *design, ms_matrix r,
                                     double *weights)
{
    MS_SCRATCH(scratch);
    const size_t count = design->column_count;
    ms_design_rows by_rows;
    ms_matrix covariance, inverse = {0};
    row_entries x;
    double *roots, *work;
    MS_ALLOC(task, &scratch, x.columns, count);
    MS_ALLOC(task, &scratch, x.values, count);
    MS_ALLOC(task, &scratch, roots, count);
    MS_ALLOC(task, &scratch, work, count);
    MS_TRY(ms_design_by_rows(task, design, &scratch, &by_rows));
    MS_TRY(copy_triangle(task, r, &scratch, &covariance));
    ms_cholesky_invert(covariance);
    ms_matrix_mirror(covariance);
    for (size_t j = 0; j < count; j++)
        roots[j] = sqrt(ms_matrix_column(covariance, j)[j]);
    for (size_t i = 0; i < design->row_count; i++) {
        load_row(&by_rows, i, &x);
        double form = quadratic_form(&x, covariance, roots);
        if (isnan(form) && !inverse.values) {
            MS_TRY(copy_triangle(task, r, &scratch, &inverse));
            ms_triangle_invert(inverse);
            ms_matrix_mirror(inverse);
        }
        weights[i] *= isnan(form) ? whitened_square(&x, inverse, work) : form;
        if ((i + 1) % MS_DESIGN_BLOCK == 0)
            MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}
