/* Solves the path of a least-squares problem whose uncentred Gram matrix is sparse, as that of a
 * few factors is. After one pass over the rows, a step costs only that matrix's non-zeros. */
#include "fit/penalised/sparse_quadratic.h"

#include <string.h>

/* The matrix may have this many entries for each value in the columns. A product with it then costs
 * no more than one through the rows, which reads every value twice. */
static const double ENTRIES_PER_VALUE = 2;
/* The entries of a whole column are consecutive, so this many cost as much as one of the others. */
static const double DENSE_ADVANTAGE = 4;

bool ms_sparse_gram_is_small(const ms_sparse_columns *columns)
{
    const double dense = (double)columns->dense_count;
    double values = 0, entries = 2 * dense * (double)columns->count / DENSE_ADVANTAGE;
    for (size_t i = 0; i < columns->problem->rows.count; i++) {
        values += dense + columns->row_counts[i];
        entries += (double)columns->row_counts[i] * (columns->row_counts[i] - 1.0);
    }
    return entries <= ENTRIES_PER_VALUE * values;
}

/* The products of the sparse columns with each other, by Gustavson's (1978) method. */
static ms_status fill_sparse_part(ms_task *task, const ms_sparse_columns *columns, ms_arena *arena,
                                  ms_sparse_quadratic *quadratic)
{
    MS_SCRATCH(scratch);
    ms_sparse_vector *rows;
    uint32_t *touched, *marks;
    double *sums;
    MS_TRY(ms_sparse_transpose(task, columns->items, columns->dense_count, columns->count,
                               columns->problem->rows.count, &scratch, &rows));
    MS_ALLOC(task, &scratch, touched, columns->count);
    MS_ALLOC(task, &scratch, marks, columns->count);
    MS_ALLOC(task, &scratch, sums, columns->count);
    for (uint32_t j = (uint32_t)columns->dense_count; j < columns->count; j++) {
        const ms_sparse_vector x = columns->items[j];
        size_t count = 0;
        marks[j] = j + 1;
        for (size_t k = 0; k < x.count; k++) {
            const ms_sparse_vector row = rows[x.index[k]];
            ms_sparse_axpy(columns->weights[x.index[k]] * x.values[k], row, sums);
            for (size_t e = 0; e < row.count; e++) {
                if (marks[row.index[e]] != j + 1)
                    touched[count++] = row.index[e];
                marks[row.index[e]] = j + 1;
            }
        }
        quadratic->diagonal[j] = sums[j] - columns->means[j] * columns->means[j];
        sums[j] = 0;
        double *values;
        MS_ALLOC(task, arena, values, count);
        for (size_t k = 0; k < count; k++) {
            values[k] = sums[touched[k]];
            sums[touched[k]] = 0;
        }
        quadratic->columns[j] = (ms_sparse_vector){count, NULL, values};
        MS_NEED(task, quadratic->columns[j].index =
                          ms_arena_copy(arena, touched, count, sizeof *touched));
        quadratic->has_off_diagonal |= count > 0;
    }
    return MODSEL_OK;
}

/* The products of every column with the dense ones, and with the response. */
static ms_status fill_dense_part(ms_task *task, const ms_sparse_columns *columns, ms_arena *arena,
                                 ms_sparse_quadratic *quadratic, double *null_scores)
{
    MS_SCRATCH(scratch);
    const ms_problem *problem = columns->problem;
    double *weighted;
    MS_ALLOC(task, &scratch, weighted, problem->rows.count);
    for (size_t j = 0; j < columns->dense_count; j++) {
        double *products;
        MS_ALLOC(task, arena, products, columns->count);
        for (size_t i = 0; i < problem->rows.count; i++)
            weighted[i] = columns->weights[i] * columns->items[j].values[i];
        for (size_t k = 0; k < columns->count; k++)
            products[k] = k < j ? quadratic->columns[k].values[j]
                                : ms_sparse_dot(columns->items[k], weighted);
        quadratic->columns[j] = (ms_sparse_vector){columns->count, NULL, products};
        quadratic->diagonal[j] = products[j];
        MS_TRY(ms_task_poll(task));
    }
    const double *y = problem->regression->target.y;
    for (size_t i = 0; i < problem->rows.count; i++)
        weighted[i] = columns->weights[i] * (y[ms_rows_at(problem->rows, i)] - problem->y_centre);
    for (size_t k = 0; k < columns->count; k++)
        null_scores[k] = ms_sparse_dot(columns->items[k], weighted);
    return MODSEL_OK;
}

/* Recomputes the scores, so that the duality gap does not inherit the solver's rounding errors. */
static void evaluate(ms_sparse_quadratic *quadratic, const double *null_scores, ms_iterate *at)
{
    const size_t count = quadratic->size;
    ms_sparse_quadratic_multiply(quadratic, quadratic->values, NULL, quadratic->scores);
    for (size_t j = 0; j < count; j++)
        quadratic->scores[j] = null_scores[j] - quadratic->scores[j];
    ms_iterate_set_least_squares_loss(at, null_scores);
}

ms_status ms_sparse_gram_path_solve(ms_task *task, ms_path_cursor cursor,
                                    const ms_sparse_columns *columns, ms_arena *arena,
                                    ms_path_fit *solutions, ms_path_start *start)
{
    MS_SCRATCH(scratch);
    const ms_problem *problem = columns->problem;
    ms_sparse_quadratic quadratic;
    double *null_scores;
    MS_TRY(ms_sparse_quadratic_new(task, columns->count, 0, &scratch, &quadratic));
    MS_ALLOC(task, &scratch, null_scores, columns->count);
    quadratic.size = columns->count;
    quadratic.dense_count = columns->dense_count;
    quadratic.factors = columns->factors;
    quadratic.means = columns->means;
    MS_TRY(fill_dense_part(task, columns, &scratch, &quadratic, null_scores));
    MS_TRY(fill_sparse_part(task, columns, &scratch, &quadratic));
    ms_iterate at = {.count = quadratic.size,
                     .values = quadratic.values,
                     .factors = quadratic.factors,
                     .scores = quadratic.scores,
                     .curvature = 1,
                     .null_curvature = 1,
                     .null_loss = problem->y_square / 2};
    evaluate(&quadratic, null_scores, &at);
    double gap = 1; /* a bound, at a new lambda */
    while (cursor.index < cursor.grid.count) {
        MS_TRY(ms_sparse_quadratic_solve(task, &quadratic, &cursor.penalty,
                                         ms_path_cursor_reduction(&cursor, gap),
                                         ms_iterate_rounding_bound(&at)));
        cursor.iterations++;
        evaluate(&quadratic, null_scores, &at);
        gap = ms_penalty_gap(&cursor.penalty, &at) / at.null_loss;
        if (!ms_path_cursor_should_advance(&cursor, gap))
            continue;
        MS_TRY(ms_sparse_columns_advance(task, columns, &cursor, at, problem->y_centre, gap, arena,
                                         solutions, start));
        gap = ms_penalty_gap(&cursor.penalty, &at) / at.null_loss;
    }
    return MODSEL_OK;
}
