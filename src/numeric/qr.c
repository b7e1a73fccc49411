#include "numeric/qr.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

/* Below this fraction of its norm, a column's residual may be the other columns' rounding error. */
static const double CANCELLATION_FRACTION = 1e-3;

enum { MIN_BLOCKED_COLUMNS = 48 }; /* With fewer, LAPACK's blocked algorithm is no faster. */
enum { POLL_COLUMNS = 32 };        /* An interrupt is checked for after this many columns. */

static double norm_of(size_t count, const double *x)
{
    return sqrt(ms_dot(count, x, x));
}

/* Applies to (*head, tail) the Householder reflection with the vector (lead, normal), which maps
 * the column that it was made from onto `diagonal` times the first axis. */
static void reflect(double lead, const double *normal, double diagonal, size_t count, double *head,
                    double *tail)
{
    double step = (lead * *head + ms_dot(count, normal, tail)) / diagonal / lead;
    *head += step * lead;
    ms_axpy(count, step, normal, tail);
}

void ms_qr_absorb(ms_matrix r, ms_matrix block, double *work)
{
    if (r.columns >= MIN_BLOCKED_COLUMNS) {
        LAPACKE_dtpqrt_work(LAPACK_COL_MAJOR, (int)block.rows, (int)r.columns, 0, MS_QR_PANEL,
                            r.values, (int)r.stride, block.values, (int)block.stride, work,
                            MS_QR_PANEL, work + MS_QR_PANEL * r.columns);
        return;
    }
    for (size_t j = 0; j < r.columns; j++) {
        const double *normal = ms_matrix_column(block, j);
        double *head = ms_matrix_column(r, j) + j;
        double squares = ms_dot(block.rows, normal, normal);
        if (squares == 0)
            continue;
        double diagonal = -copysign(sqrt(*head * *head + squares), *head);
        for (size_t later = j + 1; later < r.columns; later++)
            reflect(*head - diagonal, normal, diagonal, block.rows, ms_matrix_column(r, later) + j,
                    ms_matrix_column(block, later));
        *head = diagonal;
    }
}

ms_status ms_qr_new(ms_task *task, size_t rows, size_t columns, ms_arena *arena, ms_qr *qr)
{
    size_t max_rank = rows < columns ? rows : columns;
    *qr = (ms_qr){0};
    MS_TRY(ms_matrix_new(task, arena, rows, columns + 1, &qr->a));
    MS_TRY(ms_matrix_new(task, arena, max_rank, max_rank, &qr->r));
    MS_ALLOC(task, arena, qr->kept, max_rank);
    MS_ALLOC(task, arena, qr->ends, max_rank);
    MS_ALLOC(task, arena, qr->leads, max_rank);
    MS_ALLOC(task, arena, qr->work, max_rank);
    return MODSEL_OK;
}

static void apply_reflections(const ms_qr *qr, double *column)
{
    for (size_t k = 0; k < qr->rank; k++) {
        const double *reflector = ms_matrix_column(qr->a, qr->kept[k]);
        if (qr->ends[k] > k + 1)
            reflect(qr->leads[k], reflector + k + 1, reflector[k], qr->ends[k] - k - 1, column + k,
                    column + k + 1);
    }
}

/* Back-substitutes in the first `count` kept columns, into `qr->work`. */
static void solve_leading(const ms_qr *qr, size_t count, const double *coordinates)
{
    if (count == 0)
        return;
    memcpy(qr->work, coordinates, count * sizeof *qr->work);
    ms_triangle_solve(ms_matrix_part(qr->r, 0, count, 0, count), MS_PLAIN, qr->work);
}

/* Whether column `j` depends linearly on the kept ones, to within the rounding error of its own
 * entries and of the combination that would reproduce it. */
static bool is_negligible(const ms_qr *qr, size_t j, double residual_norm, const double *inflations)
{
    const double *column = ms_matrix_column(qr->a, j);
    double length = sqrt(ms_dot(qr->rank, column, column) + residual_norm * residual_norm);
    if (!(residual_norm > MS_RANK_TOLERANCE * length))
        return true;
    if (!inflations)
        return false;
    double magnitude = length * inflations[j];
    if (residual_norm < CANCELLATION_FRACTION * length) {
        solve_leading(qr, qr->rank, column);
        for (size_t k = 0; k < qr->rank; k++)
            magnitude += fabs(qr->work[k]) * inflations[qr->kept[k]] *
                         norm_of(k + 1, ms_matrix_column(qr->r, k));
    }
    return residual_norm <= MS_ROUNDING_TOLERANCE * magnitude;
}

ms_status ms_qr_factor(ms_task *task, ms_qr *qr, const double *inflations, const bool *allowed)
{
    const size_t rows = qr->a.rows, columns = qr->a.columns - 1;
    qr->rank = 0;
    for (size_t j = 0; j < columns && qr->rank < rows; j++) {
        if (allowed && !allowed[j])
            continue;
        double *column = ms_matrix_column(qr->a, j);
        apply_reflections(qr, column);
        size_t k = qr->rank, end = rows;
        while (end > k + 1 && column[end - 1] == 0)
            end--;
        double residual_norm = norm_of(end - k, column + k);
        if ((j + 1) % POLL_COLUMNS == 0)
            MS_TRY(ms_task_poll(task));
        if (is_negligible(qr, j, residual_norm, inflations))
            continue;
        if (end > k + 1) {
            double diagonal = -copysign(residual_norm, column[k]);
            qr->leads[k] = column[k] - diagonal;
            column[k] = diagonal;
        }
        memcpy(ms_matrix_column(qr->r, k), column, (k + 1) * sizeof *column);
        qr->ends[k] = end;
        qr->kept[qr->rank++] = j;
    }
    qr->r.rows = qr->r.columns = qr->rank;
    qr->projected = ms_matrix_column(qr->a, columns);
    apply_reflections(qr, qr->projected);
    qr->residual = ms_dot(rows - qr->rank, qr->projected + qr->rank, qr->projected + qr->rank);
    return MODSEL_OK;
}

static void combine(const ms_qr *qr, size_t count, const double *coordinates, size_t columns,
                    double *coefficients)
{
    solve_leading(qr, count, coordinates);
    memset(coefficients, 0, columns * sizeof *coefficients);
    for (size_t k = 0; k < count; k++)
        coefficients[qr->kept[k]] = qr->work[k];
}

void ms_qr_solve(const ms_qr *qr, double *coefficients)
{
    combine(qr, qr->rank, qr->projected, qr->a.columns - 1, coefficients);
}

void ms_qr_express(const ms_qr *qr, size_t column, double *coefficients)
{
    size_t earlier = 0;
    while (earlier < qr->rank && qr->kept[earlier] < column)
        earlier++;
    combine(qr, earlier, ms_matrix_column(qr->a, column), column, coefficients);
}
