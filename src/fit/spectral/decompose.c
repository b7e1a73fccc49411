/* Computes the spectrum of a design's columns. An eigendecomposition of a Gram matrix is faster
 * than a singular value decomposition but squares the condition number, so it is accepted only if
 * its eigenvalues show that it was accurate. */
#include "fit/spectral/spectrum.h"

#include "numeric/qr.h"
#include "numeric/staged.h"
#include "numeric/svd.h"

#include <math.h>

/* Relative to the largest, an eigenvalue has about nine correct digits above ACCURATE, and none
 * below NEGLIGIBLE. */
static const double ACCURATE = 1e-7;
static const double NEGLIGIBLE = 1e-15;
/* A squared Cholesky pivot must exceed ACCURATE by this margin, as later steps lose more digits. */
static const double PIVOT_MARGIN = 100;

enum { BLOCK_ROWS = 512 };

typedef struct decomposition {
    const ms_problem *problem;
    double min_lambda;
    ms_spectrum *spectrum;
    ms_arena *scratch;
    /* The non-constant columns, with the unpenalised (free) ones first. */
    uint32_t *order;
    size_t free_count;
    size_t penalised;
    double max_mean_square; /* the largest mean square of a penalised column */
    /* The free components' products with the penalised columns, and with the response. */
    ms_matrix overlaps;
} decomposition;

static double penalty_scale(const decomposition *job, size_t position)
{
    return position < job->free_count || position == job->problem->kept
               ? 1
               : job->problem->factors[job->order[position]];
}

/* `combinations` maps the unpenalised columns to orthonormal components. */
static void add_free_components(const decomposition *job, ms_matrix combinations)
{
    ms_spectrum *spectrum = job->spectrum;
    for (size_t k = 0; k < combinations.columns; k++) {
        double *loadings = ms_matrix_column(spectrum->loadings, spectrum->count);
        for (size_t position = 0; position < job->free_count; position++)
            loadings[job->order[position]] = ms_matrix_column(combinations, k)[position];
        spectrum->projections[spectrum->count++] =
            ms_matrix_column(job->overlaps, job->penalised)[k];
        spectrum->unpenalised_log_determinant += log(job->problem->weight);
    }
    spectrum->unpenalised_count = spectrum->count;
    for (size_t position = 0; position < job->free_count; position++)
        spectrum->unpenalised_log_determinant +=
            2 * log(job->problem->scales[job->order[position]]);
}

/* Adds the component of a right singular vector, whose elements lie `step` apart. */
static void add_component(const decomposition *job, const double *direction, size_t step,
                          double eigenvalue, double projection)
{
    ms_spectrum *spectrum = job->spectrum;
    double *loadings = ms_matrix_column(spectrum->loadings, spectrum->count);
    double inverse = 1 / sqrt(eigenvalue);
    size_t first_free = job->problem->regression->intercept;
    for (size_t k = first_free; k < spectrum->unpenalised_count; k++) {
        double overlap = 0;
        for (size_t i = 0; i < job->penalised; i++)
            overlap += ms_matrix_column(job->overlaps, i)[k - first_free] * direction[i * step];
        ms_axpy(spectrum->loadings.rows, -overlap * inverse,
                ms_matrix_column(spectrum->loadings, k), loadings);
    }
    for (size_t i = 0; i < job->penalised; i++) {
        size_t j = job->order[job->free_count + i];
        loadings[j] = direction[i * step] * inverse / job->problem->factors[j];
    }
    spectrum->squares[spectrum->count] = eigenvalue;
    spectrum->projections[spectrum->count++] = projection;
    spectrum->largest = fmax(spectrum->largest, eigenvalue);
}

/* The eigenvalues are ascending, and those before `first` are known to be 0. */
static bool is_accurate(const decomposition *job, const double *values, size_t first, size_t count)
{
    return first >= count || values[first] + job->min_lambda >
                                 ACCURATE * fmax(values[count - 1], job->max_mean_square);
}

