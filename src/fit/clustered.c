/* The sandwich covariance and the left-out residuals of grouped rows. Both work in the coordinates
 * in which the Fisher matrix is the identity, so that the hat matrix is Z Z'. */
#include "fit/clustered.h"

#include "fit/block_deletion.h"
#include "resample/groups.h"

#include <math.h>

/* Closer to 1 than this, a group's leverage leaves its residuals too few digits. */
static const double MIN_LEVERAGE_GAP = 1e-6;
/* A smaller fraction of a parameter's standard error is treated as rounding error. */
static const double NEGLIGIBLE_FRACTION = 1e-4;

typedef struct linearised {
    const ms_target *target;
    const ms_predictor *predictor;
    ms_groups groups;
    double *weights; /* the working weights and residuals of Fisher scoring */
    double *residuals;
} linearised;

static ms_status linearise(ms_task *task, const ms_target *target, const ms_predictor *predictor,
                           ms_arena *arena, linearised *model)
{
    double *eta;
    *model = (linearised){.target = target, .predictor = predictor};
    MS_ALLOC(task, arena, eta, target->rows.count);
    MS_ALLOC(task, arena, model->weights, target->rows.count);
    MS_ALLOC(task, arena, model->residuals, target->rows.count);
    MS_TRY(ms_predict_link(task, predictor, target->data, target->rows, eta));
    ms_target_working_terms(target, eta, model->weights, model->residuals);
    return ms_groups_find(task, target->data->groups, target->rows, arena, &model->groups);
}

/* Computes a batch's rows of Z and its residuals, both scaled by the roots of the weights. */
static ms_status whiten(ms_task *task, const linearised *model, size_t index, ms_arena *arena,
                        ms_group_batch *batch, ms_matrix *z, ms_matrix *residuals)
{
    MS_SCRATCH(scratch);
    const ms_predictor *predictor = model->predictor;
    MS_TRY(ms_groups_batch(task, &model->groups, index, model->target->rows, arena, batch));
    const size_t rows = batch->rows.count;
    ms_matrix gradient;
    double *roots;
    MS_TRY(ms_matrix_new(task, &scratch, rows, predictor->count, &gradient));
    MS_TRY(ms_matrix_new(task, arena, rows, predictor->root.columns, z));
    MS_TRY(ms_matrix_new(task, arena, rows, 1, residuals));
    MS_ALLOC(task, &scratch, roots, rows);
    MS_TRY(ms_predictor_gradient(task, predictor, model->target->data->table, batch->rows, gradient,
                                 roots));
    for (size_t i = 0; i < rows; i++) {
        roots[i] = sqrt(model->weights[batch->places[i]]);
        residuals->values[i] = roots[i] * model->residuals[batch->places[i]];
    }
    /* A parameter with no derivative has a row of zeros in the root. */
    for (size_t j = 0; j < gradient.columns; j++) {
        double *column = ms_matrix_column(gradient, j);
        for (size_t i = 0; i < rows; i++)
            column[i] = isfinite(column[i]) ? roots[i] * column[i] : 0;
    }
    if (z->columns > 0)
        ms_matrix_multiply(1, gradient, MS_PLAIN, predictor->root, MS_PLAIN, 0, *z);
    return MODSEL_OK;
}

static ms_matrix rows_of_group(const ms_group_batch *batch, size_t g, ms_matrix matrix)
{
    return ms_matrix_part(matrix, batch->starts[g], batch->starts[g + 1] - batch->starts[g], 0,
                          matrix.columns);
}

ms_status ms_cluster_left_out(ms_task *task, const ms_target *target, const ms_predictor *predictor,
                              double *residuals)
{
    MS_SCRATCH(scratch);
    const ms_hat_form form = {NULL, 1, MIN_LEVERAGE_GAP};
    linearised model;
    MS_TRY(linearise(task, target, predictor, &scratch, &model));
    for (size_t index = 0; index < model.groups.batch_count; index++) {
        MS_SCRATCH(batch_arena);
        ms_group_batch batch;
        ms_matrix z, r;
        MS_TRY(whiten(task, &model, index, &batch_arena, &batch, &z, &r));
        for (size_t g = 0; g < batch.count; g++)
            MS_TRY(ms_delete_block(task, rows_of_group(&batch, g, z), &form,
                                   rows_of_group(&batch, g, r)));
        for (size_t i = 0; i < r.rows; i++)
            residuals[batch.places[i]] = r.values[i] / sqrt(model.weights[batch.places[i]]);
    }
    return MODSEL_OK;
}

/* Appends the unit directions in which this group has leverage 1, as it has along its dummy. Its
 * score is 0 along them whatever the noise, so the sandwich finds no variance there. */
static ms_status add_singular_directions(ms_task *task, ms_matrix z, ms_matrix *singular)
{
    double trace = 0;
    for (size_t k = 0; k < z.columns; k++)
        trace += ms_dot(z.rows, ms_matrix_column(z, k), ms_matrix_column(z, k));
    if (!(trace > 1 - MIN_LEVERAGE_GAP))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    const bool wide = z.rows < z.columns;
    const size_t size = wide ? z.rows : z.columns;
    ms_matrix vectors;
    double *leverages;
    MS_TRY(ms_matrix_new(task, &scratch, size, size, &vectors));
    MS_ALLOC(task, &scratch, leverages, size);
    ms_matrix_gram(z, wide ? MS_PLAIN : MS_TRANSPOSED, 0, vectors);
    MS_TRY(ms_matrix_eigen(task, vectors, leverages));
    for (size_t k = 0; k < size && singular->columns < singular->rows; k++) {
        if (leverages[k] <= 1 - MIN_LEVERAGE_GAP)
            continue;
        double *direction = ms_matrix_column(*singular, singular->columns++);
        if (wide)
            ms_matrix_apply(1, z, MS_TRANSPOSED, ms_matrix_column(vectors, k), 0, direction);
        else
            ms_axpy(size, 1, ms_matrix_column(vectors, k), direction);
    }
    return MODSEL_OK;
}

