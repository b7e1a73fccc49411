#include "numeric/gram_schmidt.h"

#include <string.h>

/* A downdated sum is computed again once it falls below this fraction of its last direct value, as
 * in QR with column pivoting (Drmac & Bujanovic 2008). So it loses at most two digits. */
static const double MIN_DOWNDATED_RATIO = 1e-2;

/* The same for a batch's products, whose errors may compound from one column to the next. */
static const double MIN_BATCH_RATIO = 0.5;

bool ms_gram_schmidt_suits(const ms_givens_qr *full, size_t reduced)
{
    return full->columns > full->rows && full->rows > reduced &&
           full->heights[reduced] == full->rows;
}

ms_status ms_gram_schmidt_new(ms_task *task, const ms_givens_qr *full, size_t reduced,
                              ms_arena *arena, ms_gram_schmidt *s)
{
    const size_t rank = ms_givens_rank(full, reduced);
    const size_t rows = full->rows - rank, columns = full->columns - reduced;
    *s = (ms_gram_schmidt){
        .full = full,
        .first_row = rank,
        .first_column = reduced,
        .transposed = {full->values + rank * full->stride + reduced, columns, rows, full->stride}};
    /* The spare column holds the one that is being tried. */
    MS_TRY(ms_matrix_new(task, arena, rows, rows + 1, &s->basis));
    MS_ALLOC(task, arena, s->coordinates, s->basis.columns);
    MS_ALLOC(task, arena, s->residuals, rows);
    MS_ALLOC(task, arena, s->squares, columns);
    MS_ALLOC(task, arena, s->computed_squares, columns);
    MS_ALLOC(task, arena, s->products, columns);
    MS_TRY(ms_matrix_new(task, arena, rows, MS_GRAM_SCHMIDT_BATCH, &s->batch.vectors));
    MS_TRY(ms_matrix_new(task, arena, columns, MS_GRAM_SCHMIDT_BATCH, &s->batch.products));
    MS_ALLOC(task, arena, s->work, columns);
    return MODSEL_OK;
}

static void compute_products(ms_gram_schmidt *s)
{
    ms_matrix_apply(1, s->transposed, MS_PLAIN, s->residuals, 0, s->products);
    s->computed_rss = s->rss;
}

void ms_gram_schmidt_start(ms_gram_schmidt *s)
{
    const size_t columns = s->transposed.rows;
    s->basis.columns = s->batch.vectors.columns = 0;
    memset(s->squares, 0, columns * sizeof *s->squares);
    for (size_t i = 0; i < s->basis.rows; i++) {
        const double *row = ms_matrix_column(s->transposed, i);
        for (size_t j = 0; j < columns; j++)
            s->squares[j] += row[j] * row[j];
        s->residuals[i] = ms_givens_response(s->full, s->first_row + i);
    }
    memcpy(s->computed_squares, s->squares, columns * sizeof *s->squares);
    s->rss = ms_givens_rss(s->full, s->first_row);
    compute_products(s);
}

/* Two passes leave a vector orthogonal to working precision (Giraud, Langou & Rozloznik 2005). */
static void orthogonalise(const ms_gram_schmidt *s, double *vector)
{
    for (int pass = 0; pass < 2 && s->basis.columns > 0; pass++) {
        ms_matrix_apply(1, s->basis, MS_TRANSPOSED, vector, 0, s->coordinates);
        ms_matrix_apply(-1, s->basis, MS_PLAIN, s->coordinates, 1, vector);
    }
}

/* Computes the sums of the view's column `j` directly. Returns its residual, in the spare column of
 * the basis, or NULL if it is collinear, which it then stays. */
static double *compute_column(ms_gram_schmidt *s, size_t j)
{
    const size_t rows = s->basis.rows;
    double square = 0, *vector = ms_matrix_column(s->basis, s->basis.columns);
    if (s->basis.columns < rows) {
        for (size_t i = 0; i < rows; i++)
            vector[i] = ms_matrix_column(s->transposed, i)[j];
        orthogonalise(s, vector);
        square = ms_dot(rows, vector, vector);
        s->products[j] = ms_dot(rows, vector, s->residuals);
    }
    const bool independent = square > s->full->tolerances[s->first_column + j];
    s->squares[j] = s->computed_squares[j] = independent ? square : 0;
    return independent ? vector : NULL;
}

