/* The record of a terms fit to classes: its predictor, parameters and standard errors. */
#include "fit/linear/terms_fit.h"

#include "fit/clustered.h"
#include "fit/linear/softmax.h"
#include "likelihood/classes.h"
#include "resample/groups.h"

#include <float.h>
#include <math.h>

/* Converts one class's working coefficients to those of the kept raw columns. */
static ms_status restore(const ms_terms_fit *f, const long double *working, double *values)
{
    const ms_qr *qr = f->solution.qr;
    MS_TRY(ms_working_basis_restore(f->task, &f->working, qr, working, f->raw));
    for (size_t j = 0; j < qr->rank; j++)
        values[j] = (double)f->raw[qr->kept[j]];
    return MODSEL_OK;
}

/* `inverse` is a covariance root of the solver's parameters, and `root` that of those reported. */
static ms_status find_roots(const ms_terms_fit *f, ms_matrix *inverse, ms_matrix *root)
{
    const ms_matrix triangle = f->solution.softmax->triangle;
    const size_t size = triangle.rows, rank = f->solution.qr->rank;
    long double *working;
    MS_ALLOC(f->task, f->scratch, working, f->free.count);
    MS_TRY(ms_matrix_new(f->task, f->scratch, size, size, inverse));
    for (size_t j = 0; j < size; j++)
        ms_matrix_column(*inverse, j)[j] = 1;
    ms_triangle_solve_many(triangle, MS_PLAIN, *inverse);
    *root = *inverse;
    MS_NEED(f->task,
            root->values = ms_arena_copy(f->scratch, inverse->values, size * size, sizeof(double)));
    for (double *block = root->values; block < root->values + size * size; block += rank) {
        ms_softmax_coefficients(f->solution.qr, block, working);
        MS_TRY(restore(f, working, block));
    }
    return MODSEL_OK;
}

/* With covariance C, nearly all of a finite estimate's variance is that of C H C, where H is the
 * information in the comparisons that are not perfectly predicted. Nearly none of a divergent
 * one's is. */
static ms_status clear_divergent_errors(const ms_terms_fit *f, ms_matrix inverse, ms_matrix root,
                                        ms_parameter *parameters)
{
    const size_t size = root.rows;
    ms_matrix information, influences;
    double *product;
    MS_TRY(ms_matrix_new(f->task, f->scratch, size, size, &information));
    MS_TRY(ms_matrix_new(f->task, f->scratch, size, size, &influences));
    MS_ALLOC(f->task, f->scratch, product, size);
    MS_TRY(ms_softmax_information(f->task, f->solution.softmax, MS_SATURATED_WEIGHT, information));
    ms_matrix_mirror(information);
    ms_matrix_multiply(1, inverse, MS_PLAIN, root, MS_TRANSPOSED, 0, influences);
    for (size_t j = 0; j < size; j++) {
        const double *influence = ms_matrix_column(influences, j);
        ms_matrix_apply(1, information, MS_PLAIN, influence, 0, product);
        if (!(ms_dot(size, influence, product) > parameters[j].se * parameters[j].se / 2))
            parameters[j].se = NAN;
    }
    return MODSEL_OK;
}

/* Each row gives a row of Z for each class k, from the factor sqrt(w p_k) (e_k - p) of its
 * information. Its score is Z'r, with r = sqrt(w/p_k) at the class observed and 0 elsewhere. */
static ms_status add_group(ms_task *task, const ms_softmax_model *model, ms_rows places,
                           ms_matrix inverse, ms_sandwich *sandwich)
{
    MS_SCRATCH(scratch);
    const ms_matrix p = model->probabilities;
    const size_t classes = p.columns, rank = model->q.rows;
    ms_matrix factors, z;
    double *residuals;
    MS_TRY(ms_matrix_new(task, &scratch, inverse.rows, places.count * classes, &factors));
    MS_TRY(ms_matrix_new(task, &scratch, factors.columns, inverse.columns, &z));
    MS_ALLOC(task, &scratch, residuals, z.rows);
    for (size_t at = 0; at < z.rows; at++) {
        const size_t i = ms_rows_at(places, at / classes), k = at % classes;
        const double weight = ms_weight(model->weights, i);
        const double root = sqrt(weight * fmax(ms_matrix_column(p, k)[i], DBL_MIN));
        residuals[at] = k == (size_t)model->y[i] ? weight / root : 0;
        for (size_t l = 1; l < classes; l++)
            ms_axpy(rank, root * ((l == k) - ms_matrix_column(p, l)[i]),
                    ms_matrix_column(model->q, i), ms_matrix_column(factors, at) + (l - 1) * rank);
    }
    ms_matrix_multiply(1, factors, MS_TRANSPOSED, inverse, MS_PLAIN, 0, z);
    return ms_sandwich_add(task, z, residuals, sandwich);
}

