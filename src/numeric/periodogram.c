/* The periodogram by FFT, with the values spread onto a regular grid (Press & Rybicki 1989). The
 * frequencies are taken in bands, each shifted to zero, so that a small sample needs only a small
 * grid. */
#include "numeric/periodogram.h"

#include <math.h>
#include <string.h>

enum { MIN_GRID = 512 }; /* Each band costs a pass over the data, so none is very narrow. */

typedef struct grid {
    size_t size; /* a power of 2 */
    double *real, *imaginary;
    double *cosines, *sines; /* entry `half + k` is exp(-i pi k/half) */
    uint32_t *reversed;      /* each index with its bits reversed */
} grid;

static ms_status make_grid(ms_task *task, size_t size, ms_arena *arena, grid *g)
{
    g->size = size;
    MS_ALLOC(task, arena, g->real, 4 * size);
    MS_ALLOC(task, arena, g->reversed, size);
    g->imaginary = g->real + size;
    g->cosines = g->imaginary + size;
    g->sines = g->cosines + size;
    for (size_t half = 1; half < size; half *= 2)
        for (size_t k = 0; k < half; k++) {
            g->cosines[half + k] = cos(M_PI * (double)k / (double)half);
            g->sines[half + k] = -sin(M_PI * (double)k / (double)half);
            g->reversed[half + k] = g->reversed[k] + (uint32_t)(size / half / 2);
        }
    return MODSEL_OK;
}

/* Radix-2 Cooley-Tukey, on input in bit-reversed order. */
static void transform(const grid *g)
{
    double *restrict re = g->real, *restrict im = g->imaginary;
    for (size_t half = 1; half < g->size; half *= 2)
        for (size_t first = 0; first < g->size; first += 2 * half)
            for (size_t k = 0; k < half; k++) {
                size_t a = first + k, b = a + half;
                double c = g->cosines[half + k], s = g->sines[half + k];
                double x = c * re[b] - s * im[b], y = c * im[b] + s * re[b];
                re[b] = re[a] - x;
                im[b] = im[a] - y;
                re[a] += x;
                im[a] += y;
            }
}

/* Shifts frequency number `centre` to zero, and divides each value linearly between the two nearest
 * grid points. */
static void extirpolate(const grid *g, size_t count, const double *x, const double *values,
                        size_t centre)
{
    memset(g->real, 0, 2 * g->size * sizeof *g->real);
    for (size_t i = 0; i < count; i++) {
        double angle = -2 * M_PI * (double)centre * x[i] / MS_OVERSAMPLING;
        double re = values[i] * cos(angle), im = values[i] * sin(angle);
        double position = x[i] * (double)g->size / MS_OVERSAMPLING,
               fraction = position - floor(position);
        const uint32_t *at = &g->reversed[(size_t)position];
        g->real[at[0]] += (1 - fraction) * re;
        g->imaginary[at[0]] += (1 - fraction) * im;
        g->real[at[1]] += fraction * re;
        g->imaginary[at[1]] += fraction * im;
    }
}

ms_status ms_periodogram(ms_task *task, size_t count, const double *x, const double *values,
                         size_t frequencies, double *power)
{
    MS_SCRATCH(scratch);
    size_t size = MIN_GRID;
    while (size < 4 * count && size < 2 * frequencies)
        size *= 2;
    grid g;
    MS_TRY(make_grid(task, size, &scratch, &g));
    /* Linear interpolation damps amplitudes by sinc^2. Only the central half of a transform is
     * used, where that is mild. */
    size_t band = size / 2;
    double *corrections;
    MS_ALLOC(task, &scratch, corrections, band);
    for (size_t k = 0; k < band; k++) {
        double angle = M_PI * ((double)k / (double)size - 0.25);
        corrections[k] = angle == 0 ? 1 : pow(angle / sin(angle), 4);
    }
    for (size_t first = 0; first < frequencies; first += band) {
        MS_TRY(ms_task_poll(task));
        extirpolate(&g, count, x, values, first + band / 2);
        transform(&g);
        for (size_t k = 0; k < band && first + k < frequencies; k++) {
            size_t bin = (k + size - band / 2) & (size - 1);
            power[first + k] =
                corrections[k] * (g.real[bin] * g.real[bin] + g.imaginary[bin] * g.imaginary[bin]);
        }
    }
    return MODSEL_OK;
}