/* Gives the column's place in the batch, or the batch's size. */
static size_t find_in_batch(const ms_gram_schmidt_batch *batch, size_t j)
{
    size_t place = 0;
    while (place < batch->vectors.columns && batch->columns[place] != j)
        place++;
    return place;
}

/* Gives the column outside the batch that lowers the RSS most, or SIZE_MAX. */
static size_t best_outside_batch(const ms_gram_schmidt *s)
{
    size_t best = SIZE_MAX;
    double gain = 0;
    for (size_t j = 0; j < s->transposed.rows; j++)
        if (s->products[j] * s->products[j] > gain * s->squares[j] && s->squares[j] > 0 &&
            s->computed_squares[j] > 0 && find_in_batch(&s->batch, j) == s->batch.vectors.columns) {
            gain = s->products[j] * s->products[j] / s->squares[j];
            best = j;
        }
    return best;
}

/* The entering column comes first, and must not be collinear. */
static void renew_batch(ms_gram_schmidt *s, size_t entering, size_t size)
{
    ms_gram_schmidt_batch *batch = &s->batch;
    batch->vectors.columns = 0;
    for (size_t tried = 0; tried < size; tried++) {
        const size_t j = tried == 0 ? entering : best_outside_batch(s);
        const double *vector = j == SIZE_MAX ? NULL : compute_column(s, j);
        if (!vector)
            continue;
        const size_t place = batch->vectors.columns++;
        batch->columns[place] = j;
        batch->squares[place] = s->squares[j];
        memcpy(ms_matrix_column(batch->vectors, place), vector, s->basis.rows * sizeof *vector);
    }
    batch->products.columns = batch->vectors.columns;
    if (batch->vectors.columns == 1)
        ms_matrix_apply(1, s->transposed, MS_PLAIN, batch->vectors.values, 0,
                        batch->products.values);
    else
        ms_matrix_multiply(1, s->transposed, MS_PLAIN, batch->vectors, MS_PLAIN, 0,
                           batch->products);
}

void ms_gram_schmidt_add(ms_gram_schmidt *s, size_t column, bool is_greedy)
{
    const size_t rows = s->basis.rows, entering = column - s->first_column;
    ms_gram_schmidt_batch *batch = &s->batch;
    if (!compute_column(s, entering))
        return;
    size_t place = find_in_batch(batch, entering);
    if (place == batch->vectors.columns ||
        s->squares[entering] < MIN_BATCH_RATIO * batch->squares[place]) {
        renew_batch(s, entering, is_greedy ? MS_GRAM_SCHMIDT_BATCH : 1);
        place = 0;
    }
    double *direction = compute_column(s, entering);
    const double length = sqrt(s->squares[entering]);
    for (size_t i = 0; i < rows; i++)
        direction[i] /= length;
    s->basis.columns++;
    s->computed_squares[entering] = 0;
    const double explained = s->products[entering] / length;
    orthogonalise(s, s->residuals);
    s->rss = s->full->tail + ms_dot(rows, s->residuals, s->residuals);

    const double *products = ms_matrix_column(batch->products, place);
    for (size_t j = 0; j < s->transposed.rows; j++) {
        s->work[j] = products[j] / length;
        s->squares[j] -= s->work[j] * s->work[j];
        s->products[j] -= s->work[j] * explained;
    }
    for (size_t k = 0; k < batch->vectors.columns; k++)
        ms_axpy(s->transposed.rows, -ms_dot(rows, direction, ms_matrix_column(batch->vectors, k)),
                s->work, ms_matrix_column(batch->products, k));
    if (s->rss < MIN_DOWNDATED_RATIO * s->computed_rss)
        compute_products(s);
}

double ms_gram_schmidt_rss_with(ms_gram_schmidt *s, size_t column)
{
    const size_t j = column - s->first_column;
    if (s->computed_squares[j] == 0)
        return NAN;
    if (s->squares[j] >= MIN_DOWNDATED_RATIO * s->computed_squares[j] &&
        s->squares[j] > s->full->tolerances[column]) {
        const double rss = s->rss - s->products[j] / s->squares[j] * s->products[j];
        if (rss >= MIN_DOWNDATED_RATIO * s->rss)
            return rss;
    }
    const double *vector = compute_column(s, j);
    if (!vector)
        return NAN;
    const double coefficient = s->products[j] / s->squares[j];
    double rss = s->full->tail;
    for (size_t i = 0; i < s->basis.rows; i++) {
        const double residual = s->residuals[i] - coefficient * vector[i];
        rss += residual * residual;
    }
    return rss;
}
