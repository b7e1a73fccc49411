/* Gram matrices of selected rows of a table, which are packed directly into the kernel's layout.
 * BLAS would copy them twice more, which for a few hundred columns costs a third of its time. */
#pragma once

#include "numeric/matrix.h"

#include <stdint.h>

enum { MS_PANEL_COLUMNS = 4 };

/* Each panel holds four columns, by rows. */
typedef struct ms_panels {
    double *values;
    size_t rows;
    size_t stride; /* from one panel to the next */
} ms_panels;

ms_status ms_panels_new(ms_task *task, ms_arena *arena, size_t rows, size_t columns,
                        ms_panels *panels);

static inline double *ms_panels_row(ms_panels panels, size_t panel, size_t row)
{
    return panels.values + panel * panels.stride + row * MS_PANEL_COLUMNS;
}

typedef struct ms_weighted_rows {
    size_t count; /* at least 1 */
    const uint32_t *index;
    const double *roots; /* the square roots of the weights */
    double weight;       /* the sum of the weights, above 0 */
} ms_weighted_rows;

/* Fills `panel` with sqrt(weight) (x - mean) for the first four columns; a constant column gives
 * exactly 0. The other four columns are only prefetched. */
void ms_panel_centre(const double *const columns[2 * MS_PANEL_COLUMNS],
                     const ms_weighted_rows *rows, double *panel, double means[MS_PANEL_COLUMNS]);

/* Adds A'A to the upper triangle of `products`. */
void ms_panels_gram(ms_panels a, ms_matrix products);
