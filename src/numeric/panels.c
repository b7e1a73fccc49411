#include "numeric/lanes.h"

#include "numeric/panels.h"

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

FOR_EACH_PROCESSOR
static void gram(ms_panels a, ms_matrix products)
{
    for (size_t top = 0; top < products.columns; top += TILE_ROWS)
        for (size_t left = top; left < products.columns; left += LANES)
            add_tile(a, top, left, products);
}

void ms_panels_gram(ms_panels a, ms_matrix products)
{
    gram(a, products);
}
