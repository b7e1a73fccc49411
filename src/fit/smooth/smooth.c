#include "fit/smooth/smooth.h"

#include "design/basis.h"
#include "numeric/sort.h"
#include "numeric/summary.h"

#include <math.h>
#include <string.h>

/* Knots need only rough quantiles, and sorting every row would cost more than the fit. */
enum { SAMPLE_ROWS = 2000, SAMPLED_PER_KNOT = 4 };
static const double GOLDEN_FRACTION = 0.6180339887498949; /* its multiples follow no period */

/* Values are the same if they differ by less than these fractions of their range or their size. */
static const double SAME_IN_RANGE = 1e-10, SAME_IN_SIZE = 1e-13;

/* Keeps the eigenvalues of a penalised block within double precision, whatever the knots' gaps. */
static const double MIN_RELATIVE_ROUGHNESS = 1e-12;
static const double GRAM_RIDGE = 1e-12; /* relative: a B-spline may have almost no rows under it */

enum { DEGREE = 3, MAX_SEQUENCE = MS_MAX_SPLINE_KNOTS + 2 * DEGREE };

static size_t sort_distinct(size_t count, double *values)
{
    ms_sort_doubles(count, values);
    const double low = values[0], high = values[count - 1];
    const double gap = fmax(SAME_IN_RANGE * (high - low), SAME_IN_SIZE * fmax(-low, high));
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (values[i] - values[distinct - 1] > gap)
            values[distinct++] = values[i];
    values[distinct - 1] = high;
    return distinct;
}

ms_status ms_smooth_place_knots(ms_task *task, size_t rows, const double *x, size_t wanted,
                                ms_arena *arena, ms_smooth *smooth, size_t *distinct)
{
    MS_SCRATCH(scratch);
    double *values = NULL, *knots;
    size_t count = 0;
    if (rows > SAMPLE_ROWS) {
        const ms_range range = ms_range_of(rows, x);
        MS_ALLOC(task, &scratch, values, SAMPLE_ROWS);
        for (size_t i = 0; i < SAMPLE_ROWS; i++) {
            const double multiple = (double)i * GOLDEN_FRACTION;
            values[i] = x[(size_t)((multiple - floor(multiple)) * (double)rows)];
        }
        values[0] = range.low;
        values[1] = range.high;
        count = sort_distinct(SAMPLE_ROWS, values);
    }
    if (count < SAMPLED_PER_KNOT * wanted) {
        /* The sample's values are not sorted again, so a column of few values stays cheap. */
        const double *sampled = values;
        size_t all = count;
        MS_ALLOC(task, &scratch, values, count + rows);
        if (sampled)
            memcpy(values, sampled, count * sizeof *values);
        for (size_t i = 0; i < rows; i++) {
            const size_t at = ms_level_index(values, count, x[i]);
            if (at == count || values[at] != x[i])
                values[all++] = x[i];
        }
        count = sort_distinct(all, values);
    }
    *distinct = count;
    smooth->knot_count = ms_min_size(wanted, count);
    MS_ALLOC(task, arena, knots, smooth->knot_count);
    for (size_t k = 0, last = smooth->knot_count - 1; k < last; k++) {
        const size_t below = k * (count - 1) / last;
        const double share = (double)(k * (count - 1) % last) / (double)last;
        knots[k] = values[below] + share * (values[below + 1] - values[below]);
    }
    knots[smooth->knot_count - 1] = values[count - 1];
    smooth->knots = knots;
    return MODSEL_OK;
}

/* Writes the knots mapped to [0, 1], with each end repeated as B-splines need. */
static void knot_sequence(const ms_smooth *smooth, double *t)
{
    const double *knots = smooth->knots;
    const size_t last = smooth->knot_count - 1;
    for (size_t i = 0; i <= last + (size_t)2 * DEGREE; i++) {
        const size_t k = i < DEGREE ? 0 : ms_min_size(i - DEGREE, last);
        t[i] = (knots[k] - knots[0]) / (knots[last] - knots[0]);
    }
}

/* The four B-splines that are not 0 in an interval, by the recurrence of de Boor (1972). */
static inline void b_splines(const double *sequence, size_t interval, double u, double *values)
{
    const double *t = sequence + interval + DEGREE;
    double b[DEGREE + 1] = {1};
    for (int degree = 1; degree <= DEGREE; degree++) {
        double carried = 0;
        for (int r = 0; r < degree; r++) {
            const double share = b[r] / (t[r + 1] - t[r + 1 - degree]);
            b[r] = carried + (t[r + 1] - u) * share;
            carried = (u - t[r + 1 - degree]) * share;
        }
        b[degree] = carried;
    }
    memcpy(values, b, sizeof b);
}

