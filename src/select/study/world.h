/* Where a study's training sets come from, and the points at which its fits are tested. */
#pragma once

#include "base/random.h"
#include "language/formula.h"
#include "likelihood/data.h"

typedef enum ms_design { MS_DESIGN_RANDOM, MS_DESIGN_FIXED, MS_DESIGN_BOOTSTRAP } ms_design;

typedef struct ms_world {
    ms_design design;
    /* The test points. For a random design its table has every column's values. */
    const ms_data *data;
    const double *truth; /* the mean at each test point; for the bootstrap, the response itself */
    double dispersion;   /* of the noise; 0 for the bootstrap */

    /* The truth's left side. Where the noise is added to a logarithm, the response less `floor`
     * is log-normal, and `dispersion` is the variance of its natural log. */
    ms_transform left;
    bool log_normal;
    double floor;

    /* For a random design: how each column before the response is drawn, and the true linear
     * predictor. */
    const ms_prior *draws;
    ms_expr formula;
    const double *parameters;
} ms_world;

/* One thread's training sets, each in the place of the last. Rows below the world's count are its
 * test points. */
typedef struct ms_sample {
    ms_data data;
    ms_rows rows;
    double *means;  /* the truth at each of `rows` */
    bool *held_out; /* for each test point: false where the bootstrap drew it */
    uint32_t *index;
} ms_sample;

/* Sets the left side, and Gaussian noise of this size, on its scale or on the response's. */
void ms_world_set_noise(ms_world *world, const ms_transform *left, double sigma,
                        ms_sigma_units units);

/* The true mean of each of `rows`. A MODSEL_ERROR_MODEL where it is impossible for the family. */
ms_status ms_world_means(ms_task *task, const ms_world *world, const ms_data *data, ms_rows rows,
                         double *means);

/* The variance of a response, at unit weight, whose true mean this is. */
double ms_world_variance(const ms_world *world, double mean);

ms_status ms_sample_new(ms_task *task, const ms_world *world, size_t rows, ms_arena *arena,
                        ms_sample *sample);

ms_status ms_sample_draw(ms_sample *sample, ms_task *task, const ms_world *world, size_t repeat);
