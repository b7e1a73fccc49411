/* Quantities of a terms fit that need no refit: predictions, leverages and the hat matrix. */
#include "fit/linear/terms_fit.h"

#include "design/leverage.h"
#include "fit/clustered.h"
#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

ms_status ms_terms_state_predict(ms_task *task, const ms_terms_state *state, const ms_data *data,
                                 ms_rows rows, ms_arena *arena, double **eta)
{
    const size_t predictors = ms_data_class_count(data) > 0 ? ms_data_class_count(data) : 1;
    MS_ALLOC(task, arena, *eta, rows.count * predictors);
    ms_data_add_offsets(data, &data->likelihood, rows, *eta);
    for (size_t k = 0; k < predictors; k++)
        MS_TRY(ms_basis_add(task, &state->basis, state->values + k * state->basis.count,
                            data->table, rows, *eta + k * rows.count));
    return MODSEL_OK;
}

ms_status ms_terms_state_positions(ms_task *task, const ms_terms_state *state, ms_arena *arena,
                                   size_t **positions)
{
    MS_ALLOC(task, arena, *positions, state->kept.count);
    for (size_t k = 0, position = 0; k < state->kept.count; k++) {
        while (state->basis.columns[position].pieces != state->kept.columns[k].pieces ||
               state->basis.columns[position].name != state->kept.columns[k].name)
            position++;
        (*positions)[k] = position++;
    }
    return MODSEL_OK;
}

/* The root is sigma times the inverse of R. */
ms_status ms_terms_state_root(ms_task *task, const ms_terms_state *state, double variance,
                              ms_arena *arena, ms_matrix *root)
{
    MS_SCRATCH(scratch);
    const size_t rank = state->kept.count;
    size_t *positions;
    ms_matrix inverse;
    MS_TRY(ms_terms_state_positions(task, state, &scratch, &positions));
    MS_TRY(ms_matrix_new(task, &scratch, rank, rank, &inverse));
    MS_TRY(ms_matrix_new(task, arena, state->basis.count, rank, root));
    for (size_t k = 0; k < rank; k++)
        memcpy(ms_matrix_column(inverse, k), ms_matrix_column(state->triangle, k),
               (k + 1) * sizeof(double));
    if (rank > 0)
        ms_triangle_invert(inverse);
    const double sigma = sqrt(variance);
    for (size_t c = 0; c < rank; c++)
        for (size_t k = 0; k <= c; k++)
            ms_matrix_column(*root, c)[positions[k]] = sigma * ms_matrix_column(inverse, c)[k];
    return MODSEL_OK;
}

/* The linear predictor is computed as a change from the fit, because raw powers may cancel. */
ms_status ms_terms_nll_at(const ms_learner *learner, ms_task *task, const ms_request *request,
                          const ms_fit *fit, const double *values, double *nll)
{
    if (fit->predictor->class_count > 0)
        return ms_terms_classes_nll_at(task, request, fit, values, nll);
    MS_SCRATCH(scratch);
    const ms_terms_state *state = fit->state;
    ms_target target;
    double *eta, *changes;
    MS_TRY(
        ms_target_make(task, request->data, request->rows, &learner->transform, &scratch, &target));
    MS_TRY(ms_terms_state_predict(task, state, request->data, request->rows, &scratch, &eta));
    MS_ALLOC(task, &scratch, changes, fit->parameter_count);
    for (size_t j = 0; j < fit->parameter_count; j++)
        changes[j] = values[j] - fit->parameters[j].value;
    MS_TRY(ms_basis_add(task, &state->reported, changes, request->data->table, request->rows, eta));
    if (request->data->likelihood.errors)
        return ms_gls_nll_at(task, fit, &target, eta, nll);
    *nll = ms_target_nll(&target, ms_target_deviance(&target, eta));
    return MODSEL_OK;
}

/* Computes R^-T x for each row x of the design, as the columns of `whitened`. Their inner products,
 * times a weight, form the hat matrix. */
static ms_status whiten_rows(ms_task *task, const ms_terms_state *state, const ms_table *table,
                             ms_rows rows, ms_arena *arena, ms_matrix *whitened)
{
    const size_t rank = state->kept.count;
    ms_matrix design;
    MS_TRY(ms_matrix_new(task, arena, rows.count, rank, &design));
    MS_TRY(ms_matrix_new(task, arena, rank, rows.count, whitened));
    MS_TRY(ms_basis_fill(task, &state->kept, 0, table, rows, design));
    for (size_t k = 0; k < rank; k++)
        for (size_t i = 0; i < rows.count; i++)
            ms_matrix_column(*whitened, i)[k] = ms_matrix_column(design, k)[i];
    if (rank > 0 && rows.count > 0)
        ms_triangle_solve_many(state->triangle, MS_TRANSPOSED, *whitened);
    return ms_task_poll(task);
}

/* Multiplying by the inverse of R is several times as fast as solving with it. A few of its columns
 * are taken at a time, which skips most of its zeros. */