static ms_status add_band(ms_task *task, const ms_smooth *smooth, const double *t, const double *x,
                          ms_arena *arena, ms_bands *bands, ms_band **band)
{
    MS_SCRATCH(scratch);
    const double *knots = smooth->knots, range = knots[smooth->knot_count - 1] - knots[0];
    unsigned char *intervals;
    MS_ALLOC(task, &scratch, intervals, bands->rows);
    MS_TRY(ms_bands_add(task, smooth->knot_count + 2, arena, bands, band));
    ms_spline_locate(&(ms_spline){smooth->knot_count, .knots = knots}, bands->rows, x, intervals);
    for (size_t i = 0; i < bands->rows; i++) {
        (*band)->starts[i] = intervals[i];
        b_splines(t, intervals[i], (x[i] - knots[0]) / range, (*band)->values + MS_BAND_WIDTH * i);
    }
    return MODSEL_OK;
}

/* Each column is an inner B-spline, plus what the outer two need to leave no bend at the ends. */
static void make_natural(const double *t, ms_matrix natural)
{
    const size_t k = natural.columns;
    const double left = (t[4] - t[1]) / (t[5] - t[2]);
    const double right = (t[k + 4] - t[k + 1]) / (t[k + 3] - t[k]);
    for (size_t j = 0; j < k; j++)
        ms_matrix_column(natural, j)[j + 1] = 1;
    ms_matrix_column(natural, 0)[0] = 1 + left;
    ms_matrix_column(natural, 1)[0] = -left;
    ms_matrix_column(natural, k - 1)[k + 1] = 1 + right;
    ms_matrix_column(natural, k - 2)[k + 1] = -right;
}

/* Finds R, where R'R is the mean of the products of the natural splines over the rows. */
static ms_status factor_gram(ms_task *task, ms_band band, size_t rows, ms_matrix natural,
                             ms_arena *arena, ms_matrix *r)
{
    band.first = 0;
    const ms_bands alone = {rows, natural.rows, {&band, 1, 1}};
    ms_matrix gram, half;
    double *weights;
    MS_ALLOC(task, arena, weights, rows);
    for (size_t i = 0; i < rows; i++)
        weights[i] = 1 / (double)rows;
    MS_TRY(ms_matrix_new(task, arena, ms_bands_padded(&alone), ms_bands_padded(&alone), &gram));
    MS_TRY(ms_matrix_new(task, arena, natural.rows, natural.columns, &half));
    MS_TRY(ms_matrix_new(task, arena, natural.columns, natural.columns, r));
    MS_TRY(ms_bands_gram(task, &alone, weights, gram));
    ms_matrix_multiply(1, ms_matrix_part(gram, 0, natural.rows, 0, natural.rows), MS_PLAIN, natural,
                       MS_PLAIN, 0, half);
    ms_matrix_multiply(1, natural, MS_TRANSPOSED, half, MS_PLAIN, 0, *r);
    for (size_t j = 0; j < r->columns; j++)
        ms_matrix_column(*r, j)[j] += GRAM_RIDGE / (double)r->columns;
    return ms_matrix_cholesky(*r)
               ? MODSEL_OK
               : ms_fail(task, MODSEL_ERROR_DATA, "the values of a smooth term are too large");
}

/* Writes P, where |P c|^2 is the integral of the squared second derivative. That derivative is
 * linear between the knots, so its integral is a tridiagonal form in its values there. */
static void penalty_root(const double *t, ms_matrix natural, ms_matrix root)
{
    for (size_t j = 0; j < natural.columns; j++) {
        const double *c = ms_matrix_column(natural, j);
        double second[MS_MAX_SPLINE_KNOTS] = {0}, above = 0;
        for (size_t i = 1; i <= root.rows; i++)
            second[i] = 6 / (t[i + 4] - t[i + 2]) *
                        ((c[i + 2] - c[i + 1]) / (t[i + 5] - t[i + 2]) -
                         (c[i + 1] - c[i]) / (t[i + 4] - t[i + 1]));
        for (size_t i = 1; i <= root.rows; i++) {
            const double pivot = sqrt((t[i + 4] - t[i + 2]) / 3 - above * above);
            above = (t[i + 4] - t[i + 3]) / 6 / pivot;
            ms_matrix_column(root, j)[i - 1] = pivot * second[i] + above * second[i + 1];
        }
    }
}