static ms_status add_standard_errors(const ms_terms_fit *f, ms_parameter *parameters)
{
    ms_matrix inverse, root;
    MS_TRY(find_roots(f, &inverse, &root));
    for (size_t j = 0; j < root.rows; j++)
        parameters[j].se = ms_matrix_row_length(root, j);
    if (f->solution.separated)
        MS_TRY(clear_divergent_errors(f, inverse, root, parameters));
    if (!f->request->data->groups)
        return MODSEL_OK;
    ms_groups groups;
    ms_sandwich sandwich;
    MS_TRY(
        ms_groups_find(f->task, f->request->data->groups, f->request->rows, f->scratch, &groups));
    MS_TRY(ms_sandwich_new(f->task, root.rows, f->scratch, &sandwich));
    for (size_t g = 0; g < groups.count; g++) {
        const ms_rows places = {groups.places + groups.starts[g], 0,
                                groups.starts[g + 1] - groups.starts[g]};
        MS_TRY(add_group(f->task, f->solution.softmax, places, inverse, &sandwich));
    }
    return ms_sandwich_errors(f->task, &sandwich, root, f->arena, f->fit, parameters);
}

static ms_status add_root_information(const ms_terms_fit *f, ms_parameter *parameters)
{
    const ms_matrix p = f->solution.softmax->probabilities;
    const ms_basis *reported = &f->state->reported;
    ms_matrix column;
    MS_TRY(ms_matrix_new(f->task, f->scratch, p.rows, 1, &column));
    for (size_t j = 0; j < reported->count; j++) {
        MS_TRY(
            ms_basis_fill(f->task, reported, j, f->request->data->table, f->request->rows, column));
        for (size_t k = 1; k < p.columns; k++) {
            const double *own = ms_matrix_column(p, k), *x = column.values;
            double sum = 0;
            for (size_t i = 0; i < p.rows; i++)
                sum += ms_weight(f->target.weights, i) * own[i] * (1 - own[i]) * x[i] * x[i];
            parameters[(k - 1) * reported->count + j].root_information = sqrt(sum);
        }
    }
    return MODSEL_OK;
}

static ms_status report(const ms_terms_fit *f)
{
    const ms_softmax_model *model = f->solution.softmax;
    const ms_qr *qr = f->solution.qr;
    const ms_data *data = f->request->data;
    const char *const *levels = data->table->columns[data->response].levels;
    const size_t rank = qr->rank, count = rank * (model->probabilities.columns - 1);
    ms_basis_column *columns;
    ms_parameter *parameters;
    double *values;
    MS_ALLOC(f->task, f->arena, columns, rank);
    MS_ALLOC(f->task, f->arena, parameters, count);
    MS_ALLOC(f->task, f->arena, values, rank * f->predictor->class_count);
    for (size_t j = 0; j < rank; j++)
        columns[j] = f->free.columns[qr->kept[j]];
    for (size_t k = 1; k < model->probabilities.columns; k++) {
        const size_t place = model->classes[k];
        MS_TRY(restore(f, f->solution.coefficients + place * f->free.count, values + place * rank));
        for (size_t j = 0; j < rank; j++) {
            const char *name = ms_arena_printf(f->arena, "%s:%s", levels[place], columns[j].name);
            MS_NEED(f->task, name);
            parameters[(k - 1) * rank + j] = (ms_parameter){name, values[place * rank + j], NAN, 0};
        }
    }
    f->state->reported = (ms_basis){rank, columns, f->all.factor_count, f->all.factors};
    f->fit->parameter_count = count;
    f->fit->parameters = parameters;
    if (f->working.cancellation <= MS_MAX_RAW_CANCELLATION) {
        f->predictor->basis = f->state->reported;
        f->predictor->values = values;
    }
    MS_TRY(add_root_information(f, parameters));
    if (model->triangle.rows > 0)
        MS_TRY(add_standard_errors(f, parameters));
    return ms_terms_fit_warn(f);
}