/* Sweeps the unpenalised columns out of the cross-products, unless they are nearly dependent. */
static ms_status sweep_free_products(ms_task *task, decomposition *job, ms_matrix products,
                                     ms_matrix *combinations, bool *swept)
{
    size_t count = job->free_count;
    ms_matrix root = ms_matrix_part(products, 0, count, 0, count);
    *swept = ms_matrix_cholesky(root);
    MS_TRY(ms_matrix_new(task, job->scratch, count, count, combinations));
    for (size_t k = 0; k < count; k++) {
        ms_matrix_column(*combinations, k)[k] = 1;
        *swept &= pow(ms_matrix_column(root, k)[k], 2) > PIVOT_MARGIN * ACCURATE;
    }
    job->overlaps = ms_matrix_part(products, 0, count, count, job->penalised + 1);
    if (!*swept || count == 0)
        return MODSEL_OK;
    ms_triangle_solve_many(root, MS_PLAIN, *combinations);
    ms_triangle_solve_many(root, MS_TRANSPOSED, job->overlaps);
    ms_matrix_multiply(
        -1, job->overlaps, MS_TRANSPOSED, job->overlaps, MS_PLAIN, 1,
        ms_matrix_part(products, count, job->penalised + 1, count, job->penalised + 1));
    return MODSEL_OK;
}

/* Decomposes the columns' Gram matrix, and sets `*done` if that was accurate. */
static ms_status from_moments(ms_task *task, decomposition *job, bool *done)
{
    const ms_problem *problem = job->problem;
    size_t size = job->penalised;
    ms_matrix products, combinations;
    double *values;
    MS_TRY(ms_matrix_new(task, job->scratch, problem->kept + 1, problem->kept + 1, &products));
    MS_ALLOC(task, job->scratch, values, size);
    for (size_t b = 0; b <= problem->kept; b++) {
        for (size_t a = 0; a <= b; a++) {
            size_t i = job->order[a], j = job->order[b];
            ms_matrix_column(products, b)[a] =
                ms_problem_product(problem, i < j ? i : j, i < j ? j : i) /
                (penalty_scale(job, a) * penalty_scale(job, b));
        }
    }
    MS_TRY(sweep_free_products(task, job, products, &combinations, done));
    ms_matrix vectors = ms_matrix_part(products, job->free_count, size, job->free_count, size);
    if (*done)
        MS_TRY(ms_matrix_eigen(task, vectors, values));
    *done = *done && is_accurate(job, values, 0, size);
    if (!*done)
        return MODSEL_OK;
    add_free_components(job, combinations);
    for (size_t k = 0; k < job->free_count; k++)
        job->spectrum->unpenalised_log_determinant += 2 * log(ms_matrix_column(products, k)[k]);
    const double *response = ms_matrix_column(products, problem->kept) + job->free_count;
    double unexplained = response[size];
    for (size_t k = size; k-- > 0 && values[k] > NEGLIGIBLE * values[size - 1];) {
        const double *direction = ms_matrix_column(vectors, k);
        double projection = ms_dot(size, direction, response) / sqrt(values[k]);
        add_component(job, direction, 1, values[k], projection);
        unexplained -= projection * projection;
    }
    job->spectrum->unexplained = fmax(unexplained, 0);
    return MODSEL_OK;
}

static void fill_rows(const decomposition *job, ms_rows rows, ms_matrix block)
{
    const ms_problem *problem = job->problem;
    const ms_regression *regression = problem->regression;
    for (size_t position = 0; position < problem->kept; position++)
        ms_problem_gather(problem, regression, job->order[position], rows,
                          penalty_scale(job, position), ms_matrix_column(block, position));
    const ms_design response = ms_regression_response(regression);
    ms_design_gather(&response, 0, rows, problem->y_centre, 1,
                     ms_matrix_column(block, problem->kept));
    for (size_t first = 0; first < rows.count; first += BLOCK_ROWS) {
        ms_rows slice = ms_rows_block(rows, first, BLOCK_ROWS);
        double roots[BLOCK_ROWS];
        for (size_t i = 0; i < slice.count; i++)
            roots[i] =
                sqrt(ms_weight(regression->target.weights, ms_rows_at(slice, i)) / problem->weight);
        for (size_t position = 0; position <= problem->kept; position++)
            for (size_t i = 0; i < slice.count; i++)
                ms_matrix_column(block, position)[first + i] *= roots[i];
    }
}

