/* Scans residuals with a moving window of every width, and with a periodogram. Both are score
 * tests, so weights and families need no special care. */
#include "fit/nonlinear/scan.h"

#include "numeric/periodogram.h"
#include "resample/labels.h"

#include <math.h>

/* Side lobes have under 5% of a peak's power, and the aliases worth trying far more. */
#define MIN_RELATIVE_POWER 0.25
/* A gap within this many steps of a whole number of them is on a grid, printed with few digits. */
#define GRID_TOLERANCE 0.02

enum {
    LOCAL_PEAKS = 3, /* few, since each costs several descents */
    PEAKS_BELOW_NYQUIST = 4,
    PEAKS_ABOVE_NYQUIST = MS_MAX_FEATURES - PEAKS_BELOW_NYQUIST,
    /* How far beyond the Nyquist limit uneven rows are scanned. These bound only the cost. */
    CYCLES_PER_ROW = 256,
    MAX_UNEVEN_CYCLES = 1 << 16,
    MAX_CYCLES = 1 << 20,
    MAX_STEPS_IN_MIN_GAP = 100 /* a finer grid is treated as uneven spacing */
};

/* Centres and scales the scores as ms_series describes, and returns false if they are constant. */
static bool standardise(size_t count, double *scores, double *weights)
{
    double score = 0, weight = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        score += scores[i];
        weight += weights[i];
    }
    for (size_t i = 0; i < count; i++) {
        scores[i] -= weights[i] * (score / weight);
        squares += weights[i] > 0 ? scores[i] / weights[i] * scores[i] : 0;
    }
    double sigma = sqrt(squares / (double)count);
    for (size_t i = 0; i < count; i++)
        scores[i] /= sigma;
    return sigma > 0 && sigma < INFINITY;
}

ms_status ms_series_make(ms_task *task, const ms_target *target, const double *abscissa,
                         const double *fitted, ms_arena *arena, ms_series *series)
{
    MS_SCRATCH(scratch);
    size_t count = target->rows.count;
    uint32_t *order;
    ms_residuals residuals;
    *series = (ms_series){0};
    MS_ALLOC(task, &scratch, order, count);
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(abscissa[i]) || !isfinite(fitted[i]))
            return MODSEL_OK;
        order[i] = (uint32_t)i;
    }
    MS_TRY(ms_sort_by_key(task, abscissa, order, count));
    MS_TRY(ms_residuals_init(&residuals, task, ms_kernels_at(0), target,
                             ms_round_up(count, MS_LANES), &scratch));
    ms_residuals_find(&residuals, MS_WORKING_RESIDUALS, 0, count, fitted);
    MS_ALLOC(task, arena, series->rows, count);
    MS_ALLOC(task, arena, series->x, 3 * count);
    series->scores = series->x + count;
    series->weights = series->scores + count;
    series->span = abscissa[order[count - 1]] - abscissa[order[0]];
    for (size_t i = 0; i < count; i++) {
        size_t at = order[i];
        series->rows[i] = (uint32_t)ms_rows_at(target->rows, at);
        series->x[i] = (abscissa[at] - abscissa[order[0]]) / series->span;
        series->scores[i] = residuals.scales[at] * residuals.values[at];
        series->weights[i] = residuals.scales[at] * residuals.scales[at];
    }
    if (isnormal(series->span) && standardise(count, series->scores, series->weights))
        series->count = count;
    return MODSEL_OK;
}

typedef struct window {
    size_t first, end;
    double statistic;
} window;

static window widen(window w, size_t margin, size_t count)
{
    return (window){w.first - ms_min_size(w.first, margin), ms_min_size(w.end + margin, count),
                    w.statistic};
}

/* Returns half the chi-square for a window's mean against that of its flanks, which a linear trend
 * does not affect. `scores` and `weights` are cumulative sums. */
static double contrast(const double *scores, const double *weights, window w, size_t count)
{
    window all = widen(w, w.end - w.first, count);
    double weight = weights[w.end] - weights[w.first];
    double fraction = weight / (weights[all.end] - weights[all.first]);
    double score =
        scores[w.end] - scores[w.first] - fraction * (scores[all.end] - scores[all.first]);
    return fraction > 0 && fraction < 1 ? score * score / (2 * weight * (1 - fraction)) : 0;
}

