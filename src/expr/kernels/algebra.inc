/* Linear algebra on a few short columns, where a call to BLAS costs more than the work. */

#define INLINE static inline __attribute__((always_inline))

INLINE double dot(size_t count, const double *x, const double *y)
{
    vector a = {0}, b = {0}, c = {0}, d = {0};
    const size_t width = WIDTH;
    size_t i = 0;
    for (; i + 4 * width <= count; i += 4 * width) {
        a = MULTIPLY_ADD(load(x + i), load(y + i), a);
        b = MULTIPLY_ADD(load(x + i + width), load(y + i + width), b);
        c = MULTIPLY_ADD(load(x + i + 2 * width), load(y + i + 2 * width), c);
        d = MULTIPLY_ADD(load(x + i + 3 * width), load(y + i + 3 * width), d);
    }
    for (; i < count; i += width)
        a = MULTIPLY_ADD(load(x + i), load(y + i), a);
    return sum_lanes((a + b) + (c + d));
}

static double compute_residuals(size_t count, const double *y, const double *values,
                                double *residuals)
{
    size_t whole = count / WIDTH * WIDTH, padded = ms_round_up(count, WIDTH);
    for (size_t i = 0; i < whole; i += WIDTH)
        store(residuals + i, load(y + i) - load(values + i));
    for (size_t i = whole; i < padded; i++)
        residuals[i] = i < count ? y[i] - values[i] : 0;
    return dot(padded, residuals, residuals);
}

enum { TILE = 3 };

/* With constant sizes, the TILE^2 sums stay in registers. A diagonal tile fills its upper half. */
INLINE void gram_tile(size_t count, size_t height, size_t length, bool diagonal,
                      const double *const *left, const double *const *right, double *out,
                      size_t stride)
{
    vector sums[TILE][TILE];
    for (size_t j = 0; j < length; j++)
        for (size_t i = 0; i < (diagonal ? j + 1 : height); i++)
            sums[j][i] = load(left[i]) * load(right[j]);
    for (size_t row = WIDTH; row < count; row += WIDTH)
        for (size_t j = 0; j < length; j++)
            for (size_t i = 0; i < (diagonal ? j + 1 : height); i++)
                sums[j][i] = MULTIPLY_ADD(load(left[i] + row), load(right[j] + row), sums[j][i]);
    for (size_t j = 0; j < length; j++)
        for (size_t i = 0; i < (diagonal ? j + 1 : height); i++)
            out[j * stride + i] += sum_lanes(sums[j][i]);
}

static void gram(size_t count, size_t size, const double *const *columns, double *out)
{
    size_t remainder = size % TILE;
    if (remainder == 1)
        out[0] += dot(count, columns[0], columns[0]);
    if (remainder == 2)
        gram_tile(count, 2, 2, true, columns, columns, out, size);
    for (size_t j = remainder; j < size; j += TILE) {
        if (remainder == 1)
            gram_tile(count, 1, TILE, false, columns, columns + j, out + j * size, size);
        if (remainder == 2)
            gram_tile(count, 2, TILE, false, columns, columns + j, out + j * size, size);
        for (size_t i = remainder; i < j; i += TILE)
            gram_tile(count, TILE, TILE, false, columns + i, columns + j, out + j * size + i, size);
        gram_tile(count, TILE, TILE, true, columns + j, columns + j, out + j * size + j, size);
    }
}

/* A column with a smaller sum of squares counts as zero, since its reflector could overflow. */
#define MIN_SUM_OF_SQUARES 1e-300

static void qr_update(size_t count, size_t size, double *const *columns, double *r)
{
    for (size_t k = 0; k < size; k++) {
        const double *pivot = columns[k];
        double tail_squares = dot(count, pivot, pivot);
        if (tail_squares < MIN_SUM_OF_SQUARES)
            continue;
        double diagonal = r[k * size + k];
        double norm = -copysign(sqrt(diagonal * diagonal + tail_squares), diagonal);
        double v0 = diagonal - norm;
        double weight = 1 / (norm * v0);
        r[k * size + k] = norm;
        for (size_t j = k + 1; j < size; j++) {
            double *column = columns[j];
            double multiple = (v0 * r[j * size + k] + dot(count, pivot, column)) * weight;
            r[j * size + k] += multiple * v0;
            for (size_t i = 0; i < count; i += WIDTH)
                store(column + i, MULTIPLY_ADD(splat(multiple), load(pivot + i), load(column + i)));
        }
    }
}

/* This is the outer-product form of the factorisation, whose updates are independent of each other.
 * Working from the right leaves the multipliers unscaled until their last use. */
static void ldl_factor(size_t size, const double *matrix, const double *diagonal, double min_pivot,
                       double *rows, double *inverses)
{
    size_t stride = ms_round_up(size + 1, WIDTH);
    vector lane;
    for (int i = 0; i < WIDTH; i++)
        lane[i] = i;
    for (size_t j = 0; j < stride; j += WIDTH, lane += WIDTH)
        for (size_t k = 0; k < size && k < j + WIDTH; k++)
            store(rows + k * stride + j,
                  keep_if(lane <= (double)size, load(matrix + k * (size + 1) + j)));
    double pivot = size ? rows[0] + diagonal[0] : 0;
    for (size_t k = 0; k < size; k++) {
        double *row = rows + k * stride;
        double inverse = inverses[k] = 1 / (pivot > min_pivot ? pivot : min_pivot);
        if (k + 1 < size) /* computed early, so that the next division can begin */
            pivot = row[stride + k + 1] - row[k + 1] * (inverse * row[k + 1]) + diagonal[k + 1];
        for (size_t end = stride; end > k + 1; end -= WIDTH) {
            double *column = rows + end - WIDTH;
            vector scaled = inverse * load(column + k * stride);
            for (size_t i = k + 1; i < (end < size ? end : size); i++)
                store(column + i * stride,
                      MULTIPLY_ADD(splat(row[i]), -scaled, load(column + i * stride)));
            store(column + k * stride, scaled);
        }
    }
}
