#include "numeric/lanes.h"

#include "fit/smooth/bands.h"

#include <string.h>

enum { CELL = MS_BAND_WIDTH * MS_BAND_WIDTH };

ms_status ms_bands_add(ms_task *task, size_t columns, ms_arena *arena, ms_bands *bands,
                       ms_band **band)
{
    ms_band made = {bands->columns,
                    .start_count = columns > MS_BAND_WIDTH ? columns - MS_BAND_WIDTH + 1 : 1};
    MS_ALLOC(task, arena, made.starts, bands->rows);
    MS_ALLOC(task, arena, made.values, MS_BAND_WIDTH * bands->rows);
    MS_PUSH(task, arena, &bands->list, made);
    bands->columns += columns;
    *band = &bands->list.items[bands->list.count - 1];
    return MODSEL_OK;
}

static bool is_empty(const ms_band *band, size_t row)
{
    const double *values = band->values + MS_BAND_WIDTH * row;
    return values[0] == 0 && values[1] == 0 && values[2] == 0 && values[3] == 0;
}

ms_status ms_bands_add_column(ms_task *task, const double *column, ms_arena *arena, ms_bands *bands)
{
    ms_band *band = bands->list.count > 0 ? &bands->list.items[bands->list.count - 1] : NULL;
    size_t place = band ? bands->columns - band->first : 0;
    for (size_t i = 0; band && i < bands->rows; i++)
        if (column[i] != 0 && place - band->starts[i] >= MS_BAND_WIDTH && !is_empty(band, i))
            band = NULL;
    if (!band) {
        MS_TRY(ms_bands_add(task, 0, arena, bands, &band));
        place = 0;
    }
    for (size_t i = 0; i < bands->rows; i++) {
        if (column[i] == 0)
            continue;
        if (place - band->starts[i] >= MS_BAND_WIDTH) {
            band->starts[i] = (uint16_t)place;
            band->start_count = place + 1;
        }
        band->values[MS_BAND_WIDTH * i + place - band->starts[i]] = column[i];
    }
    bands->columns++;
    return MODSEL_OK;
}

FOR_EACH_PROCESSOR static void apply_band(const ms_band *band, size_t rows,
                                          const double *coefficients, double *values)
{
    for (size_t i = 0; i < rows; i++) {
        const lanes terms =
            LANES_AT(band->values + LANES * i) * LANES_AT(coefficients + band->starts[i]);
        values[i] += (terms[0] + terms[2]) + (terms[1] + terms[3]);
    }
}

void ms_bands_apply(const ms_bands *bands, const double *coefficients, double *values)
{
    for (size_t b = 0; b < bands->list.count; b++) {
        const ms_band *band = &bands->list.items[b];
        apply_band(band, bands->rows, coefficients + band->first, values);
    }
}

void ms_bands_dots(const ms_bands *bands, const double *vector, double *products)
{
    memset(products, 0, ms_bands_padded(bands) * sizeof *products);
    for (size_t b = 0; b < bands->list.count; b++) {
        const ms_band band = bands->list.items[b];
        for (size_t i = 0; i < bands->rows; i++)
            for (size_t j = 0; j < MS_BAND_WIDTH; j++)
                products[band.first + band.starts[i] + j] +=
                    vector[i] * band.values[MS_BAND_WIDTH * i + j];
    }
}

/* Where the 4 by 4 product of a row is added: `steps` for each start of the two bands, and `stride`
 * from one of its columns to the next. */
typedef struct destination {
    double *values;
    size_t steps[2];
    size_t stride;
} destination;

FOR_EACH_PROCESSOR static void add_products(ms_band a, ms_band b, size_t rows,
                                            const double *weights, destination to)
{
    for (size_t i = 0; i < rows; i++) {
        const lanes weighted = LANES_AT(a.values + LANES * i) * weights[i];
        double *cell = to.values + a.starts[i] * to.steps[0] + b.starts[i] * to.steps[1];
        for (size_t j = 0; j < LANES; j++)
            LANES_AT(cell + j * to.stride) += weighted * b.values[LANES * i + j];
    }
}

/* Sums for different starts overlap in the Gram matrix, which stalls the processor's loads. With
 * enough rows it is quicker to keep them apart, in `cells` of one value for each row. */
static void add_block(ms_band a, ms_band b, size_t rows, const double *weights, double *cells,
                      ms_matrix gram)
{
    double *corner = ms_matrix_column(gram, b.first) + a.first;
    const size_t size = CELL * a.start_count * b.start_count;
    if (size > rows) {
        add_products(a, b, rows, weights, (destination){corner, {1, gram.stride}, gram.stride});
        return;
    }
    memset(cells, 0, size * sizeof *cells);
    add_products(a, b, rows, weights, (destination){cells, {CELL, CELL * a.start_count}, LANES});
    for (size_t column = 0; column < b.start_count; column++)
        for (size_t row = 0; row < a.start_count; row++)
            for (size_t k = 0; k < CELL; k++)
                corner[(column + k / LANES) * gram.stride + row + k % LANES] += *cells++;
}

ms_status ms_bands_gram(ms_task *task, const ms_bands *bands, const double *weights, ms_matrix gram)
{
    MS_SCRATCH(scratch);
    double *cells;
    MS_ALLOC(task, &scratch, cells, bands->rows);
    ms_matrix_clear(gram);
    for (size_t b = 0; b < bands->list.count; b++) {
        for (size_t a = 0; a <= b; a++)
            add_block(bands->list.items[a], bands->list.items[b], bands->rows, weights, cells,
                      gram);
        MS_TRY(ms_task_poll(task));
    }
    ms_matrix_mirror(gram);
    return MODSEL_OK;
}

FOR_EACH_PROCESSOR static void add_forms(ms_band a, ms_band b, size_t rows, ms_matrix matrix,
                                         double multiplier, double *forms)
{
    for (size_t i = 0; i < rows; i++) {
        const double *cell =
            matrix.values + (b.first + b.starts[i]) * matrix.stride + a.first + a.starts[i];
        lanes sum = {0};
        for (size_t j = 0; j < LANES; j++)
            sum += LANES_AT(cell + j * matrix.stride) * b.values[LANES * i + j];
        sum *= LANES_AT(a.values + LANES * i);
        forms[i] += multiplier * ((sum[0] + sum[2]) + (sum[1] + sum[3]));
    }
}

void ms_bands_quadratic_forms(const ms_bands *bands, ms_matrix a, double *forms)
{
    memset(forms, 0, bands->rows * sizeof *forms);
    for (size_t right = 0; right < bands->list.count; right++)
        for (size_t left = 0; left <= right; left++)
            add_forms(bands->list.items[left], bands->list.items[right], bands->rows, a,
                      left == right ? 1 : 2, forms);
}
