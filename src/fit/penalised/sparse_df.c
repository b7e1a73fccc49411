/* The trace of H (H + D)^-1, as in df.c, for sparse columns. Columns that share no row, such as the
 * dummies of a factor, make a diagonal block of M = H + D, and are eliminated. Only the Schur
 * complement C of the rest, which include the intercept, is stored. Where eliminated column j has
 * the products b_j with the rest,
 *
 *     trace = count - sum D_j/M_jj - tr C^-1 E,   E = D_rest + sum D_j b_j b_j'/M_jj^2. */
#include "fit/penalised/sparse_columns.h"

#include <float.h>

/* Stands for the 0 of an unpenalised column where D is inverted. The error that this makes in the
 * trace, and that of rounding, are both about this large. */
static const double MIN_RELATIVE_CURVATURE = 1e-8;

typedef struct partition {
    size_t count;
    size_t rest_count; /* these come first */
    ms_sparse_vector *columns;
    double *curvatures; /* D */
    double *weights;    /* of each training row in H */
} partition;

static ms_status find_weights(ms_task *task, const ms_sparse_columns *columns,
                              const ms_regression *whole, const ms_path_fit *solution,
                              double *weights)
{
    MS_SCRATCH(scratch);
    const ms_rows rows = columns->problem->rows;
    double *eta, *y;
    MS_ALLOC(task, &scratch, eta, rows.count);
    MS_ALLOC(task, &scratch, y, rows.count);
    MS_TRY(ms_path_fits_apply(task, solution, whole, rows,
                              (ms_matrix){eta, rows.count, 1, rows.count}));
    for (size_t i = 0; whole->target.offset && i < rows.count; i++)
        eta[i] += whole->target.offset[ms_rows_at(rows, i)];
    ms_working_terms_at(&whole->likelihood, rows.count, ms_rows_gather(rows, whole->target.y, y),
                        columns->weights, eta, &(ms_working_terms){.weights = weights}, NULL);
    for (size_t i = 0; i < rows.count; i++)
        weights[i] = fmax(weights[i] * whole->dispersion, sqrt(DBL_MIN));
    return MODSEL_OK;
}

/* Marks the column's rows as taken, unless one already is. */
static bool take_rows(ms_sparse_vector x, bool *taken)
{
    for (size_t k = 0; k < x.count; k++)
        if (!x.index || taken[x.index[k]])
            return false;
    for (size_t k = 0; k < x.count; k++)
        taken[x.index[k]] = true;
    return true;
}

/* The columns to eliminate are taken from the term that has the most, and then from the others. */
static size_t find_widest_term(const ms_regression *regression, const ms_path_fit *solution)
{
    size_t widest = 0, most = 0;
    for (size_t k = 0, run = 0; k < solution->count; k++) {
        const size_t term = regression->labels[solution->columns[k]].term;
        run = k > 0 && term == regression->labels[solution->columns[k - 1]].term ? run + 1 : 1;
        if (run > most) {
            most = run;
            widest = term;
        }
    }
    return widest;
}

