#include "fit/linear/information.h"

#include "design/gram.h"
#include "fit/linear/dependent.h"
#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

/* The normal equations lose about as many digits of a standard error as its variance inflation
 * factor has, so this keeps eleven. The coefficients lose none, since each step of Fisher scoring
 * corrects the errors of the last. */
static const double MAX_VARIANCE_INFLATION = 1e4;

/* A factor inflates the intercept's variance by about its number of levels, and QR would cost rows
 * times their square. This keeps nine digits. */
static const double MAX_SPARSE_VARIANCE_INFLATION = 1e6;

ms_status ms_information_new(ms_task *task, const ms_design *design, ms_arena *arena,
                             ms_information *information)
{
    const size_t columns = design->column_count;
    /* QR costs little on a short design. */
    const bool is_tall = design->row_count > MS_DESIGN_BLOCK && design->row_count > 2 * columns;
    *information = (ms_information){
        design, arena, .uses_gram = is_tall && columns > 0 && ms_design_is_stored(design)};
    return information->uses_gram
               ? ms_qr_new(task, columns + 1, columns, arena, &information->factor.qr)
               : ms_design_qr_new(task, design, arena, &information->factor);
}

/* Writes the upper triangle of X'WX. A column that is not allowed is
 * replaced by a unit vector orthogonal to the others. */
static void fill_products(const ms_moments *moments, const bool *allowed, ms_matrix a)
{
    const size_t columns = a.columns - 1;
    ms_matrix_clear(a);
    for (size_t j = 0; j < columns; j++) {
        const double *centred = ms_matrix_column(moments->products, j);
        const double total = moments->weight * moments->means[j];
        const bool is_used = !allowed || allowed[j];
        for (size_t i = 0; i <= j; i++)
            ms_matrix_column(a, j)[i] = is_used && (!allowed || allowed[i])
                                            ? centred[i] + total * moments->means[i]
                                            : i == j;
    }
}

/* Estimates the largest variance inflation factor, by the pivots of R and then by
 * inverse iteration, which finds a near dependence that is spread over many columns. */
static bool is_well_conditioned(ms_matrix r, double limit, double *lengths, double *vector)
{
    enum { ITERATIONS = 3 };
    const size_t count = r.columns;
    for (size_t j = 0; j < count; j++) {
        const double *column = ms_matrix_column(r, j);
        const double square = ms_dot(j + 1, column, column);
        if (!isnormal(square) || !(square <= limit * column[j] * column[j]))
            return false;
        lengths[j] = sqrt(square);
        vector[j] = cos((double)(j * j)); /* of no pattern that a design is likely to share */
    }
    double size = 0, largest = 0;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        size = sqrt(ms_dot(count, vector, vector));
        for (size_t j = 0; j < count; j++)
            vector[j] *= lengths[j] / size;
        ms_cholesky_solve(r, vector);
        for (size_t j = 0; j < count; j++)
            vector[j] *= lengths[j];
    }
    size = sqrt(ms_dot(count, vector, vector));
    for (size_t j = 0; j < count; j++)
        largest = fmax(largest, vector[j] * vector[j] / size);
    return isfinite(size) && largest <= limit;
}

/* Leaves [R, Q'y] in `a`, unless it clears `uses_gram`. */
static ms_status reduce_by_gram(ms_task *task, ms_information *information, const double *weights,
                                const double *response, const double *score, const bool *allowed)
{
    MS_SCRATCH(scratch);
    const ms_design *design = information->design;
    const size_t columns = design->column_count;
    const ms_matrix a = information->factor.qr.a, r = ms_matrix_part(a, 0, columns, 0, columns);
    const ms_rows rows = ms_rows_all(design->row_count);
    ms_moments moments;
    double *work;
    bool *dependent;
    MS_ALLOC(task, &scratch, dependent, columns);
    MS_ALLOC(task, &scratch, work, 2 * columns);
    MS_TRY(ms_design_gram(task, design, response, weights, 1, &rows, &scratch, &moments));
    fill_products(&moments, allowed, a);
    /* The Gram matrix centres the response, which cancels where a confident miss has a huge working
     * residual and a tiny weight. Their product is moderate, so X'Wy is found from that. */
    double *weighted, *projected = ms_matrix_column(a, columns);
    if (score) {
        memcpy(projected, score, columns * sizeof *score);
    } else {
        MS_ALLOC(task, &scratch, weighted, rows.count);
        for (size_t i = 0; i < rows.count; i++)
            weighted[i] = ms_weight(weights, i) * response[i];
        ms_design_dots(design, weighted, projected);
    }
    for (size_t j = 0; allowed && j < columns; j++)
        projected[j] = allowed[j] ? projected[j] : 0;
    const bool sparse = ms_design_is_mostly_sparse(design);
    bool factored = isfinite(ms_dot(columns, projected, projected));
    if (factored && sparse)
        MS_TRY(ms_factor_independent(task, design, weights, r, dependent, &factored));
    else if (factored)
        factored = ms_matrix_cholesky(r);
    const double limit = sparse ? MAX_SPARSE_VARIANCE_INFLATION : MAX_VARIANCE_INFLATION;
    information->uses_gram = factored && is_well_conditioned(r, limit, work, work + columns);
    if (!information->uses_gram)
        return ms_design_qr_new(task, design, information->arena, &information->factor);
    ms_triangle_solve(r, MS_TRANSPOSED, projected);
    ms_restore_dependent(a, dependent);
    return MODSEL_OK;
}

ms_status ms_information_factor(ms_task *task, ms_information *information, const double *weights,
                                const double *response, const double *score,
                                const double *inflations, const bool *allowed)
{
    if (information->uses_gram)
        MS_TRY(reduce_by_gram(task, information, weights, response, score, allowed));
    if (!information->uses_gram)
        MS_TRY(
            ms_design_reduce(task, information->design, weights, response, &information->factor));
    return ms_qr_factor(task, &information->factor.qr, inflations, allowed);
}