ms_status ms_scan_for_peaks(ms_task *task, const ms_series *series, ms_features *features)
{
    MS_SCRATCH(scratch);
    size_t count = series->count;
    double *scores, *weights;
    MS_ALLOC(task, &scratch, scores, count + 1);
    MS_ALLOC(task, &scratch, weights, count + 1);
    for (size_t i = 0; i < count; i++) {
        scores[i + 1] = scores[i] + series->scores[i];
        weights[i + 1] = weights[i] + series->weights[i];
    }
    window found[LOCAL_PEAKS];
    for (features->count = 0; features->count < LOCAL_PEAKS; features->count++) {
        window best = {0};
        for (size_t width = 2; 3 * width <= count; width += width / 2)
            for (window w = {0, width, 0}; w.end <= count;
                 w.first += 1 + width / 4, w.end = w.first + width) {
                w.statistic = contrast(scores, weights, w, count);
                bool wins = w.statistic > best.statistic;
                for (size_t k = 0; wins && k < features->count; k++)
                    wins = w.end <= found[k].first || w.first >= found[k].end;
                best = wins ? w : best;
            }
        if (best.statistic == 0)
            break;
        size_t width = best.end - best.first;
        found[features->count] = widen(best, width, count);
        /* The best window cuts a peak off at about a third of its height. */
        best = widen(best, 1 + width / 4, count);
        features->items[features->count] =
            (ms_feature){.rows = {series->rows + best.first, 0, best.end - best.first},
                         .significance = best.statistic - log((double)count)};
    }
    return MODSEL_OK;
}

/* On a grid, even one with gaps, frequencies above half a cycle per step are aliases (Eyer &
 * Bartholdi 1999). The limit is infinite for other rows. */
static double aliasing_limit(const ms_series *series)
{
    const double *x = series->x;
    double min_gap = 1;
    for (size_t i = 1; i < series->count; i++)
        min_gap = x[i] > x[i - 1] ? fmin(min_gap, x[i] - x[i - 1]) : min_gap;
    for (int steps = 1; steps <= MAX_STEPS_IN_MIN_GAP; steps++) {
        size_t i = 1;
        while (i < series->count &&
               fabs(remainder((x[i] - x[i - 1]) * steps / min_gap, 1)) < GRID_TOLERANCE)
            i++;
        if (i == series->count)
            return steps / min_gap / 2;
    }
    return INFINITY;
}

/* Appends up to `max` of the most significant local maxima among frequencies `first` to `end`. */
static void add_peaks(const ms_series *series, const double *power, size_t first, size_t end,
                      double nyquist, size_t max, ms_features *features)
{
    ms_feature *peaks = features->items + features->count;
    size_t count = 0;
    for (size_t k = first; k < end; k++) {
        double before = power[k - 1], here = power[k], after = power[k + 1];
        if (!(here > before && here >= after) ||
            (count == max && here <= peaks[max - 1].significance + log(nyquist)))
            continue;
        /* The peak is interpolated as the vertex of the parabola through the three. */
        double shift = (after - before) / (2 * (2 * here - before - after));
        double cycles = ((double)k + shift) / MS_OVERSAMPLING;
        double significance = here + shift * (after - before) / 4 - log(fmax(cycles, nyquist));
        size_t slot = count;
        count += count < max;
        for (; slot > 0 && peaks[slot - 1].significance < significance; slot--)
            if (slot < max)
                peaks[slot] = peaks[slot - 1];
        if (slot < max)
            peaks[slot] = (ms_feature){{series->rows, 0, series->count}, cycles, significance, 0};
    }
    features->count += count;
}

ms_status ms_scan_for_frequencies(ms_task *task, const ms_series *series, double nyquist,
                                  ms_features *features)
{
    MS_SCRATCH(scratch);
    features->count = 0;
    if (series->count == 0)
        return MODSEL_OK;
    double uneven = (double)ms_min_size(CYCLES_PER_ROW * series->count, MAX_UNEVEN_CYCLES);
    double cycles = fmin(fmin(fmax(nyquist, uneven), aliasing_limit(series)), MAX_CYCLES);
    size_t end = (size_t)(cycles * MS_OVERSAMPLING) + 1;
    size_t split = ms_min_size((size_t)(nyquist * MS_OVERSAMPLING) + 1, end);
    double *power, weight = 0, highest = 0;
    MS_ALLOC(task, &scratch, power, end + 1);
    MS_TRY(ms_periodogram(task, series->count, series->x, series->scores, end + 1, power));
    for (size_t i = 0; i < series->count; i++)
        weight += series->weights[i];
    for (size_t k = 0; k <= end; k++) {
        power[k] /= weight;
        highest = power[k] > highest ? power[k] : highest;
    }
    ms_features peaks = {0};
    add_peaks(series, power, 1, split, nyquist, PEAKS_BELOW_NYQUIST, &peaks);
    add_peaks(series, power, split, end, nyquist, PEAKS_ABOVE_NYQUIST, &peaks);
    for (const ms_feature *peak = peaks.items; peak < peaks.items + peaks.count; peak++)
        if (power[lround(peak->cycles * MS_OVERSAMPLING)] >= MIN_RELATIVE_POWER * highest)
            features->items[features->count++] = *peak;
    return MODSEL_OK;
}