static ms_status split_columns(ms_task *task, const ms_problem *problem, const ms_penalty *penalty,
                               const ms_path_fit *solution, const ms_sparse_columns *columns,
                               ms_arena *arena, partition *parts)
{
    const ms_regression *regression = problem->regression;
    const size_t rows = problem->rows.count, widest = find_widest_term(regression, solution);
    bool *taken, *eliminated;
    double *ones;
    *parts = (partition){.count = columns->count + regression->intercept,
                         .rest_count = regression->intercept};
    MS_ALLOC(task, arena, parts->columns, parts->count);
    MS_ALLOC(task, arena, parts->curvatures, parts->count);
    MS_ALLOC(task, arena, parts->weights, rows);
    MS_ALLOC(task, arena, taken, rows);
    MS_ALLOC(task, arena, ones, rows);
    MS_ALLOC(task, arena, eliminated, columns->count);
    for (size_t i = 0; i < rows; i++)
        ones[i] = 1;
    if (regression->intercept)
        parts->columns[0] = (ms_sparse_vector){rows, NULL, ones};
    for (int pass = 0; pass < 2; pass++)
        for (size_t j = columns->count; j-- > 0;)
            if ((regression->labels[solution->columns[columns->sources[j]]].term == widest) ==
                !pass)
                eliminated[j] = take_rows(columns->items[j], taken);
    for (size_t j = 0, last = parts->count; j < columns->count; j++) {
        const size_t place = eliminated[j] ? --last : parts->rest_count++;
        const size_t k = columns->sources[j], source = solution->columns[k];
        parts->columns[place] = columns->items[j];
        parts->curvatures[place] =
            fmin(ms_penalty_curvature(penalty, problem->factors[source],
                                      solution->values[k] * problem->scales[source]),
                 1 / DBL_EPSILON / DBL_EPSILON);
    }
    return MODSEL_OK;
}

/* Adds multiplier x x' to the upper triangle, for x of ascending indices. */
static void add_outer_product(double multiplier, ms_sparse_vector x, ms_matrix matrix)
{
    for (size_t k = 0; k < x.count; k++)
        ms_sparse_axpy(multiplier * x.values[k], (ms_sparse_vector){k + 1, x.index, x.values},
                       ms_matrix_column(matrix, x.index[k]));
}

/* Fills the upper triangles of C and E. `*trace` gets the terms before E's, or NaN. */
static ms_status eliminate(ms_task *task, const partition *parts, size_t row_count,
                           ms_matrix complement, ms_matrix effect, double *trace)
{
    MS_SCRATCH(scratch);
    ms_sparse_vector *rows;
    double *sums, *values;
    uint32_t *index;
    MS_TRY(ms_sparse_transpose(task, parts->columns, 0, parts->rest_count, row_count, &scratch,
                               &rows));
    MS_ALLOC(task, &scratch, sums, parts->rest_count);
    MS_ALLOC(task, &scratch, values, parts->rest_count);
    MS_ALLOC(task, &scratch, index, parts->rest_count);
    for (size_t j = 0; j < parts->rest_count; j++)
        ms_matrix_column(complement, j)[j] = ms_matrix_column(effect, j)[j] = parts->curvatures[j];
    for (size_t i = 0; i < row_count; i++)
        add_outer_product(parts->weights[i], rows[i], complement);
    *trace = (double)parts->count;
    for (size_t j = parts->rest_count; j < parts->count; j++) {
        const ms_sparse_vector x = parts->columns[j];
        double pivot = parts->curvatures[j];
        for (size_t k = 0; k < x.count; k++) {
            const double weighted = parts->weights[x.index[k]] * x.values[k];
            pivot += weighted * x.values[k];
            ms_sparse_axpy(weighted, rows[x.index[k]], sums);
        }
        ms_sparse_vector products = {0, index, values};
        for (uint32_t other = 0; other < parts->rest_count; other++) {
            index[products.count] = other;
            values[products.count] = sums[other];
            products.count += sums[other] != 0;
            sums[other] = 0;
        }
        add_outer_product(-1 / pivot, products, complement);
        add_outer_product(parts->curvatures[j] / pivot / pivot, products, effect);
        *trace -= pivot > 0 ? parts->curvatures[j] / pivot : NAN;
    }
    return ms_task_poll(task);
}

/* Overwrites a positive definite matrix by its factor R. `*root` is R'^-1, or else has no values.
 */
static ms_status invert_root(ms_task *task, ms_matrix matrix, ms_arena *arena, ms_matrix *root)
{
    *root = (ms_matrix){0};
    if (!ms_matrix_cholesky(matrix))
        return MODSEL_OK;
    MS_TRY(ms_matrix_new(task, arena, matrix.rows, matrix.rows, root));
    for (size_t j = 0; j < matrix.rows; j++)
        ms_matrix_column(*root, j)[j] = 1;
    ms_triangle_solve_many(matrix, MS_TRANSPOSED, *root);
    return ms_task_poll(task);
}

