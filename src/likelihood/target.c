#include "likelihood/target.h"

#include "numeric/matrix.h"
#include "numeric/summary.h"

#include <float.h>
#include <math.h>

/* A scale is held just above the rounding error of a typical response, and where its inverse square
 * is finite. */
static const double RELATIVE_SCALE_FLOOR = 1e-13, MIN_SCALE_FLOOR = 1e-150;
/* A response of more standard deviations is an outlier, and its score is then too small to carry
 * its rounding error into the deviance. */
static const double MAX_DEVIATIONS = 1e6;

static ms_status gather(ms_task *task, ms_rows rows, const double *column, ms_arena *arena,
                        const double **values)
{
    double *buffer = NULL;
    if (column && rows.index)
        MS_ALLOC(task, arena, buffer, rows.count);
    *values = column ? ms_rows_gather(rows, column, buffer) : NULL;
    return MODSEL_OK;
}

double ms_transform_weight(const ms_data *data, const ms_transform *transform, size_t row)
{
    double weight = ms_weight(data->weights, row);
    if (!data->likelihood.propagates_sigma)
        return weight;
    return weight * exp(-2 * ms_transform_log_jacobian(transform, 1, &data->y[row]));
}

static ms_status apply_transform(ms_task *task, const ms_transform *transform, ms_arena *arena,
                                 ms_target *target)
{
    const ms_data *data = target->data;
    size_t count = target->rows.count;
    const double *y = target->y;
    if (!data->likelihood.family->is_quadratic) {
        target->error = "a transformed left side needs the gaussian family; use --link instead";
        return MODSEL_OK;
    }
    double *g;
    MS_ALLOC(task, arena, g, count);
    ms_transform_apply(transform, count, y, g);
    target->y = g;
    double log_jacobian = ms_transform_log_jacobian(transform, count, y);
    target->constant -= log_jacobian;
    for (size_t i = 0; i < count; i++) {
        if (isfinite(g[i]) &&
            (!data->likelihood.propagates_sigma || isnormal(target->weights[i])) &&
            (isfinite(log_jacobian) || isfinite(ms_transform_log_jacobian(transform, 1, &y[i]))))
            continue;
        target->error =
            ms_arena_printf(arena, "the left side %s in row %zu, where %s is %g",
                            isfinite(g[i]) ? "has no finite, non-zero slope, hence no likelihood,"
                                           : "is not finite",
                            ms_table_row_number(data->table, ms_rows_at(target->rows, i)),
                            data->table->columns[data->response].name, y[i]);
        MS_NEED(task, target->error);
        break;
    }
    return MODSEL_OK;
}

ms_status ms_target_make(ms_task *task, const ms_data *data, ms_rows rows,
                         const ms_transform *transform, ms_arena *arena, ms_target *target)
{
    *target = (ms_target){.data = data, .rows = rows};
    MS_TRY(gather(task, rows, data->y, arena, &target->y));
    MS_TRY(gather(task, rows, data->weights, arena, &target->weights));
    if (data->likelihood.offset) {
        double *sum;
        MS_ALLOC(task, arena, sum, rows.count);
        ms_data_add_offsets(data, &data->likelihood, rows, sum);
        target->offset = sum;
    } else {
        MS_TRY(gather(task, rows, data->offset, arena, &target->offset));
    }

    bool transformed = transform && transform->kind != MS_TRANSFORM_PLAIN;
    if (transformed && data->likelihood.propagates_sigma) {
        double *propagated;
        MS_ALLOC(task, arena, propagated, rows.count);
        for (size_t i = 0; i < rows.count; i++)
            propagated[i] = ms_transform_weight(data, transform, ms_rows_at(rows, i));
        target->weights = propagated;
    }

    const double *weights = target->weights;
    const ms_likelihood *likelihood = &data->likelihood;
    if (likelihood->family->is_quadratic && !weights)
        target->constant = (double)rows.count * likelihood->family->saturated_nll(0, 1, NULL);
    else
        target->constant = ms_saturated_nll(likelihood, rows.count, target->y, weights, NULL);
    if (ms_family_has_heavy_tails(likelihood->family))
        target->scale_floor =
            fmax(RELATIVE_SCALE_FLOOR * ms_geometric_distance(rows.count, target->y, NULL),
                 MIN_SCALE_FLOOR);
    if (transformed)
        MS_TRY(apply_transform(task, transform, arena, target));

    if (ms_data_estimates_variance(data)) {
        double squares = weights ? 0 : ms_dot(rows.count, target->y, target->y);
        for (size_t i = 0; weights && i < rows.count; i++)
            squares += target->y[i] * target->y[i] * weights[i];
        target->variance_floor =
            fmax(MS_RELATIVE_VARIANCE_FLOOR * squares / (double)rows.count, DBL_MIN);
    }
    return MODSEL_OK;
}

ms_status ms_target_under(ms_task *task, const ms_likelihood *likelihood, ms_arena *arena,
                          ms_target *target)
{
    ms_data *data = ms_arena_copy(arena, target->data, 1, sizeof *data);
    MS_NEED(task, target->data = data);
    data->likelihood = *likelihood;
    target->constant =
        ms_saturated_nll(likelihood, target->rows.count, target->y, target->weights, NULL);
    return MODSEL_OK;
}

double ms_target_dispersion(const ms_target *target, double deviance)
{
    const ms_data *data = target->data;
    if (!ms_data_estimates_variance(data))
        return data->likelihood.family->is_quadratic ? data->likelihood.known_variance : 1;
    double variance = deviance / (double)target->rows.count;
    return variance < target->variance_floor ? target->variance_floor : variance;
}

double ms_target_nll(const ms_target *target, double deviance)
{
    double n = (double)target->rows.count;
    double dispersion = ms_target_dispersion(target, deviance);
    /* deviance/dispersion is taken as n even at the variance floor, so that exact fits tie. */
    double misfit = ms_data_estimates_variance(target->data) ? n : deviance / dispersion;
    return target->constant + 0.5 * (misfit + n * log(dispersion));
}

double ms_target_deviance(const ms_target *target, const double *eta)
{
    return ms_deviance(&target->data->likelihood, target->rows.count, target->y, target->weights,
                       eta, NULL);
}

void ms_target_working_terms(const ms_target *target, const double *eta, double *weights,
                             double *residuals)
{
    ms_working_terms_at(&target->data->likelihood, target->rows.count, target->y, target->weights,
                        eta, &(ms_working_terms){weights, residuals, .drops_saturated = true},
                        NULL);
}

double ms_target_rounding(const ms_target *target)
{
    const ms_likelihood *likelihood = &target->data->likelihood;
    double sum = 0;
    for (size_t i = 0; i < target->rows.count; i++) {
        double size = target->y[i], variance;
        if (!likelihood->family->is_discrete) {
            likelihood->family->variance(&(ms_observations){1, NULL, &size, likelihood->noise},
                                         &variance);
            size = fmin(fabs(size) / sqrt(variance), MAX_DEVIATIONS);
        }
        sum += ms_weight(target->weights, i) * (size + 1);
    }
    return sum;
}

double ms_target_starting_predictor(const ms_target *target, size_t i)
{
    const ms_likelihood *likelihood = &target->data->likelihood;
    return likelihood->link->apply(
        likelihood->family->starting_mean(target->y[i], ms_weight(target->weights, i)));
}
