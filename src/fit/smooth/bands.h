/* A design matrix in which each row's nonzero values lie in a few runs of four columns, as those of
 * cubic B-splines and of factors do. Its products cost the same however many knots or levels there
 * are. */
#pragma once

#include "numeric/matrix.h"

#include <stdint.h>

enum { MS_BAND_WIDTH = 4 };

/* Row i has `values[4 i]` to `values[4 i + 3]` in the columns from `first + starts[i]` on. Those
 * that reach into the next band's columns are 0. */
typedef struct ms_band {
    size_t first;
    size_t start_count; /* every start is below this */
    uint16_t *starts;
    double *values;
} ms_band;

typedef struct ms_bands {
    size_t rows;
    size_t columns;
    MS_LIST(ms_band) list;
} ms_bands;

/* The length of a vector of coefficients: the last band may reach past the last column. */
static inline size_t ms_bands_padded(const ms_bands *bands)
{
    return bands->columns + MS_BAND_WIDTH - 1;
}

/* Appends a band of zeros that has `columns` columns, and returns it in `*band`. */
ms_status ms_bands_add(ms_task *task, size_t columns, ms_arena *arena, ms_bands *bands,
                       ms_band **band);

/* Appends one column, within the last band if every row has room for it there. */
ms_status ms_bands_add_column(ms_task *task, const double *column, ms_arena *arena,
                              ms_bands *bands);

/* values += X coefficients */
void ms_bands_apply(const ms_bands *bands, const double *coefficients, double *values);

/* products = X' vector */
void ms_bands_dots(const ms_bands *bands, const double *vector, double *products);

/* Writes both triangles of X' diag(weights) X, whose order is ms_bands_padded(). */
ms_status ms_bands_gram(ms_task *task, const ms_bands *bands, const double *weights,
                        ms_matrix gram);

/* Writes x' A x for each row x, where A is symmetric and of that order. */
void ms_bands_quadratic_forms(const ms_bands *bands, ms_matrix a, double *forms);
