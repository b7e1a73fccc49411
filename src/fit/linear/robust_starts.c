/* Chooses the rows for least-squares starts that outliers are unlikely to have reached. */
#include "fit/linear/solve.h"

#include "numeric/summary.h"

#include <math.h>

/* Other rows keep this weight, so that a rare level of a factor still has a coefficient. */
static const double TRIMMED_WEIGHT = 1e-10;

/* With X = QR, a row's leverage is |R^-T x|^2. */
static ms_status find_leverages(ms_task *task, const ms_design *design, const ms_qr *qr,
                                double *leverages)
{
    MS_SCRATCH(scratch);
    ms_matrix rows, whitened;
    MS_TRY(ms_matrix_new(task, &scratch, MS_DESIGN_BLOCK, design->column_count, &rows));
    MS_TRY(ms_matrix_new(task, &scratch, qr->rank, MS_DESIGN_BLOCK, &whitened));
    for (size_t first = 0; qr->rank > 0 && first < design->row_count; first += MS_DESIGN_BLOCK) {
        const ms_rows block = ms_rows_block(ms_rows_all(design->row_count), first, MS_DESIGN_BLOCK);
        rows.rows = whitened.columns = block.count;
        MS_TRY(ms_design_copy(task, design, block, 0, rows));
        for (size_t k = 0; k < qr->rank; k++)
            for (size_t i = 0; i < block.count; i++)
                ms_matrix_column(whitened, i)[k] = ms_matrix_column(rows, qr->kept[k])[i];
        ms_triangle_solve_many(qr->r, MS_TRANSPOSED, whitened);
        for (size_t i = 0; i < block.count; i++)
            leverages[first + i] =
                ms_dot(qr->rank, ms_matrix_column(whitened, i), ms_matrix_column(whitened, i));
    }
    return MODSEL_OK;
}

static ms_status find_median(ms_task *task, size_t count, const double *values, double *median)
{
    MS_SCRATCH(scratch);
    double *sorted = ms_arena_copy(&scratch, values, count, sizeof *values);
    MS_NEED(task, sorted);
    *median = ms_median_of(count, sorted).value;
    return MODSEL_OK;
}

ms_status ms_trimmed_weights(ms_task *task, const ms_linear_problem *problem, const ms_qr *qr,
                             ms_trimming by, double *weights)
{
    const ms_target *target = problem->target;
    const size_t count = target->rows.count;
    double median;
    if (by == MS_TRIM_LEVERAGE) {
        MS_TRY(find_leverages(task, problem->design, qr, weights));
    } else {
        MS_TRY(find_median(task, count, target->y, &median));
        for (size_t i = 0; i < count; i++)
            weights[i] = by == MS_TRIM_RESPONSE ? fabs(target->y[i] - median)
                         : by == MS_TRIM_HIGH   ? target->y[i]
                                                : -target->y[i];
    }
    MS_TRY(find_median(task, count, weights, &median));
    for (size_t i = 0; i < count; i++)
        weights[i] = weights[i] <= median ? 1 : TRIMMED_WEIGHT;
    return MODSEL_OK;
}