ms_status ms_terms_fit_record_classes(ms_terms_fit *f)
{
    const ms_softmax_model *model = f->solution.softmax;
    const ms_qr *qr = f->solution.qr;
    const size_t rank = qr->rank, classes = ms_data_class_count(f->request->data);
    const size_t predictors = model->probabilities.columns - 1;
    ms_basis_column *columns;
    double *values;
    bool *absent;
    MS_ALLOC(f->task, f->arena, columns, rank);
    MS_ALLOC(f->task, f->arena, values, rank * classes);
    MS_ALLOC(f->task, f->arena, absent, classes);
    MS_ALLOC(f->task, f->arena, f->state, 1);
    MS_ALLOC(f->task, f->arena, f->predictor, 1);
    for (size_t j = 0; j < rank; j++) {
        columns[j] = f->working.basis.columns[qr->kept[j]];
        for (size_t k = 0; k < classes; k++)
            values[k * rank + j] =
                (double)f->solution.coefficients[k * f->free.count + qr->kept[j]];
    }
    for (size_t k = 0, next = 0; k < classes; k++) {
        absent[k] = next > predictors || model->classes[next] != k;
        next += !absent[k];
    }
    const ms_basis basis = {rank, columns, f->all.factor_count, f->all.factors};
    *f->state = (ms_terms_state){
        .basis = basis, .values = values, .all = f->all, .separated = f->solution.separated};
    *f->predictor = (ms_predictor){.kind = MS_PREDICTOR_SOFTMAX,
                                   .likelihood = f->request->data->likelihood,
                                   .count = rank,
                                   .values = values,
                                   .class_count = classes,
                                   .absent = predictors + 1 < classes ? absent : NULL,
                                   .basis = basis};
    ms_fit *fit = f->fit;
    ms_fit_set_likelihood(fit, &f->target, f->solution.deviance, (double)(rank * predictors));
    fit->columns = rank - (rank > 0 && columns[0].piece_count == 0);
    fit->state = f->state;
    fit->predictor = f->predictor;
    if (!f->solution.converged) {
        fit->status = MS_FIT_NOT_CONVERGED;
        fit->message = "the likelihood was still rising when the steps ran out; try fewer terms";
    }
    /* The classes share one tree, so a description states it once. */
    MS_TRY(ms_terms_fit_structure(f, &fit->structure));
    return f->request->detail ? report(f) : MODSEL_OK;
}

/* The linear predictors are computed as changes from the fit, because raw powers may cancel. */
ms_status ms_terms_classes_nll_at(ms_task *task, const ms_request *request, const ms_fit *fit,
                                  const double *values, double *nll)
{
    MS_SCRATCH(scratch);
    const ms_terms_state *state = fit->state;
    const ms_rows rows = request->rows;
    const size_t rank = state->reported.count;
    ms_matrix eta = {NULL, rows.count, fit->predictor->class_count, rows.count};
    ms_target target;
    double *changes;
    MS_TRY(ms_target_make(task, request->data, rows, NULL, &scratch, &target));
    MS_TRY(ms_terms_state_predict(task, state, request->data, rows, &scratch, &eta.values));
    MS_ALLOC(task, &scratch, changes, rank);
    for (size_t k = 0, seen = 0; k < eta.columns; k++) {
        double *own = ms_matrix_column(eta, k);
        const bool absent = fit->predictor->absent && fit->predictor->absent[k];
        for (size_t i = 0; absent && i < rows.count; i++)
            own[i] = -INFINITY;
        if (absent || seen++ == 0)
            continue;
        for (size_t j = 0, at = (seen - 2) * rank; j < rank; j++, at++)
            changes[j] = values[at] - fit->parameters[at].value;
        MS_TRY(ms_basis_add(task, &state->reported, changes, request->data->table, rows, own));
    }
    *nll = ms_target_nll(&target, ms_softmax_deviance(eta, target.y, target.weights));
    return MODSEL_OK;
}