/* Forms a matrix whose Gram matrix is that of the weighted columns and response: those columns
 * themselves or, for many rows, their R factor. */
static ms_status reduce_rows(ms_task *task, const decomposition *job, ms_matrix *root)
{
    ms_rows rows = job->problem->rows;
    size_t size = job->problem->kept + 1;
    if (rows.count <= 2 * size) {
        MS_TRY(ms_matrix_new(task, job->scratch, rows.count, size, root));
        fill_rows(job, rows, *root);
        return MODSEL_OK;
    }
    ms_matrix block;
    double *work;
    MS_ALLOC(task, job->scratch, work, size * 2 * MS_QR_PANEL);
    MS_TRY(ms_matrix_new(task, job->scratch, size, size, root));
    MS_TRY(
        ms_matrix_new(task, job->scratch, ms_rows_block(rows, 0, BLOCK_ROWS).count, size, &block));
    for (size_t first = 0; first < rows.count; first += BLOCK_ROWS) {
        ms_rows slice = ms_rows_block(rows, first, BLOCK_ROWS);
        block.rows = slice.count;
        fill_rows(job, slice, block);
        ms_qr_absorb(*root, block, work);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

/* The rank is at most the number of rows less that of the components so far. */
static ms_status decompose(ms_task *task, const decomposition *job, ms_matrix a, double norm,
                           ms_svd *svd)
{
    size_t rows = job->problem->rows.count;
    return ms_svd_truncated(task, a, rows, norm, rows - job->spectrum->count, job->scratch, svd);
}

static ms_status sweep_free_columns(ms_task *task, decomposition *job, ms_matrix root)
{
    ms_svd svd;
    ms_matrix combinations;
    ms_matrix rest = ms_matrix_part(root, 0, root.rows, job->free_count, job->penalised + 1);
    MS_TRY(decompose(task, job, ms_matrix_part(root, 0, root.rows, 0, job->free_count), 1, &svd));
    MS_TRY(ms_matrix_new(task, job->scratch, svd.rank, rest.columns, &job->overlaps));
    MS_TRY(ms_matrix_new(task, job->scratch, job->free_count, svd.rank, &combinations));
    ms_matrix_multiply(1, svd.u, MS_TRANSPOSED, rest, MS_PLAIN, 0, job->overlaps);
    ms_matrix_multiply(-1, svd.u, MS_PLAIN, job->overlaps, MS_PLAIN, 1, rest);
    for (size_t k = 0; k < svd.rank; k++) {
        for (size_t position = 0; position < job->free_count; position++)
            ms_matrix_column(combinations, k)[position] =
                ms_matrix_column(svd.vt, position)[k] / svd.values[k];
        job->spectrum->unpenalised_log_determinant += 2 * log(svd.values[k]);
    }
    add_free_components(job, combinations);
    return MODSEL_OK;
}

/* Returns the response's projection on a left singular vector, and deflates the response. */
static double project(size_t rows, const double *left, double *response)
{
    double projection = ms_dot(rows, left, response);
    ms_axpy(rows, -projection, left, response);
    return projection;
}

/* For wide designs, uses the rows' Gram matrix. Each unpenalised component lowers its rank. */
static ms_status from_row_products(ms_task *task, const decomposition *job, ms_matrix columns,
                                   double *response, bool *done)
{
    enum { BLOCK_COLUMNS = 64 };
    size_t rows = columns.rows;
    ms_matrix vectors, directions;
    double *values;
    MS_TRY(ms_matrix_new(task, job->scratch, rows, rows, &vectors));
    MS_ALLOC(task, job->scratch, values, rows);
    MS_TRY(ms_staged_row_products(task, columns, vectors));
    MS_TRY(ms_matrix_eigen(task, vectors, values));
    size_t first = job->spectrum->unpenalised_count;
    *done = is_accurate(job, values, first, rows);
    if (!*done)
        return MODSEL_OK;
    while (first < rows && values[first] <= NEGLIGIBLE * values[rows - 1])
        first++;
    MS_TRY(ms_matrix_new(task, job->scratch, columns.columns, ms_min_size(rows, BLOCK_COLUMNS),
                         &directions));
    for (; first < rows; first += BLOCK_COLUMNS) {
        directions.columns = ms_min_size(rows - first, BLOCK_COLUMNS);
        ms_matrix slice = ms_matrix_part(vectors, 0, rows, first, directions.columns);
        double projections[BLOCK_COLUMNS];
        for (size_t k = 0; k < slice.columns; k++) {
            double *left = ms_matrix_column(slice, k);
            projections[k] = project(rows, left, response);
            double inverse = 1 / sqrt(values[first + k]);
            for (size_t i = 0; i < rows; i++)
                left[i] *= inverse;
        }
        ms_matrix_multiply(1, columns, MS_TRANSPOSED, slice, MS_PLAIN, 0, directions);
        for (size_t k = 0; k < slice.columns; k++)
            add_component(job, ms_matrix_column(directions, k), 1, values[first + k],
                          projections[k]);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

static ms_status from_rows(ms_task *task, decomposition *job)
{
    ms_matrix root;
    MS_TRY(reduce_rows(task, job, &root));
    if (job->free_count > 0)
        MS_TRY(sweep_free_columns(task, job, root));
    ms_matrix columns = ms_matrix_part(root, 0, root.rows, job->free_count, job->penalised);
    double *response = ms_matrix_column(root, job->problem->kept);
    bool done = false;
    if (job->problem->rows.count <= job->penalised)
        MS_TRY(from_row_products(task, job, columns, response, &done));
    ms_svd svd = {0};
    if (!done)
        MS_TRY(decompose(task, job, columns, sqrt(job->max_mean_square), &svd));
    for (size_t k = 0; k < svd.rank; k++)
        add_component(job, svd.vt.values + k, svd.vt.stride, svd.values[k] * svd.values[k],
                      project(root.rows, ms_matrix_column(svd.u, k), response));
    job->spectrum->unexplained = ms_dot(root.rows, response, response);
    return MODSEL_OK;
}

ms_status ms_spectrum_start(ms_task *task, const ms_problem *problem, size_t features,
                            size_t max_count, ms_arena *arena, ms_spectrum *spectrum)
{
    *spectrum = (ms_spectrum){.problem = problem};
    MS_ALLOC(task, arena, spectrum->squares, max_count + 1);
    MS_ALLOC(task, arena, spectrum->projections, max_count + 1);
    MS_ALLOC(task, arena, spectrum->constants, max_count + 1);
    MS_TRY(ms_matrix_new(task, arena, features, max_count + 1, &spectrum->loadings));
    if (problem->regression->intercept) {
        spectrum->count = spectrum->unpenalised_count = 1;
        spectrum->constants[0] = 1;
        spectrum->projections[0] = problem->y_centre;
        spectrum->unpenalised_log_determinant = log(problem->weight);
    }
    return MODSEL_OK;
}

ms_status ms_spectrum_of_columns(ms_task *task, const ms_problem *problem, double min_lambda,
                                 ms_arena *arena, ms_spectrum *spectrum)
{
    MS_SCRATCH(scratch);
    size_t count = problem->regression->count;
    size_t max_count = ms_min_size(problem->kept, problem->rows.count);
    MS_TRY(ms_spectrum_start(task, problem, count, max_count, arena, spectrum));
    decomposition job = {.problem = problem,
                         .min_lambda = min_lambda,
                         .spectrum = spectrum,
                         .scratch = &scratch,
                         .free_count = problem->kept - problem->penalised,
                         .penalised = problem->penalised};
    MS_ALLOC(task, &scratch, job.order, problem->kept + 1);
    size_t next[2] = {0, job.free_count};
    for (size_t j = 0; j < count; j++) {
        double factor = problem->factors[j];
        if (problem->scales[j] == 0)
            continue;
        job.order[next[factor > 0]++] = (uint32_t)j;
        job.max_mean_square =
            factor > 0 ? fmax(job.max_mean_square, 1 / (factor * factor)) : job.max_mean_square;
    }
    job.order[problem->kept] = (uint32_t)count;
    bool done = false;
    if (problem->moments && problem->kept < problem->rows.count)
        MS_TRY(from_moments(task, &job, &done));
    if (!done)
        MS_TRY(from_rows(task, &job));
    spectrum->loadings.columns = spectrum->count;
    return MODSEL_OK;
}
