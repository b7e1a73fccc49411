#include "fit/nonlinear/residuals.h"

#include <math.h>

ms_status ms_residuals_init(ms_residuals *residuals, ms_task *task, const ms_kernels *kernels,
                            const ms_target *target, size_t block_rows, ms_arena *arena)
{
    *residuals = (ms_residuals){.target = target, .kernels = kernels};
    bool quadratic = ms_likelihood_is_quadratic(&target->data->likelihood);
    MS_ALLOC(task, arena, residuals->values, (quadratic ? 2 : 4) * block_rows);
    residuals->scales = residuals->values + block_rows;
    if (!quadratic) {
        residuals->means = residuals->scales + block_rows;
        residuals->eta = residuals->means + block_rows;
    }
    return MODSEL_OK;
}

double ms_working_response(const ms_target *target, size_t i)
{
    return ms_target_starting_predictor(target, i) - (target->offset ? target->offset[i] : 0);
}

static void weight_least_squares(ms_residuals *r, size_t first, const double *fitted)
{
    const ms_target *target = r->target;
    for (size_t i = 0; i < r->count; i++)
        r->values[i] = target->y[first + i] - fitted[i];
    for (size_t i = 0; target->offset && i < r->count; i++)
        r->values[i] -= target->offset[first + i];
    if (!target->weights)
        return;
    ms_kernels_map(MS_OP_SQRT, r->count, target->weights + first, r->scales);
    for (size_t i = 0; i < r->count; i++)
        r->values[i] *= r->scales[i];
}

/* Turns the working terms at `r->eta` into a least-squares problem. */
static void find_working_residuals(ms_residuals *r, size_t first, double *deviance)
{
    const ms_target *target = r->target;
    ms_working_terms_at(&target->data->likelihood, r->count, target->y + first,
                        ms_from_row(target->weights, first), r->eta,
                        &(ms_working_terms){r->scales, r->values, .means = r->means}, deviance);
    ms_kernels_map(MS_OP_SQRT, r->count, r->scales, r->scales);
    for (size_t i = 0; i < r->count; i++)
        r->values[i] *= r->scales[i];
}

static void find_starting_residuals(ms_residuals *r, size_t first, const double *fitted)
{
    const ms_target *target = r->target;
    for (size_t i = 0; i < r->count; i++)
        r->eta[i] = ms_target_starting_predictor(target, first + i);
    find_working_residuals(r, first, NULL);
    for (size_t i = 0; i < r->count; i++) {
        double residual = r->eta[i] - (target->offset ? target->offset[first + i] : 0) - fitted[i];
        r->values[i] = r->scales[i] == 0 ? 0 : r->scales[i] * residual;
    }
}

static double linked_deviance(ms_residuals *r, bool with_residuals, size_t first,
                              const double *fitted)
{
    const ms_target *target = r->target;
    bool finite = true;
    for (size_t i = 0; i < r->count; i++) {
        r->eta[i] = fitted[i] + (target->offset ? target->offset[first + i] : 0);
        finite &= fabs(r->eta[i]) < INFINITY;
    }
    double deviance = INFINITY;
    if (finite && with_residuals)
        find_working_residuals(r, first, &deviance);
    else if (finite)
        deviance = ms_deviance(&target->data->likelihood, r->count, target->y + first,
                               ms_from_row(target->weights, first), r->eta, NULL);
    return deviance;
}

double ms_residuals_find(ms_residuals *residuals, ms_residual_kind wanted, size_t first,
                         size_t count, const double *fitted)
{
    const ms_target *target = residuals->target;
    size_t padded = (count + residuals->kernels->width - 1) & ~(residuals->kernels->width - 1);
    if (count != residuals->count) {
        for (size_t i = 0; i < padded; i++) {
            residuals->values[i] = 0;
            residuals->scales[i] = i < count;
        }
        residuals->count = count;
    }
    if (ms_likelihood_is_quadratic(&target->data->likelihood) && !target->weights &&
        !target->offset)
        return residuals->kernels->residuals(count, target->y + first, fitted, residuals->values);
    if (ms_likelihood_is_quadratic(&target->data->likelihood))
        weight_least_squares(residuals, first, fitted);
    else if (wanted == MS_STARTING_RESIDUALS)
        find_starting_residuals(residuals, first, fitted);
    else
        return linked_deviance(residuals, wanted == MS_WORKING_RESIDUALS, first, fitted);
    return residuals->kernels->dot(padded, residuals->values, residuals->values);
}
