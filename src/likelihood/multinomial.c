/* The multinomial family, and the softmax function that gives its probabilities. */
#include "expr/kernels/kernels.h"
#include "likelihood/classes.h"
#include "likelihood/family.h"
#include "table/rows.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BLOCK = MS_LIKELIHOOD_BLOCK };

size_t ms_classes_occurring(size_t count, const double *y, bool *occurs)
{
    size_t found = 0;
    memset(occurs, 0, MS_MAX_CLASSES * sizeof *occurs);
    for (size_t i = 0; i < count; i++) {
        found += !occurs[(size_t)y[i]];
        occurs[(size_t)y[i]] = true;
    }
    return found;
}

/* Each row's largest predictor is subtracted first, so that exp() cannot overflow. */
static double softmax_block(ms_matrix eta, const double *y, const double *weights)
{
    double largest[BLOCK], sums[BLOCK] = {0}, observed[BLOCK], deviance = 0;
    for (size_t i = 0; i < eta.rows; i++) {
        largest[i] = -INFINITY;
        sums[i] = 0;
    }
    for (size_t k = 0; k < eta.columns; k++) {
        const double *column = ms_matrix_column(eta, k);
        for (size_t i = 0; i < eta.rows; i++)
            largest[i] = column[i] > largest[i] ? column[i] : largest[i];
    }
    for (size_t i = 0; y && i < eta.rows; i++)
        observed[i] = ms_matrix_column(eta, (size_t)y[i])[i] - largest[i];
    for (size_t k = 0; k < eta.columns; k++) {
        double *column = ms_matrix_column(eta, k);
        for (size_t i = 0; i < eta.rows; i++)
            column[i] -= largest[i];
        ms_kernels_map(MS_OP_EXP, eta.rows, column, column);
        for (size_t i = 0; i < eta.rows; i++)
            sums[i] += column[i];
    }
    for (size_t k = 0; k < eta.columns; k++) {
        double *column = ms_matrix_column(eta, k);
        for (size_t i = 0; i < eta.rows; i++)
            column[i] /= sums[i];
    }
    if (!y)
        return 0;
    ms_kernels_map(MS_OP_LOG, eta.rows, sums, sums);
    for (size_t i = 0; i < eta.rows; i++)
        if (ms_weight(weights, i) > 0)
            deviance += 2 * ms_weight(weights, i) * (sums[i] - observed[i]);
    return deviance;
}

double ms_softmax_deviance(ms_matrix eta, const double *y, const double *weights)
{
    double deviance = 0;
    for (size_t first = 0; first < eta.rows; first += BLOCK)
        deviance += softmax_block(
            ms_matrix_part(eta, first, ms_min_size(eta.rows - first, BLOCK), 0, eta.columns),
            ms_from_row(y, first), ms_from_row(weights, first));
    return deviance;
}

void ms_softmax(ms_matrix eta)
{
    ms_softmax_deviance(eta, NULL, NULL);
}

double ms_likeliest_class(ms_matrix probabilities, size_t row)
{
    size_t best = 0;
    for (size_t k = 0; k < probabilities.columns; k++) {
        double probability = ms_matrix_column(probabilities, k)[row];
        if (isnan(probability))
            return NAN;
        if (probability > ms_matrix_column(probabilities, best)[row])
            best = k;
    }
    return (double)best;
}

double ms_class_outcome(ms_matrix probabilities, size_t row, double y)
{
    double likeliest = ms_likeliest_class(probabilities, row);
    double probability = fmax(ms_matrix_column(probabilities, (size_t)y)[row], DBL_EPSILON);
    return isnan(likeliest) ? NAN : likeliest == y ? probability : -probability;
}

double ms_class_draw(ms_matrix probabilities, size_t row, ms_random *random)
{
    double remaining = ms_random_uniform(random);
    size_t k = 0;
    for (; k + 1 < probabilities.columns; k++)
        if ((remaining -= ms_matrix_column(probabilities, k)[row]) < 0)
            break;
    return (double)k;
}

static const char *check(double y, double weight)
{
    (void)weight;
    return y == nearbyint(y) ? NULL : "a whole number, as the code of a class";
}

static void unit_deviances(const ms_observations *rows, double *deviances)
{
    for (size_t i = 0; i < rows->count; i++)
        deviances[i] = -2 * log(fabs(rows->mean[i]));
}

static double saturated_nll(double y, double weight, const double *noise)
{
    (void)y, (void)weight, (void)noise;
    return 0;
}

const ms_family ms_multinomial = {
    .name = "multinomial",
    .default_link = &ms_link_logit,
    .canonical_link = &ms_link_logit,
    .convex_links = (const ms_link *const[]){&ms_link_logit, NULL},
    .is_discrete = true,
    .is_categorical = true,
    .max_mean = 1,
    .check = check,
    .unit_deviances = unit_deviances,
    .saturated_nll = saturated_nll,
};