static ms_status trace_by_elimination(ms_task *task, const partition *parts, size_t rows,
                                      double *trace)
{
    MS_SCRATCH(scratch);
    const size_t size = parts->rest_count;
    ms_matrix complement, effect, inverse;
    MS_TRY(ms_matrix_new(task, &scratch, size, size, &complement));
    MS_TRY(ms_matrix_new(task, &scratch, size, size, &effect));
    MS_TRY(eliminate(task, parts, rows, complement, effect, trace));
    if (size == 0)
        return MODSEL_OK;
    MS_TRY(invert_root(task, complement, &scratch, &inverse));
    if (!inverse.values) {
        *trace = NAN;
        return MODSEL_OK;
    }
    ms_triangle_solve_many(complement, MS_PLAIN, inverse);
    for (size_t j = 0; j < size; j++) {
        const double *a = ms_matrix_column(inverse, j), *b = ms_matrix_column(effect, j);
        *trace -= 2 * ms_dot(j, a, b) + a[j] * b[j];
    }
    return MODSEL_OK;
}

/* With fewer rows, the trace is n - tr (I + W^1/2 X D^-1 X' W^1/2)^-1. */
static ms_status trace_by_rows(ms_task *task, const partition *parts, size_t rows, double *trace)
{
    MS_SCRATCH(scratch);
    ms_matrix gram, root;
    double *values;
    MS_TRY(ms_matrix_new(task, &scratch, rows, rows, &gram));
    MS_ALLOC(task, &scratch, values, rows);
    for (size_t i = 0; i < rows; i++)
        ms_matrix_column(gram, i)[i] = 1;
    for (size_t j = 0; j < parts->count; j++) {
        ms_sparse_vector x = parts->columns[j];
        if (parts->curvatures[j] < 0)
            return MODSEL_OK;
        for (size_t k = 0; k < x.count; k++)
            values[k] = x.values[k] * sqrt(parts->weights[ms_sparse_index(x, k)]);
        x.values = values;
        const double curvature =
            fmax(parts->curvatures[j], MIN_RELATIVE_CURVATURE * ms_dot(x.count, values, values));
        for (size_t k = 0; k < x.count; k++)
            ms_sparse_axpy(values[k] / curvature, x, ms_matrix_column(gram, ms_sparse_index(x, k)));
    }
    MS_TRY(invert_root(task, gram, &scratch, &root));
    *trace = root.values ? (double)rows : NAN;
    for (size_t i = 0; root.values && i < rows; i++)
        *trace -= ms_dot(rows, ms_matrix_column(root, i), ms_matrix_column(root, i));
    return MODSEL_OK;
}

ms_status ms_sparse_find_df(ms_task *task, const ms_problem *problem, const ms_penalty *penalty,
                            const ms_path_fit *solution, size_t max_order, double *df)
{
    MS_SCRATCH(scratch);
    const size_t rows = problem->rows.count;
    ms_problem narrow, unmeasured = *problem;
    ms_sparse_columns columns;
    partition parts;
    unmeasured.moments = NULL;
    *df = NAN;
    MS_TRY(ms_problem_narrow(task, &unmeasured, solution->count, solution->columns, &scratch,
                             &narrow));
    MS_TRY(ms_sparse_columns_make(task, &narrow, penalty, &scratch, &columns));
    MS_TRY(split_columns(task, problem, penalty, solution, &columns, &scratch, &parts));
    if (ms_min_size(parts.rest_count, rows) > max_order)
        return MODSEL_OK;
    MS_TRY(find_weights(task, &columns, problem->regression, solution, parts.weights));
    MS_TRY(
        (parts.rest_count > rows ? trace_by_rows : trace_by_elimination)(task, &parts, rows, df));
    if (!isnan(*df))
        *df = fmin(fmax(*df, 0), (double)rows);
    return MODSEL_OK;
}
