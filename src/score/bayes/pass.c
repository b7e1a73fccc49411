#include "score/bayes/pass.h"

#include "expr/kernels/kernels.h"
#include "numeric/integrate/triangle.h"

#include <string.h>

struct ms_pass {
    const ms_bayes_model *model;
    ms_target target;
    ms_likelihood likelihood; /* at the last values of the noise parameters */
    ms_noise_slopes slopes;
    ms_design design;
    size_t first; /* of the pass's rows in the design */
    ms_evaluator *evaluator;
    size_t block;
    double *eta;
    double *mean;
    double *scales;
    ms_matrix weighted;
    double min_margin;
    bool is_cached;
    double *last_values;
    double last_deviance;
};

ms_status ms_pass_new(ms_task *task, const ms_bayes_model *model, size_t first, size_t count,
                      ms_arena *arena, ms_pass **pass)
{
    ms_pass *p;
    MS_ALLOC(task, arena, p, 1);
    p->model = model;
    const ms_target *all = &model->target;
    p->target =
        (ms_target){all->data, ms_rows_slice(all->rows, first, count), all->y + first,
                    ms_from_row(all->weights, first), .offset = ms_from_row(all->offset, first)};
    p->first = first;
    p->likelihood = all->data->likelihood;
    if (model->tape) {
        MS_TRY(ms_evaluator_new(task, model->tape, model->target.data->table, p->target.rows, arena,
                                &p->evaluator));
        p->block = ms_evaluator_block_rows(p->evaluator);
    } else {
        p->design = ms_design_columns(&model->design, 0, model->count);
        p->block = ms_min_size(count, MS_DESIGN_BLOCK);
    }
    MS_ALLOC(task, arena, p->eta, p->block);
    MS_ALLOC(task, arena, p->mean, p->block);
    MS_ALLOC(task, arena, p->scales, p->block);
    MS_ALLOC(task, arena, p->last_values, model->count + model->noise_count);
    MS_TRY(ms_matrix_new(task, arena, p->block, model->count + 1, &p->weighted));
    *pass = p;
    return MODSEL_OK;
}

ms_status ms_pass_new_sufficient(ms_task *task, const ms_bayes_model *model, ms_arena *arena,
                                 ms_pass **pass)
{
    const ms_matrix root = model->root;
    MS_TRY(ms_pass_new(task, model, 0, ms_bayes_sufficient_rows(model), arena, pass));
    if (root.rows > 0) {
        (*pass)->target = (ms_target){model->target.data, ms_rows_all(root.rows),
                                      .y = ms_matrix_column(root, root.columns - 1)};
        (*pass)->design = ms_design_of_matrix(ms_matrix_part(root, 0, root.rows, 0, model->count));
    }
    return MODSEL_OK;
}

static size_t block_size(const ms_pass *pass, size_t first)
{
    return ms_min_size(pass->target.rows.count - first, pass->block);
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
    } else {
        memset(pass->eta, 0, count * sizeof *pass->eta);
        ms_design_apply_rows(&pass->design, values, pass->first + first, count, pass->eta);
    }
    if (!pass->target.offset)
        return eta;
    for (size_t i = 0; i < count; i++)
        pass->eta[i] = eta[i] + pass->target.offset[first + i];
    return pass->eta;
}

static void set_noise(ms_pass *pass, const double *values)
{
    const ms_bayes_model *model = pass->model;
    for (size_t j = 0; j < model->noise_count; j++)
        pass->likelihood.noise[model->noise_places[j]] = values[model->count + j];
}

/* Returns twice the part of nll that depends on the noise parameters alone, and adds each row's. */
static double add_saturated(const ms_pass *pass, double *row_deviances)
{
    const ms_target *target = &pass->target;
    if (!row_deviances)
        return 2 * ms_saturated_nll(&pass->likelihood, target->rows.count, target->y,
                                    target->weights, NULL);
    double sum = 0, each[MS_LIKELIHOOD_BLOCK];
    for (size_t first = 0; first < target->rows.count; first += MS_LIKELIHOOD_BLOCK) {
        const size_t count = ms_min_size(target->rows.count - first, MS_LIKELIHOOD_BLOCK);
        sum += ms_saturated_nll(&pass->likelihood, count, target->y + first,
                                ms_from_row(target->weights, first), each);
        ms_axpy(count, 2, each, row_deviances + first);
    }
    return 2 * sum;
}

