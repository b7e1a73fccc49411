#include "fit/nonlinear/residuals.h"

#include <math.h>

ms_status ms_residuals_init(ms_residuals *residuals, ms_task *task, const ms_kernels *kernels,
                            const ms_target *target, size_t block_rows, ms_arena *arena)
{
    *residuals = (ms_residuals){.target = target, .kernels = kernels};
    MS_ALLOC(task, arena, residuals->values,
             (ms_is_least_squares(target->data) ? 2 : 4) * block_rows);
    residuals->scales = residuals->values + block_rows;
    if (!ms_is_least_squares(target->data)) {
        residuals->means = residuals->scales + block_rows;
        residuals->slopes = residuals->means + block_rows;
    }
    return MODSEL_OK;
}

/* These are the starting means of R's binomial and Poisson families. */
static double starting_mean(const ms_target *target, size_t i)
{
    const ms_data *data = target->data;
    double y = target->y[i], weight = target->weights ? target->weights[i] : 1;
    if (data->family == &ms_binomial)
        return (weight * y + 0.5) / (weight + 1);
    return data->family == &ms_poisson ? y + 0.1 : y;
}

double ms_working_response(const ms_target *target, size_t i)
{
    return target->data->link->apply(starting_mean(target, i)) -
           (target->offset ? target->offset[i] : 0);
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

/* McCullagh & Nelder (1989), section 2.5. */
static void score(ms_residuals *r, size_t first)
{
    const ms_target *target = r->target;
    target->data->family->variance(r->count, r->means, r->scales);
    for (size_t i = 0; i < r->count; i++) {
        double weight = target->weights ? target->weights[first + i] : 1;
        double root = sqrt(weight / r->scales[i]), scale = root * r->slopes[i];
        bool finite = fabs(scale) < INFINITY;
        r->values[i] = finite ? root * (target->y[first + i] - r->means[i]) : 0;
        r->scales[i] = finite ? scale : 0;
    }
}

static void score_response(ms_residuals *r, size_t first, const double *fitted)
{
    const ms_target *target = r->target;
    for (size_t i = 0; i < r->count; i++)
        r->means[i] = target->data->link->apply(starting_mean(target, first + i));
    target->data->link->invert(r->count, r->means, r->means, r->slopes);
    score(r, first);
    for (size_t i = 0; i < r->count; i++) {
        double residual = ms_working_response(target, first + i) - fitted[i];
        r->values[i] = r->scales[i] == 0 ? 0 : r->scales[i] * residual;
    }
}

static double linked_deviance(ms_residuals *r, bool scores, size_t first, const double *fitted)
{
    const ms_target *target = r->target;
    bool finite = true;
    for (size_t i = 0; i < r->count; i++) {
        r->means[i] = fitted[i] + (target->offset ? target->offset[first + i] : 0);
        finite &= fabs(r->means[i]) < INFINITY;
    }
    if (!finite)
        return INFINITY;
    const ms_data *data = target->data;
    const double *y = target->y + first,
                 *weights = target->weights ? target->weights + first : NULL;
    double tails = ms_tail_deviance(data->family, data->link, r->count, y, r->means, weights, NULL);
    data->link->invert(r->count, r->means, r->means, scores ? r->slopes : NULL);
    if (scores)
        score(r, first);
    return data->family->deviance(r->count, y, r->means, weights, NULL) + tails;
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
    if (ms_is_least_squares(target->data) && !target->weights && !target->offset)
        return residuals->kernels->residuals(count, target->y + first, fitted, residuals->values);
    if (ms_is_least_squares(target->data))
        weight_least_squares(residuals, first, fitted);
    else if (wanted == MS_STARTING_RESIDUALS)
        score_response(residuals, first, fitted);
    else
        return linked_deviance(residuals, wanted == MS_WORKING_RESIDUALS, first, fitted);
    return residuals->kernels->dot(padded, residuals->values, residuals->values);
}