ms_status ms_sandwich_new(ms_task *task, size_t rank, ms_arena *arena, ms_sandwich *sandwich)
{
    MS_TRY(ms_matrix_new(task, arena, rank, rank, &sandwich->meat));
    MS_TRY(ms_matrix_new(task, arena, rank, rank, &sandwich->singular));
    sandwich->group_count = sandwich->singular.columns = 0;
    return MODSEL_OK;
}

ms_status ms_sandwich_add(ms_task *task, ms_matrix z, const double *residuals,
                          ms_sandwich *sandwich)
{
    MS_SCRATCH(scratch);
    ms_matrix score;
    MS_TRY(ms_matrix_new(task, &scratch, z.columns, 1, &score));
    ms_matrix_apply(1, z, MS_TRANSPOSED, residuals, 0, score.values);
    ms_matrix_gram(score, MS_PLAIN, 1, sandwich->meat);
    sandwich->group_count++;
    return add_singular_directions(task, z, &sandwich->singular);
}

static ms_status add_groups(ms_task *task, const linearised *model, ms_sandwich *sandwich)
{
    for (size_t index = 0; index < model->groups.batch_count; index++) {
        MS_SCRATCH(batch_arena);
        ms_group_batch batch;
        ms_matrix z, r;
        MS_TRY(whiten(task, model, index, &batch_arena, &batch, &z, &r));
        for (size_t g = 0; g < batch.count; g++)
            MS_TRY(ms_sandwich_add(task, rows_of_group(&batch, g, z), r.values + batch.starts[g],
                                   sandwich));
    }
    return MODSEL_OK;
}

/* Overwrites the sandwich's meat M with a matrix L for which L L' is `factor` times M. */
static ms_status take_root(ms_task *task, double factor, ms_matrix meat)
{
    MS_SCRATCH(scratch);
    double *values;
    MS_ALLOC(task, &scratch, values, meat.columns);
    MS_TRY(ms_matrix_eigen(task, meat, values));
    for (size_t k = 0; k < meat.columns; k++)
        for (size_t i = 0; i < meat.rows; i++)
            ms_matrix_column(meat, k)[i] *= sqrt(factor * fmax(values[k], 0));
    return MODSEL_OK;
}

static ms_status multiply(ms_task *task, ms_matrix a, ms_matrix b, ms_arena *arena,
                          ms_matrix *product)
{
    MS_TRY(ms_matrix_new(task, arena, a.rows, b.columns, product));
    if (b.columns > 0)
        ms_matrix_multiply(1, a, MS_PLAIN, b, MS_PLAIN, 0, *product);
    return MODSEL_OK;
}

ms_status ms_sandwich_errors(ms_task *task, ms_sandwich *sandwich, ms_matrix reported,
                             ms_arena *arena, ms_fit *fit, ms_parameter *parameters)
{
    MS_SCRATCH(scratch);
    const ms_matrix meat = sandwich->meat, singular = sandwich->singular;
    ms_matrix robust, unestimated;
    const double groups = (double)sandwich->group_count, rows = (double)fit->rows;
    const bool estimable = groups > 1 && rows > fit->df;
    if (estimable)
        MS_TRY(take_root(task, groups / (groups - 1) * (rows - 1) / (rows - fit->df), meat));
    MS_TRY(multiply(task, reported, meat, &scratch, &robust));
    MS_TRY(multiply(task, reported, singular, &scratch, &unestimated));
    size_t withheld = 0;
    for (size_t j = 0; j < reported.rows; j++) {
        if (isnan(parameters[j].se))
            continue;
        bool known = estimable && ms_matrix_row_length(unestimated, j) <=
                                      NEGLIGIBLE_FRACTION * ms_matrix_row_length(reported, j);
        parameters[j].se = known ? ms_matrix_row_length(robust, j) : NAN;
        withheld += !known;
    }
    fit->interval_dof = groups - 1;
    if (estimable && singular.columns == 0)
        return MODSEL_OK;
    sandwich->meat = (ms_matrix){0};
    return ms_warn(task, arena, &fit->warnings, "few_groups",
                   "%zu of %zu parameters rest on a single group, so they have no cluster-robust "
                   "standard error, and predictions have no intervals; drop the terms that single "
                   "out a group, or use more groups",
                   withheld, reported.rows);
}

ms_status ms_cluster_errors(ms_task *task, const ms_target *target, ms_matrix reported,
                            ms_arena *arena, ms_fit *fit, ms_parameter *parameters,
                            ms_predictor *predictor)
{
    MS_SCRATCH(scratch);
    if (reported.columns == 0)
        return MODSEL_OK;
    linearised model;
    ms_sandwich sandwich;
    MS_TRY(linearise(task, target, predictor, &scratch, &model));
    MS_TRY(ms_sandwich_new(task, reported.columns, &scratch, &sandwich));
    MS_TRY(add_groups(task, &model, &sandwich));
    MS_TRY(ms_sandwich_errors(task, &sandwich, reported, arena, fit, parameters));
    predictor->dof = fit->interval_dof;
    if (sandwich.meat.values)
        return multiply(task, predictor->root, sandwich.meat, arena, &predictor->root);
    predictor->root = (ms_matrix){0};
    return MODSEL_OK;
}
