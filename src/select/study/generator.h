/* The data generator of a simulation study: it draws training sets and holds the test points. */
#pragma once

#include "language/formula.h"
#include "likelihood/data.h"

typedef enum ms_study_design {
    MS_DESIGN_RANDOM,
    MS_DESIGN_FIXED,
    MS_DESIGN_BOOTSTRAP
} ms_study_design;

typedef struct ms_generator {
    ms_study_design design;
    /* The test points. For a random design, the table holds values for every column. */
    const ms_data *data;
    const double *truth;  /* the mean at each test point; for the bootstrap, the response itself */
    double dispersion;    /* of the noise; 0 for the bootstrap */
    ms_likelihood errors; /* holds the true error structure, if there is one, and its values */

    /* The true response transform. If the noise is added to a logarithm, the response minus `floor`
     * is log-normal, and `dispersion` is the variance of its natural log. */
    ms_transform transform;
    bool log_normal;
    double floor;

    /* For a random design: how each column before the response is drawn, and the true linear
     * predictor. */
    const ms_prior *draws;
    ms_expr formula;
    const double *parameters;
} ms_generator;

/* One thread's training set, which each draw overwrites. The test points are its first rows. */
typedef struct ms_replicate {
    ms_data data;
    ms_rows rows;
    double *means;     /* the true mean at each of `rows` */
    double *variances; /* and the variance there at unit weight */
    bool *held_out;    /* for each test point: false where the bootstrap drew it */
    uint32_t *index;
} ms_replicate;

/* Sets the response transform, and Gaussian noise of sd `sigma` on the scale that `units` names. */
void ms_generator_set_noise(ms_generator *generator, const ms_transform *transform, double sigma,
                            ms_sigma_units units);

/* Computes each row's true mean. One that the family cannot have is a MODSEL_ERROR_MODEL. */
ms_status ms_generator_means(ms_task *task, const ms_generator *generator, const ms_data *data,
                             ms_rows rows, double *means);

/* Writes the marginal variances at unit weight of responses with these true means. The rows must be
 * consecutive. */
ms_status ms_generator_variances(ms_task *task, const ms_generator *generator, const ms_data *data,
                                 ms_rows rows, const double *means, double *variances);

ms_status ms_replicate_new(ms_task *task, const ms_generator *generator, size_t rows,
                           ms_arena *arena, ms_replicate *sample);

ms_status ms_replicate_draw(ms_replicate *sample, ms_task *task, const ms_generator *generator,
                            size_t repeat);
