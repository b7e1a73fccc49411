#include "numeric/lanes.h"

#include "numeric/panels.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* A tile is the product of three panels with one. It fills the sixteen vector registers. */
enum { TILE_PANELS = 3, TILE_ROWS = TILE_PANELS * LANES };

ms_status ms_panels_new(ms_task *task, ms_arena *arena, size_t rows, size_t columns,
                        ms_panels *panels)
{
    /* Allocates whole tiles, padded by a cache line so that panels map to different cache sets. */
    size_t count = (columns + TILE_ROWS - 1) / TILE_ROWS * TILE_PANELS;
    *panels = (ms_panels){NULL, rows, (rows + 2) * LANES};
    MS_ALLOC(task, arena, panels->values, count * panels->stride);
    return MODSEL_OK;
}

FOR_EACH_PROCESSOR
static void centre(const double *const columns[2 * LANES], ms_weighted_rows rows, double *panel,
                   double means[LANES])
{
    const double *a = columns[0], *b = columns[1], *c = columns[2], *d = columns[3];
    size_t first = rows.index[0];
    const lanes pivot = {a[first], b[first], c[first], d[first]};
    lanes sum = {0};
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.index[i];
        __builtin_prefetch(columns[LANES + row % LANES] + row);
        lanes deviation = ((lanes){a[row], b[row], c[row], d[row]} - pivot) * rows.roots[i];
        LANES_AT(panel + i * LANES) = deviation;
        sum += deviation * rows.roots[i];
    }
    const lanes mean = sum / rows.weight;
    for (size_t i = 0; i < rows.count; i++)
        LANES_AT(panel + i * LANES) -= mean * rows.roots[i];
    LANES_AT(means) = pivot + mean;
}

void ms_panel_centre(const double *const columns[2 * MS_PANEL_COLUMNS],
                     const ms_weighted_rows *rows, double *panel, double means[MS_PANEL_COLUMNS])
{
    centre(columns, *rows, panel, means);
}

/* Adds the part of a tile that lies within the upper triangle. */
INLINED void add_totals(double totals[LANES][TILE_ROWS], size_t top, size_t left,
                        ms_matrix products)
{
    for (size_t j = 0; j < LANES && left + j < products.columns; j++) {
        double *column = ms_matrix_column(products, left + j) + top;
        if (top + TILE_ROWS <= left)
            for (size_t k = 0; k < TILE_ROWS; k += LANES)
                LANES_AT(column + k) += LANES_AT(&totals[j][k]);
        else
            for (size_t k = 0; top + k <= left + j; k++)
                column[k] += totals[j][k];
    }
}

/* Adds the tile of A'A that starts at row `top` and column `left`, within the upper triangle. */
INLINED void add_tile(ms_panels a, size_t top, size_t left, ms_matrix products)
{
    const double *row_panels = ms_panels_row(a, top / LANES, 0);
    const double *column_panel = ms_panels_row(a, left / LANES, 0);
    lanes sums[LANES][TILE_PANELS] = {0};
    for (size_t i = 0; i < a.rows * LANES; i += LANES)
        for (size_t j = 0; j < LANES; j++)
            for (size_t k = 0; k < TILE_PANELS; k++)
                sums[j][k] += LANES_AT(row_panels + k * a.stride + i) * column_panel[i + j];
    double totals[LANES][TILE_ROWS];
    for (size_t j = 0; j < LANES; j++)
        for (size_t k = 0; k < TILE_PANELS; k++)
            LANES_AT(&totals[j][k * LANES]) = sums[j][k];
    add_totals(totals, top, left, products);
}

FOR_EACH_PROCESSOR
static void gram(ms_panels a, ms_matrix products)
{
    for (size_t top = 0; top < products.columns; top += TILE_ROWS)
        for (size_t left = top; left < products.columns; left += LANES)
            add_tile(a, top, left, products);
}

#ifdef __x86_64__
#define AVX512 __attribute__((target("avx512f,fma")))

/* With AVX-512 a vector holds two rows of a panel, and there are registers for two tiles. The row
 * panel is multiplied as it is and with its pairs of columns exchanged, by the column panel's even
 * and odd columns, each duplicated as it is loaded. Those four products hold all sixteen sums. */
typedef __m512d paired_sums[2][TILE_PANELS][2][2]; /* by tile, panel, parity and exchange */

AVX512 INLINED void add_row_pair(const double *row_panels, size_t stride,
                                 const double *const column_panels[2], size_t i, __mmask8 mask,
                                 paired_sums sums)
{
    __m512d x[TILE_PANELS][2];
    for (size_t k = 0; k < TILE_PANELS; k++) {
        x[k][0] = _mm512_maskz_loadu_pd(mask, row_panels + k * stride + i);
        x[k][1] = _mm512_permutex_pd(x[k][0], _MM_SHUFFLE(1, 0, 3, 2));
    }
#pragma GCC unroll 4
    for (size_t c = 0; c < 4; c++) {
        const size_t tile = c / 2, odd = c % 2;
        __m512d y = _mm512_maskz_movedup_pd(mask, _mm512_loadu_pd(column_panels[tile] + i + odd));
        for (size_t k = 0; k < TILE_PANELS; k++)
            for (size_t e = 0; e < 2; e++)
                sums[tile][k][odd][e] = _mm512_fmadd_pd(x[k][e], y, sums[tile][k][odd][e]);
    }
}

AVX512 INLINED __m256d add_halves(__m512d sums)
{
    return _mm512_castpd512_pd256(sums) + _mm512_extractf64x4_pd(sums, 1);
}

AVX512 INLINED void add_two_tiles(ms_panels a, size_t top, size_t left, ms_matrix products)
{
    const double *row_panels = ms_panels_row(a, top / LANES, 0);
    const size_t second = left + LANES < products.columns ? left + LANES : left;
    const double *const column_panels[2] = {ms_panels_row(a, left / LANES, 0),
                                            ms_panels_row(a, second / LANES, 0)};
    paired_sums sums = {0};
    for (size_t row = 0; row + 1 < a.rows; row += 2)
        add_row_pair(row_panels, a.stride, column_panels, row * LANES, 0xFF, sums);
    if (a.rows % 2) /* this reads into the panels' padding */
        add_row_pair(row_panels, a.stride, column_panels, (a.rows - 1) * LANES, 0x0F, sums);
#pragma GCC unroll 2
    for (size_t tile = 0; tile < 2; tile++) {
        double totals[LANES][TILE_ROWS];
        for (size_t k = 0; k < TILE_PANELS; k++)
            for (size_t odd = 0; odd < 2; odd++) {
                const __m256d plain = add_halves(sums[tile][k][odd][0]);
                const __m256d exchanged = add_halves(sums[tile][k][odd][1]);
                LANES_AT(&totals[odd][k * LANES]) = _mm256_permute2f128_pd(plain, exchanged, 0x20);
                LANES_AT(&totals[odd + 2][k * LANES]) =
                    _mm256_permute2f128_pd(plain, exchanged, 0x13);
            }
        add_totals(totals, top, left + tile * LANES, products);
    }
}

AVX512 static void gram_avx512(ms_panels a, ms_matrix products)
{
    for (size_t top = 0; top < products.columns; top += TILE_ROWS)
        for (size_t left = top; left < products.columns; left += 2 * LANES)
            add_two_tiles(a, top, left, products);
}
#endif

void ms_panels_gram(ms_panels a, ms_matrix products)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) {
        gram_avx512(a, products);
        return;
    }
#endif
    gram(a, products);
}