static ms_status dense_leverages(ms_task *task, const ms_design *design, ms_matrix r,
                                 double *weights)
{
    enum { PANEL = 12 };
    MS_SCRATCH(scratch);
    const size_t rank = design->column_count;
    ms_matrix inverse, whitened;
    MS_TRY(ms_matrix_new(task, &scratch, rank, rank, &inverse));
    MS_TRY(ms_matrix_new(task, &scratch, MS_DESIGN_BLOCK, PANEL, &whitened));
    for (size_t k = 0; k < rank; k++)
        ms_matrix_column(inverse, k)[k] = 1;
    if (rank > 0)
        ms_triangle_solve_many(r, MS_PLAIN, inverse);
    for (size_t first = 0; first < design->row_count; first += MS_DESIGN_BLOCK) {
        ms_matrix block;
        double squares[MS_DESIGN_BLOCK] = {0};
        MS_TRY(ms_design_block(task, design, first, &block));
        whitened.rows = block.rows;
        for (size_t k = 0; k < rank; k += PANEL) {
            const size_t end = ms_min_size(k + PANEL, rank);
            whitened.columns = end - k;
            ms_matrix_multiply(1, ms_matrix_part(block, 0, block.rows, 0, end), MS_PLAIN,
                               ms_matrix_part(inverse, 0, end, k, end - k), MS_PLAIN, 0, whitened);
            for (size_t j = 0; j < whitened.columns; j++) {
                const double *column = ms_matrix_column(whitened, j);
                for (size_t i = 0; i < block.rows; i++)
                    squares[i] += column[i] * column[i];
            }
        }
        for (size_t i = 0; i < block.rows; i++)
            weights[first + i] *= squares[i];
    }
    return MODSEL_OK;
}

/* The leverage of a row x with weight w is w |R^-T x|^2. */
static ms_status weights_to_leverages(ms_task *task, const ms_terms_state *state,
                                      const ms_table *table, ms_rows rows, double *weights)
{
    MS_SCRATCH(scratch);
    ms_design design;
    MS_TRY(ms_design_new(task, &state->kept, table, rows, false, &scratch, &design));
    MS_TRY((ms_design_is_mostly_sparse(&design) ? ms_design_sparse_leverages : dense_leverages)(
        task, &design, state->triangle, weights));
    for (size_t i = 0; i < rows.count; i++)
        weights[i] = fmin(weights[i], 1);
    return MODSEL_OK;
}

ms_status ms_terms_leverages(const ms_learner *learner, ms_task *task, const ms_request *request,
                             const ms_fit *fit, double *leverages, bool *exact)
{
    MS_SCRATCH(scratch);
    const ms_terms_state *state = fit->state;
    const ms_rows rows = request->rows;
    const bool has_errors = request->data->likelihood.errors;
    *exact =
        ms_likelihood_is_quadratic(&request->data->likelihood) && !state->bounded && !has_errors;
    if (has_errors || fit->predictor->class_count > 0 ||
        state->triangle.columns < state->kept.count) {
        for (size_t i = 0; i < rows.count; i++)
            leverages[i] = NAN;
        return MODSEL_OK;
    }
    if (ms_likelihood_is_quadratic(&request->data->likelihood)) {
        for (size_t i = 0; i < rows.count; i++)
            leverages[i] =
                ms_transform_weight(request->data, &learner->transform, ms_rows_at(rows, i));
    } else {
        ms_target target;
        double *eta;
        MS_TRY(ms_target_make(task, request->data, rows, &learner->transform, &scratch, &target));
        MS_TRY(ms_terms_state_predict(task, state, request->data, rows, &scratch, &eta));
        ms_target_working_terms(&target, eta, leverages, NULL);
    }
    return weights_to_leverages(task, state, request->data->table, rows, leverages);
}

ms_status ms_terms_group_left_out(const ms_learner *learner, ms_task *task,
                                  const ms_request *request, const ms_fit *fit, double *residuals)
{
    MS_SCRATCH(scratch);
    const ms_terms_state *state = fit->state;
    ms_target target;
    ms_predictor working = *fit->predictor;
    working.basis = state->basis;
    working.values = state->values;
    MS_TRY(ms_terms_state_root(task, state, 1, &scratch, &working.root));
    MS_TRY(
        ms_target_make(task, request->data, request->rows, &learner->transform, &scratch, &target));
    return ms_cluster_left_out(task, &target, &working, residuals);
}

ms_status ms_terms_hat(const ms_learner *learner, ms_task *task, const ms_request *request,
                       const ms_fit *fit, ms_rows at, ms_matrix hat, bool *linear)
{
    const ms_terms_state *state = fit->state;
    const ms_data *data = request->data;
    *linear = ms_likelihood_is_quadratic(&data->likelihood) && !state->bounded && !data->offset &&
              !data->likelihood.offset && !data->likelihood.errors &&
              state->basis.count == state->kept.count &&
              learner->transform.kind == MS_TRANSFORM_PLAIN;
    if (!*linear)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_matrix targets, sources;
    MS_TRY(whiten_rows(task, state, data->table, at, &scratch, &targets));
    MS_TRY(whiten_rows(task, state, data->table, request->rows, &scratch, &sources));
    for (size_t i = 0; i < sources.columns; i++) {
        memset(ms_matrix_column(hat, i), 0, hat.rows * sizeof(double));
        for (size_t k = 0; k < sources.rows; k++)
            ms_matrix_column(sources, i)[k] *=
                ms_weight(data->weights, ms_rows_at(request->rows, i));
    }
    if (sources.rows > 0)
        ms_matrix_multiply(1, targets, MS_TRANSPOSED, sources, MS_PLAIN, 0, hat);
    return MODSEL_OK;
}
