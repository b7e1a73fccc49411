#include "fit/grouped/arrow.h"

#include <math.h>
#include <string.h>

/* A pivot below this share of its diagonal entry is the rounding error of normal equations. */
static const double MIN_PIVOT = 1e-11;
/* A scaled coefficient below this takes no part in a dependence. */
static const double MIN_COEFFICIENT = 1e-5;

ms_status ms_arrow_allocate(ms_task *task, ms_arena *arena, ms_arrow *arrow)
{
    MS_ALLOC(task, arena, arrow->entries, ms_arrow_order(arrow) * ms_arrow_width(arrow));
    return MODSEL_OK;
}

/* Returns the unknown that a column stands for in the row of `unknown`. */
static size_t unknown_at(const ms_arrow *arrow, size_t unknown, size_t column)
{
    return column < arrow->block_size ? unknown - unknown % arrow->block_size + column
                                      : ms_arrow_border_start(arrow) + column - arrow->block_size;
}

size_t ms_arrow_factor(const ms_arrow *normal, const double *damping, ms_arrow *factor)
{
    const size_t order = ms_arrow_order(normal), width = ms_arrow_width(normal);
    size_t rank = 0;
    memcpy(factor->entries, normal->entries, order * width * sizeof(double));
    for (size_t u = 0; u < order; u++) {
        double *row = ms_arrow_row(factor, u);
        const size_t own = ms_arrow_column(factor, u);
        const double pivot = row[own] + (damping ? damping[u] : 0);
        if (!(pivot > MIN_PIVOT * ms_arrow_diagonal(normal, u) && pivot < INFINITY)) {
            memset(row, 0, width * sizeof *row);
            continue;
        }
        rank++;
        row[own] = sqrt(pivot);
        for (size_t c = own + 1; c < width; c++)
            row[c] /= row[own];
        for (size_t c = own + 1; c + 1 < width; c++) {
            double *later = ms_arrow_row(factor, unknown_at(factor, u, c));
            for (size_t k = c; row[c] != 0 && k < width; k++)
                later[k] -= row[c] * row[k];
        }
    }
    return rank;
}

/* Solves for the unknowns from `first` up to `last`, given the later ones. */
static void substitute(const ms_arrow *factor, size_t first, size_t last, double *z)
{
    for (size_t u = last; u-- > first;) {
        const double *row = ms_arrow_row(factor, u);
        const size_t own = ms_arrow_column(factor, u);
        for (size_t c = own + 1; c + 1 < ms_arrow_width(factor); c++)
            z[u] -= row[c] * z[unknown_at(factor, u, c)];
        z[u] = row[own] > 0 ? z[u] / row[own] : 0;
    }
}

void ms_arrow_back_substitute(const ms_arrow *factor, double *z)
{
    substitute(factor, 0, ms_arrow_order(factor), z);
}

void ms_arrow_mark_dependent(const ms_arrow *normal, const ms_arrow *factor, double *work,
                             bool *dependent)
{
    const size_t order = ms_arrow_order(factor), start = ms_arrow_border_start(factor);
    memset(work, 0, order * sizeof *work);
    for (size_t u = 0; u < order; u++) {
        if (ms_arrow_diagonal(factor, u) > 0)
            continue;
        const size_t own = ms_arrow_column(factor, u), first = u < start ? u - own : 0;
        dependent[u] = true;
        for (size_t v = first; v < u; v++)
            work[v] = ms_arrow_row(factor, v)[own];
        substitute(factor, first, u, work);
        for (size_t v = first; v < u; v++) {
            dependent[v] |= fabs(work[v]) * sqrt(ms_arrow_diagonal(normal, v)) >
                            MIN_COEFFICIENT * sqrt(ms_arrow_diagonal(normal, u));
            work[v] = 0;
        }
    }
}
