#include "score/bayes/pass.h"

#include "numeric/integrate/triangle.h"

#include <string.h>

enum { DESIGN_BLOCK = 256 }; /* The work arrays of this many rows stay in the cache. */

struct ms_pass {
    const ms_bayes_model *model;
    ms_bayes_rows rows;
    ms_evaluator *evaluator;
    size_t block;
    double *eta;
    double *mean;
    double *slope;
    double *variance;
    ms_matrix weighted;
    double min_variance;
    bool is_cached;
    double *last_values;
    double last_deviance;
};

static const double *from_row(const double *column, size_t row)
{
    return column ? column + row : NULL;
}

ms_status ms_pass_new(ms_task *task, const ms_bayes_model *model, const ms_bayes_rows *rows,
                      size_t first, size_t count, ms_arena *arena, ms_pass **pass)
{
    ms_pass *p;
    MS_ALLOC(task, arena, p, 1);
    p->model = model;
    p->rows = (ms_bayes_rows){count, rows->y + first, from_row(rows->weights, first),
                              .offset = from_row(rows->offset, first)};
    if (model->tape) {
        MS_TRY(ms_evaluator_new(task, model->tape, model->target.data->table,
                                ms_rows_slice(model->target.rows, first, count), arena,
                                &p->evaluator));
        p->block = ms_evaluator_block_rows(p->evaluator);
    } else {
        p->rows.design = ms_matrix_part(rows->design, first, count, 0, model->count);
        p->block = count < DESIGN_BLOCK ? count : DESIGN_BLOCK;
    }
    MS_ALLOC(task, arena, p->eta, p->block);
    MS_ALLOC(task, arena, p->mean, p->block);
    MS_ALLOC(task, arena, p->slope, p->block);
    MS_ALLOC(task, arena, p->variance, p->block);
    MS_ALLOC(task, arena, p->last_values, model->count);
    MS_TRY(ms_matrix_new(task, arena, p->block, model->count + 1, &p->weighted));
    *pass = p;
    return MODSEL_OK;
}

static size_t block_size(const ms_pass *pass, size_t first)
{
    return pass->rows.count - first < pass->block ? pass->rows.count - first : pass->block;
}

/* The linear predictor of the block that starts at `first`; blocks come in order. */
static const double *predict(ms_pass *pass, const double *values, size_t first)
{
    size_t count = block_size(pass, first);
    const double *eta = pass->eta;
    if (pass->evaluator) {
        if (first == 0)
            ms_evaluator_set(pass->evaluator, values);
        eta = ms_evaluator_forward(pass->evaluator, first);
    } else if (pass->model->count > 0) {
        ms_matrix_apply(1, ms_matrix_part(pass->rows.design, first, count, 0, pass->model->count),
                        MS_PLAIN, values, 0, pass->eta);
    } else {
        memset(pass->eta, 0, count * sizeof *pass->eta);
    }
    if (!pass->rows.offset)
        return eta;
    for (size_t i = 0; i < count; i++)
        pass->eta[i] = eta[i] + pass->rows.offset[first + i];
    return pass->eta;
}

double ms_pass_deviance(ms_pass *pass, const double *values, double *each)
{
    const ms_bayes_model *model = pass->model;
    size_t bytes = model->count * sizeof *values;
    if (!each && pass->is_cached && memcmp(values, pass->last_values, bytes) == 0)
        return pass->last_deviance;
    double deviance = 0;
    for (size_t first = 0; first < pass->rows.count; first += pass->block) {
        size_t count = block_size(pass, first);
        const double *eta = predict(pass, values, first), *mean = eta;
        if (model->link != &ms_link_identity) {
            model->link->invert(count, eta, pass->mean, NULL);
            mean = pass->mean;
        }
        const double *y = pass->rows.y + first, *weights = from_row(pass->rows.weights, first);
        double *unit_deviances = each ? each + first : NULL;
        deviance += model->family->deviance(count, y, mean, weights, unit_deviances);
        deviance +=
            ms_tail_deviance(model->family, model->link, count, y, eta, weights, unit_deviances);
    }
    memcpy(pass->last_values, values, bytes);
    pass->is_cached = true;
    return pass->last_deviance = deviance;
}

/* Leaves each row's weight for the Jacobian in `slope`, and writes the working residuals. */
static ms_means working_weights(ms_pass *pass, const double *values, size_t first,
                                double *residuals)
{
    size_t count = block_size(pass, first);
    const double *weights = from_row(pass->rows.weights, first);
    const double *y = pass->rows.y + first;
    const double *mean = pass->mean;
    pass->model->link->invert(count, predict(pass, values, first), pass->mean, pass->slope);
    if (!isfinite(ms_dot(count, mean, mean)))
        for (size_t i = 0; i < count; i++)
            if (!isfinite(mean[i]))
                return isnan(mean[i]) ? MS_MEANS_IMPOSSIBLE : MS_MEANS_OVERFLOW;
    for (size_t i = 0; i < count; i++)
        residuals[i] = y[i] - mean[i];
    if (pass->model->family == &ms_gaussian && !weights)
        return MS_MEANS_POSSIBLE;
    pass->model->family->variance(count, mean, pass->variance);
    for (size_t i = 0; i < count; i++) {
        double variance = pass->variance[i];
        if (variance < 0)
            return MS_MEANS_IMPOSSIBLE;
        if (variance < pass->min_variance)
            pass->min_variance = variance;
        double scale = variance > 0 ? sqrt((weights ? weights[i] : 1) / variance) : 0;
        pass->slope[i] *= scale;
        residuals[i] *= scale;
    }
    return MS_MEANS_POSSIBLE;
}

/* Where a curve saturates, its derivative evaluates to 0 times infinity, which is taken as 0. */
static void scale_column(size_t count, const double *from, const double *scales, double *to)
{
    for (size_t i = 0; i < count; i++)
        to[i] = from[i] * scales[i];
    if (!isfinite(ms_dot(count, to, to)))
        for (size_t i = 0; i < count; i++)
            to[i] = isfinite(to[i]) ? to[i] : 0;
}

ms_means ms_pass_factor(ms_pass *pass, const double *values, ms_matrix root)
{
    size_t columns = root.columns - 1;
    ms_root_clear(root);
    pass->min_variance = INFINITY;
    for (size_t first = 0; first < pass->rows.count; first += pass->block) {
        size_t count = block_size(pass, first);
        ms_means means =
            working_weights(pass, values, first, ms_matrix_column(pass->weighted, columns));
        if (means != MS_MEANS_POSSIBLE)
            return means;
        ms_matrix jacobian = pass->evaluator
                                 ? (ms_matrix){ms_evaluator_backward(pass->evaluator, NULL), count,
                                               columns, pass->block}
                                 : ms_matrix_part(pass->rows.design, first, count, 0, columns);
        for (size_t j = 0; j < columns; j++)
            scale_column(count, ms_matrix_column(jacobian, j), pass->slope,
                         ms_matrix_column(pass->weighted, j));
        ms_root_absorb(root, ms_matrix_part(pass->weighted, 0, count, 0, columns + 1));
    }
    return MS_MEANS_POSSIBLE;
}

double ms_pass_min_variance(const ms_pass *pass)
{
    return pass->min_variance;
}

double ms_pass_cost(const ms_bayes_model *model)
{
    double count = (double)model->count;
    double each_row =
        (model->tape ? 1 : 0.5) + (model->family == &ms_gaussian ? 0 : 2) + count / 16;
    return 20 + count * count / 4 + (double)model->sufficient.count * each_row;
}
