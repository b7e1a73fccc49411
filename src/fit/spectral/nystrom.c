/* With R'R the kernel among the landmarks and k a row's kernel values at them, the features
 * R'^-1 k turn the kernel's norm into a sum of squares. Their principal components are the
 * spectrum. */
#include "fit/spectral/nystrom.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 256 };

/* A landmark within this squared distance of the others' span, in the kernel's norm, is dropped.
 * That bounds how far R amplifies rounding errors. */
static const double MIN_PIVOT = 1e-9;
/* The features have a length of at most 1, so smaller eigenvalues are mostly rounding error. */
static const double NEGLIGIBLE = 1e-13;

ms_status ms_rows_sample(ms_task *task, ms_rows rows, size_t count, ms_arena *arena,
                         ms_rows *sample)
{
    *sample = rows;
    if (count >= rows.count)
        return MODSEL_OK;
    uint32_t *index;
    MS_ALLOC(task, arena, index, count);
    /* Selection sampling (Knuth's algorithm S) keeps the rows in order. The stream has no seed, so
     * that a fit at given settings is a function of its rows. */
    ms_random random = ms_random_stream(0, "landmarks", 0);
    for (size_t i = 0, taken = 0; taken < count; i++)
        if (ms_random_below(&random, rows.count - i) < count - taken)
            index[taken++] = (uint32_t)ms_rows_at(rows, i);
    *sample = (ms_rows){index, 0, count};
    return MODSEL_OK;
}

/* Cholesky factorisation with diagonal pivoting, which overwrites the kernel among the candidates.
 * It lists the rows that it chose, and gives their factor R. */
static ms_status factor_with_pivoting(ms_task *task, ms_matrix among, ms_rows candidates,
                                      ms_arena *arena, ms_rows *chosen, ms_matrix *root)
{
    MS_SCRATCH(scratch);
    const size_t size = among.rows;
    ms_matrix lower;
    double *remainders, *row;
    uint32_t *pivots;
    MS_TRY(ms_matrix_new(task, &scratch, size, size, &lower));
    MS_ALLOC(task, &scratch, remainders, size);
    MS_ALLOC(task, &scratch, row, size);
    MS_ALLOC(task, arena, pivots, size);
    for (size_t i = 0; i < size; i++)
        remainders[i] = 1;
    size_t rank = 0;
    for (size_t pivot = 0; rank < size && remainders[pivot] > MIN_PIVOT; rank++) {
        double *column = ms_matrix_column(lower, rank), length = sqrt(remainders[pivot]);
        for (size_t k = 0; k < rank; k++)
            row[k] = ms_matrix_column(lower, k)[pivot];
        memcpy(column, ms_matrix_column(among, pivot), size * sizeof *column);
        ms_matrix_apply(-1, ms_matrix_part(lower, 0, size, 0, rank), MS_PLAIN, row, 1, column);
        for (size_t i = 0; i < size; i++) {
            column[i] /= length;
            remainders[i] -= column[i] * column[i];
        }
        column[pivot] = length;
        remainders[pivot] = 0;
        pivots[rank] = (uint32_t)pivot;
        for (size_t i = 0; i < size; i++)
            pivot = remainders[i] > remainders[pivot] ? i : pivot;
        MS_TRY(ms_task_poll(task));
    }
    *root = ms_matrix_part(among, 0, rank, 0, rank);
    for (size_t j = 0; j < rank; j++) {
        for (size_t i = 0; i <= j; i++)
            ms_matrix_column(*root, j)[i] = ms_matrix_column(lower, i)[pivots[j]];
        pivots[j] = (uint32_t)ms_rows_at(candidates, pivots[j]);
    }
    *chosen = (ms_rows){pivots, 0, rank};
    return MODSEL_OK;
}

/* Sets the kernel's points. `root` is allocated in `scratch`. */
static ms_status choose_landmarks(ms_task *task, const ms_problem *problem, size_t rank,
                                  ms_arena *arena, ms_arena *scratch, ms_rbf *kernel,
                                  ms_matrix *root)
{
    const ms_regression *regression = problem->regression;
    ms_rows candidates, chosen;
    ms_matrix among;
    MS_TRY(ms_rows_sample(task, problem->rows, rank, scratch, &candidates));
    MS_TRY(ms_rbf_points(task, problem, kernel, regression, candidates, scratch, &kernel->points));
    MS_TRY(ms_matrix_new(task, scratch, candidates.count, candidates.count, &among));
    MS_TRY(ms_rbf_fill(task, problem, kernel, regression, candidates, among));
    MS_TRY(factor_with_pivoting(task, among, candidates, scratch, &chosen, root));
    return ms_rbf_points(task, problem, kernel, regression, chosen, arena, &kernel->points);
}

