#include "fit/nonlinear/residuals.h"

#include <math.h>

ms_status ms_residuals_init(ms_residuals *residuals, ms_task *task, const ms_kernels *kernels,
                            const ms_target *target, size_t block_rows, ms_arena *arena)
{
    ms_residuals *r = residuals;
    *r = (ms_residuals){.target = target, .kernels = kernels};
    MS_ALLOC(task, arena, r->values, (ms_is_least_squares(target->data) ? 2 : 4) * block_rows);
    r->scales = r->values + block_rows;
    if (!ms_is_least_squares(target->data)) {
        r->means = r->scales + block_rows;
        r->slopes = r->means + block_rows;
    }
    return MODSEL_OK;
}

static double pulled_in(const ms_target *target, size_t i)
{
    const ms_data *data = target->data;
    double y = target->y[i], weight = target->weights ? target->weights[i] : 1;
    if (data->family == &ms_binomial)
        return (weight * y + 0.5) / (weight + 1);
    return data->family == &ms_poisson ? y + 0.1 : y;
}

double ms_working_response(const ms_target *target, size_t i)
{
    return target->data->link->apply(pulled_in(target, i)) -
           (target->offset ? target->offset[i] : 0);
}

static void weigh_plainly(ms_residuals *r, size_t first, const double *fitted)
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
        bool informs = fabs(scale) < INFINITY;
        r->values[i] = informs ? root * (target->y[first + i] - r->means[i]) : 0;
        r->scales[i] = informs ? scale : 0;
    }
}

static void score_response(ms_residuals *r, size_t first, const double *fitted)
{
    const ms_target *target = r->target;
    for (size_t i = 0; i < r->count; i++)
        r->means[i] = target->data->link->apply(pulled_in(target, first + i));
    target->data->link->invert(r->count, r->means, r->means, r->slopes);
    score(r, first);
    for (size_t i = 0; i < r->count; i++) {
        double miss = ms_working_response(target, first + i) - fitted[i];
        r->values[i] = r->scales[i] == 0 ? 0 : r->scales[i] * miss;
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

double ms_residuals_find(ms_residuals *residuals, ms_wanted wanted, size_t first, size_t count,
                         const double *fitted)
{
    ms_residuals *r = residuals;
    const ms_target *target = r->target;
    size_t padded = (count + r->kernels->width - 1) & ~(r->kernels->width - 1);
    if (count != r->count) {
        for (size_t i = 0; i < padded; i++) {
            r->values[i] = 0;
            r->scales[i] = i < count;
        }
        r->count = count;
    }
    if (ms_is_least_squares(target->data) && !target->weights && !target->offset)
        return r->kernels->misses(count, target->y + first, fitted, r->values);
    if (ms_is_least_squares(target->data))
        weigh_plainly(r, first, fitted);
    else if (wanted == MS_WANTS_RESPONSE)
        score_response(r, first, fitted);
    else
        return linked_deviance(r, wanted == MS_WANTS_SCORES, first, fitted);
    return r->kernels->dot(padded, r->values, r->values);
}