/* Makes column `j` a unit vector orthogonal to the first two, the constant and the line. */
static void orthonormalise(ms_matrix a, size_t j)
{
    double *column = ms_matrix_column(a, j);
    for (size_t other = 0; other < ms_min_size(j, 2); other++)
        ms_axpy(a.rows, -ms_dot(a.rows, ms_matrix_column(a, other), column),
                ms_matrix_column(a, other), column);
    const double length = sqrt(ms_dot(a.rows, column, column));
    for (size_t i = 0; i < a.rows; i++)
        column[i] /= length;
}

ms_status ms_smooth_build(ms_task *task, const double *x, ms_arena *arena, ms_bands *bands,
                          ms_smooth *smooth)
{
    MS_SCRATCH(scratch);
    const size_t k = smooth->knot_count, curved = k - 2;
    double t[MAX_SEQUENCE], singular[MS_MAX_SPLINE_KNOTS], *roughness;
    ms_band *band;
    ms_matrix natural, r, root, u, vt, columns;
    knot_sequence(smooth, t);
    smooth->first_spline = bands->columns;
    MS_TRY(add_band(task, smooth, t, x, arena, bands, &band));
    MS_TRY(ms_matrix_new(task, &scratch, k + 2, k, &natural));
    MS_TRY(ms_matrix_new(task, &scratch, curved, k, &root));
    MS_TRY(ms_matrix_new(task, &scratch, curved, curved, &u));
    MS_TRY(ms_matrix_new(task, &scratch, curved, k, &vt));
    MS_TRY(ms_matrix_new(task, &scratch, k, k, &columns));
    MS_TRY(ms_matrix_new(task, arena, k + 2, k - 1, &smooth->transform));
    MS_ALLOC(task, arena, roughness, curved);
    make_natural(t, natural);
    MS_TRY(factor_gram(task, *band, bands->rows, natural, &scratch, &r));
    penalty_root(t, natural, root);
    ms_triangle_solve_rows(r, root);
    MS_TRY(ms_matrix_svd(task, root, u, singular, vt));

    /* The B-spline coefficients of a straight line are its values at the means of three knots. */
    for (size_t j = 0; j < k; j++)
        for (size_t i = 0; i <= j; i++) {
            ms_matrix_column(columns, 0)[i] += ms_matrix_column(r, j)[i];
            ms_matrix_column(columns, 1)[i] +=
                ms_matrix_column(r, j)[i] * (t[j + 2] + t[j + 3] + t[j + 4]) / 3;
        }
    for (size_t j = 0; j < curved; j++) {
        const double relative = singular[curved - 1 - j] / singular[0];
        roughness[j] = fmax(relative * relative, MIN_RELATIVE_ROUGHNESS);
        for (size_t i = 0; i < k; i++)
            ms_matrix_column(columns, j + 2)[i] = ms_matrix_column(vt, i)[curved - 1 - j];
    }
    for (size_t j = curved; j-- > 0;)
        roughness[j] /= roughness[0];
    for (size_t j = 0; j < k; j++)
        orthonormalise(columns, j);
    ms_triangle_solve_many(r, MS_PLAIN, columns);
    ms_matrix_multiply(1, natural, MS_PLAIN, ms_matrix_part(columns, 0, k, 1, k - 1), MS_PLAIN, 0,
                       smooth->transform);
    smooth->roughness = roughness;
    return MODSEL_OK;
}

ms_status ms_smooth_column(ms_task *task, const ms_smooth *smooth, size_t column,
                           const double *knots, ms_arena *arena, ms_spline *spline)
{
    const size_t count = smooth->knot_count;
    double t[MAX_SEQUENCE], b[MS_BAND_WIDTH], *values, *curvatures;
    MS_ALLOC(task, arena, values, count);
    MS_ALLOC(task, arena, curvatures, count);
    knot_sequence(smooth, t);
    for (size_t k = 0; k < count; k++) {
        const size_t interval = ms_min_size(k, count - 2);
        b_splines(t, interval, t[k + DEGREE], b);
        for (size_t j = 0; j < MS_BAND_WIDTH; j++)
            values[k] += b[j] * ms_matrix_column(smooth->transform, column)[interval + j];
    }
    ms_spline_interpolate(count, knots, values, curvatures);
    *spline = (ms_spline){count, knots, values, curvatures};
    return MODSEL_OK;
}