double ms_pass_deviance(ms_pass *pass, const double *values, double *row_deviances)
{
    const ms_bayes_model *model = pass->model;
    size_t bytes = (model->count + model->noise_count) * sizeof *values;
    if (!row_deviances && pass->is_cached && memcmp(values, pass->last_values, bytes) == 0)
        return pass->last_deviance;
    double deviance = 0;
    set_noise(pass, values);
    for (size_t first = 0; first < pass->target.rows.count; first += pass->block) {
        size_t count = block_size(pass, first);
        deviance +=
            ms_deviance(&pass->likelihood, count, pass->target.y + first,
                        ms_from_row(pass->target.weights, first), predict(pass, values, first),
                        row_deviances ? row_deviances + first : NULL);
    }
    if (model->noise_count > 0)
        deviance += add_saturated(pass, row_deviances);
    memcpy(pass->last_values, values, bytes);
    pass->is_cached = true;
    return pass->last_deviance = deviance;
}

static void add_noise_slopes(ms_pass *pass, size_t first, size_t count)
{
    const ms_observations rows = {count, pass->target.y + first, pass->mean,
                                  pass->likelihood.noise};
    const ms_noise_slopes block =
        pass->likelihood.family->noise_derivatives(&rows, ms_from_row(pass->target.weights, first));
    ms_axpy(MS_MAX_NOISE, 1, block.gradient, pass->slopes.gradient);
    for (size_t j = 0; j < MS_MAX_NOISE; j++)
        ms_axpy(MS_MAX_NOISE, 1, block.hessian[j], pass->slopes.hessian[j]);
}

/* Leaves the root of each row's working weight in `scales`, and writes the scaled residuals. */
static ms_means working_weights(ms_pass *pass, const double *values, size_t first,
                                double *residuals)
{
    const ms_likelihood *likelihood = &pass->likelihood;
    const ms_family *family = likelihood->family;
    size_t count = block_size(pass, first);
    ms_working_terms_at(likelihood, count, pass->target.y + first,
                        ms_from_row(pass->target.weights, first), predict(pass, values, first),
                        &(ms_working_terms){pass->scales, residuals, .means = pass->mean}, NULL);
    if (ms_likelihood_is_quadratic(likelihood) && !pass->target.weights &&
        isfinite(ms_dot(count, residuals, residuals)))
        return MS_MEANS_POSSIBLE;
    ms_kernels_map(MS_OP_SQRT, count, pass->scales, pass->scales);
    for (size_t i = 0; i < count; i++) {
        double mean = pass->mean[i], below = mean - family->min_mean,
               above = family->max_mean - mean;
        if (isinf(mean))
            return MS_MEANS_OVERFLOW;
        if (!(below >= 0 && above >= 0))
            return MS_MEANS_IMPOSSIBLE;
        double margin = below < above ? below : above;
        pass->min_margin = margin < pass->min_margin ? margin : pass->min_margin;
        residuals[i] *= pass->scales[i];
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
    ms_matrix_clear(root);
    pass->min_margin = INFINITY;
    pass->slopes = (ms_noise_slopes){0};
    set_noise(pass, values);
    for (size_t first = 0; first < pass->target.rows.count; first += pass->block) {
        size_t count = block_size(pass, first);
        ms_means means =
            working_weights(pass, values, first, ms_matrix_column(pass->weighted, columns));
        if (means != MS_MEANS_POSSIBLE)
            return means;
        if (pass->model->noise_count > 0)
            add_noise_slopes(pass, first, count);
        const double *jacobian =
            pass->evaluator ? ms_evaluator_backward(pass->evaluator, NULL) : NULL;
        const ms_rows rows = {.first = pass->first + first, .count = count};
        for (size_t j = 0; j < columns; j++) {
            double *column = ms_matrix_column(pass->weighted, j);
            if (!jacobian)
                ms_design_gather(&pass->design, j, rows, 0, 1, column);
            scale_column(count, jacobian ? jacobian + j * pass->block : column, pass->scales,
                         column);
        }
        ms_root_absorb(root, ms_matrix_part(pass->weighted, 0, count, 0, columns + 1));
    }
    return MS_MEANS_POSSIBLE;
}

const ms_noise_slopes *ms_pass_noise_slopes(const ms_pass *pass)
{
    return &pass->slopes;
}

double ms_pass_min_margin(const ms_pass *pass)
{
    return pass->min_margin;
}

/* A rough cost model, which only scales the budgets: an overhead, plus a cost for each row. */
double ms_pass_cost(const ms_bayes_model *model)
{
    double count = (double)model->count;
    double per_row = (model->tape ? 1 : 0.5) +
                     (model->target.data->likelihood.family->is_quadratic ? 0 : 2) + count / 16;
    return 20 + count * count / 4 + (double)ms_bayes_sufficient_rows(model) * per_row;
}