/* Sums the weighted products of the features, the centred response and a column of ones. */
static ms_status sum_products(ms_task *task, const ms_problem *problem, const ms_rbf *kernel,
                              ms_matrix root, ms_matrix products)
{
    MS_SCRATCH(scratch);
    const ms_target *target = &problem->regression->target;
    const size_t rank = root.rows;
    ms_matrix block;
    MS_TRY(ms_matrix_new(task, &scratch, BLOCK_ROWS, rank + 2, &block));
    for (size_t first = 0; first < problem->rows.count; first += BLOCK_ROWS) {
        ms_rows rows = ms_rows_block(problem->rows, first, BLOCK_ROWS);
        block.rows = rows.count;
        ms_matrix features = ms_matrix_part(block, 0, rows.count, 0, rank);
        MS_TRY(ms_rbf_fill(task, problem, kernel, problem->regression, rows, features));
        ms_triangle_solve_rows(root, features);
        double *response = ms_matrix_column(block, rank);
        double *roots = ms_matrix_column(block, rank + 1);
        for (size_t i = 0; i < rows.count; i++) {
            roots[i] = sqrt(ms_weight(target->weights, ms_rows_at(rows, i)) / problem->weight);
            response[i] = target->y[ms_rows_at(rows, i)] - problem->y_centre;
        }
        for (size_t k = 0; k <= rank; k++) {
            double *column = ms_matrix_column(block, k);
            for (size_t i = 0; i < rows.count; i++)
                column[i] *= roots[i];
        }
        ms_matrix_gram(block, MS_TRANSPOSED, 1, products);
    }
    return MODSEL_OK;
}

ms_status ms_spectrum_of_landmarks(ms_task *task, const ms_problem *problem, ms_rbf_form form,
                                   size_t rank, ms_arena *arena, ms_spectrum *spectrum)
{
    MS_SCRATCH(scratch);
    const bool intercept = problem->regression->intercept;
    ms_rbf *kernel;
    ms_matrix root, products;
    double *values;
    MS_TRY(ms_rbf_new(task, problem, form, arena, &kernel));
    MS_TRY(choose_landmarks(task, problem, rank, arena, &scratch, kernel, &root));
    rank = root.rows;
    MS_TRY(ms_matrix_new(task, &scratch, rank + 2, rank + 2, &products));
    MS_ALLOC(task, &scratch, values, rank);
    MS_TRY(sum_products(task, problem, kernel, root, products));
    const double *with_response = ms_matrix_column(products, rank);
    const double *means = ms_matrix_column(products, rank + 1);
    for (size_t k = 0; intercept && k <= rank; k++)
        ms_axpy(k + 1, -means[k], means, ms_matrix_column(products, k));
    ms_matrix vectors = ms_matrix_part(products, 0, rank, 0, rank);
    MS_TRY(ms_matrix_eigen(task, vectors, values));

    MS_TRY(ms_spectrum_start(task, problem, rank, rank, arena, spectrum));
    spectrum->kernel = kernel;
    double unexplained = with_response[rank];
    for (size_t k = rank; k-- > 0 && values[k] > NEGLIGIBLE; spectrum->count++) {
        double *loadings = ms_matrix_column(spectrum->loadings, spectrum->count);
        ms_axpy(rank, 1 / sqrt(values[k]), ms_matrix_column(vectors, k), loadings);
        double projection = ms_dot(rank, with_response, loadings);
        spectrum->constants[spectrum->count] = intercept ? -ms_dot(rank, means, loadings) : 0;
        spectrum->squares[spectrum->count] = values[k];
        spectrum->largest = fmax(spectrum->largest, values[k]);
        spectrum->projections[spectrum->count] = projection;
        unexplained -= projection * projection;
    }
    spectrum->unexplained = fmax(unexplained, 0);
    spectrum->loadings.columns = spectrum->count;
    for (size_t first = 0; first < spectrum->count; first += BLOCK_ROWS) {
        size_t count = ms_min_size(spectrum->count - first, BLOCK_ROWS);
        ms_triangle_solve_many(root, MS_PLAIN,
                               ms_matrix_part(spectrum->loadings, 0, rank, first, count));
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}
