/* Point predictions. Sums run in a fixed order, without BLAS, so that a row's prediction has the
 * same bits whatever rows come with it. */
#include "learner/predictor.h"

#include "expr/evaluate.h"
#include "learner/by_group.h"
#include "likelihood/classes.h"

#include <math.h>
#include <string.h>

enum { KERNEL_BLOCK_VALUES = 1 << 18 }; /* bounds the memory of a block of rows */

bool ms_predictor_uses(const ms_predictor *predictor, size_t column)
{
    if (predictor->kind == MS_PREDICTOR_SOFTMAX) {
        for (size_t k = 0; k < predictor->class_count; k++)
            if (predictor->values[k * predictor->count + column] != 0)
                return true;
        return false;
    }
    if (predictor->kind != MS_PREDICTOR_LINEAR || predictor->values[column] != 0)
        return true;
    for (size_t j = 0; predictor->root.values && j < predictor->root.columns; j++)
        if (ms_matrix_column(predictor->root, j)[column] != 0)
            return true;
    return false;
}

static double kernel_value(const ms_predictor *predictor, double squared_distance)
{
    if (!predictor->kernel.is_matern)
        return exp(-predictor->kernel.gamma * squared_distance);
    const double r = sqrt(6 * predictor->kernel.gamma * squared_distance);
    return isinf(r) ? 0 : (1 + r) * exp(-r);
}

static double kernel_sum(const ms_predictor *predictor, ms_matrix design, size_t row,
                         double *distances)
{
    memset(distances, 0, predictor->count * sizeof *distances);
    for (size_t column = 0; column < design.columns; column++) {
        double u = (ms_matrix_column(design, column)[row] - predictor->kernel.centres[column]) /
                   predictor->kernel.scales[column];
        if (!isfinite(u))
            return NAN;
        if (predictor->kernel.stretches)
            u = predictor->kernel.stretches[column] * asinh(u);
        const double *points = ms_matrix_column(predictor->kernel.points, column);
        for (size_t point = 0; point < predictor->count; point++)
            distances[point] += (u - points[point]) * (u - points[point]);
    }
    double total = 0;
    for (size_t point = 0; point < predictor->count; point++)
        total += predictor->values[point] * kernel_value(predictor, distances[point]);
    return predictor->kernel.intercept + total;
}

static ms_status predict_kernel(ms_task *task, const ms_predictor *predictor, const ms_table *table,
                                ms_rows rows, double *eta)
{
    MS_SCRATCH(scratch);
    size_t columns = predictor->basis.count;
    size_t block_rows = ms_rows_block(rows, 0, KERNEL_BLOCK_VALUES / (columns + 1) + 1).count;
    ms_matrix design;
    double *distances;
    MS_TRY(ms_matrix_new(task, &scratch, block_rows, columns, &design));
    MS_ALLOC(task, &scratch, distances, predictor->count);
    for (size_t first = 0; first < rows.count; first += block_rows) {
        ms_rows block = ms_rows_block(rows, first, block_rows);
        design.rows = block.count;
        MS_TRY(ms_basis_fill(task, &predictor->basis, 0, table, block, design));
        for (size_t i = 0; i < block.count; i++) {
            eta[first + i] = kernel_sum(predictor, design, i, distances);
            MS_TRY(ms_task_poll(task));
        }
    }
    return MODSEL_OK;
}

ms_status ms_predict_link(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                          ms_rows rows, double *eta)
{
    if (rows.count == 0)
        return MODSEL_OK;
    memset(eta, 0, rows.count * sizeof *eta);
    if (ms_predictor_is_grouped(predictor))
        MS_TRY(ms_grouped_evaluate(task, predictor, data->table, rows, eta, (ms_matrix){0}));
    else if (predictor->kind == MS_PREDICTOR_FORMULA)
        MS_TRY(ms_expr_evaluate(task, predictor->expr, predictor->values, data->table, rows, eta));
    else if (predictor->kind == MS_PREDICTOR_LINEAR)
        MS_TRY(ms_basis_add(task, &predictor->basis, predictor->values, data->table, rows, eta));
    else if (predictor->kind == MS_PREDICTOR_KERNEL)
        MS_TRY(predict_kernel(task, predictor, data->table, rows, eta));
    else
        return ms_fail(task, MODSEL_ERROR_MODEL, "this kind of model has no linear predictor");
    ms_data_add_offsets(data, &predictor->likelihood, rows, eta);
    return MODSEL_OK;
}

static ms_status predict_mixture(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                                 ms_rows rows, double *means)
{
    MS_SCRATCH(scratch);
    double *member_means;
    MS_ALLOC(task, &scratch, member_means, rows.count);
    memset(means, 0, rows.count * sizeof *means);
    for (size_t member = 0; member < predictor->count; member++) {
        MS_TRY(ms_predict(task, predictor->members[member], data, rows, member_means));
        for (size_t i = 0; i < rows.count; i++)
            means[i] += predictor->values[member] * member_means[i];
    }
    return MODSEL_OK;
}

static ms_status predict_likeliest(ms_task *task, const ms_predictor *predictor,
                                   const ms_data *data, ms_rows rows, double *places)
{
    MS_SCRATCH(scratch);
    ms_matrix probabilities;
    MS_TRY(ms_predict_classes(task, predictor, data, rows, &scratch, &probabilities));
    for (size_t i = 0; i < rows.count; i++)
        places[i] = ms_likeliest_class(probabilities, i);
    return MODSEL_OK;
}

ms_status ms_predict(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                     ms_rows rows, double *means)
{
    if (rows.count == 0)
        return MODSEL_OK;
    if (predictor->class_count > 0)
        return predict_likeliest(task, predictor, data, rows, means);
    if (predictor->kind == MS_PREDICTOR_OUTSIDE)
        return predictor->outside.predict(task, predictor->outside.state, data, rows, means);
    if (predictor->kind == MS_PREDICTOR_MIXTURE)
        return predict_mixture(task, predictor, data, rows, means);
    MS_TRY(ms_predict_link(task, predictor, data, rows, means));
    if (predictor->likelihood.link)
        predictor->likelihood.link->invert(rows.count, means, means, NULL);
    ms_transform_invert(&predictor->transform, predictor->smearing, rows.count, means);
    return MODSEL_OK;
}

void ms_predictor_mark_columns(const ms_predictor *predictor, bool *used)
{
    if (predictor->likelihood.offset)
        used[predictor->likelihood.offset] = true;
    if (predictor->kind == MS_PREDICTOR_FORMULA) {
        ms_expr_mark_columns(predictor->expr, used);
        for (size_t f = 0; f < predictor->basis.factor_count; f++)
            ms_expr_mark_columns(predictor->basis.factors[f].value, used);
    } else if (predictor->kind == MS_PREDICTOR_MIXTURE) {
        for (size_t member = 0; member < predictor->count; member++)
            ms_predictor_mark_columns(predictor->members[member], used);
    } else if (predictor->kind != MS_PREDICTOR_OUTSIDE) {
        for (size_t column = 0; column < predictor->basis.count; column++) {
            const ms_basis_column *product = &predictor->basis.columns[column];
            if (!ms_predictor_uses(predictor, column))
                continue;
            for (size_t piece = 0; piece < product->piece_count; piece++)
                ms_expr_mark_columns(product->pieces[piece].value, used);
        }
    }
}
