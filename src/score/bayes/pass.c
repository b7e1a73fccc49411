#include "score/bayes/pass.h"

#include "expr/kernels/kernels.h"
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
    double *scales;
    ms_matrix weighted;
    double min_margin;
    bool is_cached;
    double *last_values;
    double last_deviance;
};

ms_status ms_pass_new(ms_task *task, const ms_bayes_model *model, const ms_bayes_rows *rows,
                      size_t first, size_t count, ms_arena *arena, ms_pass **pass)
{
    ms_pass *p;
    MS_ALLOC(task, arena, p, 1);
    p->model = model;
    p->rows = (ms_bayes_rows){count, rows->y + first, ms_from_row(rows->weights, first),
                              .offset = ms_from_row(rows->offset, first)};
    if (model->tape) {
        MS_TRY(ms_evaluator_new(task, model->tape, model->target.data->table,
                                ms_rows_slice(model->target.rows, first, count), arena,
                                &p->evaluator));
        p->block = ms_evaluator_block_rows(p->evaluator);
    } else {
        p->rows.design = ms_matrix_part(rows->design, first, count, 0, model->count);
        p->block = ms_min_size(count, DESIGN_BLOCK);
    }
    MS_ALLOC(task, arena, p->eta, p->block);
    MS_ALLOC(task, arena, p->mean, p->block);
    MS_ALLOC(task, arena, p->scales, p->block);
    MS_ALLOC(task, arena, p->last_values, model->count);
    MS_TRY(ms_matrix_new(task, arena, p->block, model->count + 1, &p->weighted));
    *pass = p;
    return MODSEL_OK;
}

static size_t block_size(const ms_pass *pass, size_t first)
{
    return ms_min_size(pass->rows.count - first, pass->block);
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

double ms_pass_deviance(ms_pass *pass, const double *values, double *row_deviances)
{
    const ms_bayes_model *model = pass->model;
    size_t bytes = model->count * sizeof *values;
    if (!row_deviances && pass->is_cached && memcmp(values, pass->last_values, bytes) == 0)
        return pass->last_deviance;
    double deviance = 0;
    for (size_t first = 0; first < pass->rows.count; first += pass->block) {
        size_t count = block_size(pass, first);
        deviance +=
            ms_deviance(&model->target.data->likelihood, count, pass->rows.y + first,
                        ms_from_row(pass->rows.weights, first), predict(pass, values, first),
                        row_deviances ? row_deviances + first : NULL);
    }
    memcpy(pass->last_values, values, bytes);
    pass->is_cached = true;
    return pass->last_deviance = deviance;
}

/* Leaves the root of each row's working weight in `scales`, and writes the scaled residuals. */
static ms_means working_weights(ms_pass *pass, const double *values, size_t first,
                                double *residuals)
{
    const ms_likelihood *likelihood = &pass->model->target.data->likelihood;
    const ms_family *family = likelihood->family;
    size_t count = block_size(pass, first);
    ms_working_terms_at(likelihood, count, pass->rows.y + first,
                        ms_from_row(pass->rows.weights, first), predict(pass, values, first),
                        &(ms_working_terms){pass->scales, residuals, .means = pass->mean}, NULL);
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
            scale_column(count, ms_matrix_column(jacobian, j), pass->scales,
                         ms_matrix_column(pass->weighted, j));
        ms_root_absorb(root, ms_matrix_part(pass->weighted, 0, count, 0, columns + 1));
    }
    return MS_MEANS_POSSIBLE;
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
    return 20 + count * count / 4 + (double)model->sufficient.count * per_row;
}
