/* Scans a fit's residuals for local peaks and for sinusoids, which suggest starting values. */
#pragma once

#include "fit/nonlinear/sampler.h"

enum { MS_MAX_FEATURES = 10 };

/* Residuals in the order of some abscissa. */
typedef struct ms_series {
    size_t count; /* 0 where there is nothing to scan */
    uint32_t *rows;
    double *x;   /* the abscissa, mapped onto [0, 1] */
    double span; /* its range before that */
    /* The score and the Fisher information for a shift of each row's linear predictor. The scores
     * sum to 0, and are scaled so that the information is their variance. */
    double *scores, *weights;
} ms_series;

typedef struct ms_features {
    ms_feature items[MS_MAX_FEATURES];
    size_t count;
} ms_features;

/* `abscissa` and `fitted` have a value for each of the target's rows. */
ms_status ms_series_make(ms_task *task, const ms_target *target, const double *abscissa,
                         const double *fitted, ms_arena *arena, ms_series *series);

/* Finds the runs of rows, of any length, that differ most from the rows on either side. */
ms_status ms_scan_for_peaks(ms_task *task, const ms_series *series, ms_features *features);

/* Finds the periodogram's highest peaks up to `nyquist` cycles and, for uneven rows, beyond. */
ms_status ms_scan_for_frequencies(ms_task *task, const ms_series *series, double nyquist,
                                  ms_features *features);
