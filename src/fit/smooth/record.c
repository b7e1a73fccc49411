/* The record of an additive fit. Its covariance is the Bayesian one of Wahba (1983), whose
 * intervals allow for the bias of smoothing. */
#include "fit/smooth/additive.h"

#include "fit/clustered.h"
#include "numeric/cholesky.h"

#include <math.h>
#include <string.h>

/* A coefficient of a working column that still moves this far at convergence is diverging. */
static const double DIVERGENT_STEP = 0.1;

/* With fewer residual degrees of freedom the fit interpolates, and its likelihood means nothing. */
static const double MIN_RESIDUAL_DF = 0.5;

typedef struct recorder {
    ms_additive_fit *f;
    bool *is_used; /* for each coefficient: it has not been shrunk to nothing */
    /* The covariance root at the solver's weights: a row for each coefficient, and a column for
     * each that is used. */
    ms_matrix root;
    size_t *places; /* of the predictor's columns among the model's */
    ms_predictor *predictor;
    ms_additive_state *state;
} recorder;

static ms_status find_root(recorder *r, bool *found)
{
    const ms_additive_fit *f = r->f;
    const ms_reml *reml = &f->reml;
    const size_t size = reml->gram.rows;
    size_t *used, count = 0;
    MS_ALLOC(f->task, f->scratch, r->is_used, size);
    MS_ALLOC(f->task, f->scratch, used, size);
    memset(r->is_used, true, size * sizeof *r->is_used);
    for (size_t b = 0; b < reml->block_count; b++)
        if (isinf(reml->blocks[b].lambda))
            memset(r->is_used + reml->blocks[b].first, false, reml->blocks[b].count * sizeof(bool));
    for (size_t j = 0; j < size; j++)
        if (r->is_used[j])
            used[count++] = j;
    const ms_matrix factor = ms_matrix_part(reml->factor, 0, count, 0, count);
    for (size_t j = 0; j < count; j++) {
        for (size_t i = 0; i <= j; i++)
            ms_matrix_column(factor, j)[i] = ms_matrix_column(reml->gram, used[j])[used[i]];
        ms_matrix_column(factor, j)[j] += reml->penalties[used[j]];
    }
    *found = count == 0 || ms_matrix_cholesky(factor);
    if (*found && count > 0)
        ms_triangle_invert(factor);
    MS_TRY(ms_matrix_new(f->task, f->scratch, size, count, &r->root));
    for (size_t j = 0; j < count; j++)
        for (size_t i = 0; i <= j; i++)
            ms_matrix_column(r->root, j)[used[i]] = ms_matrix_column(factor, j)[i];
    return MODSEL_OK;
}

/* Returns "name", or "class:name" for the k-th linear predictor of classes. */
static const char *name_in(const ms_additive_fit *f, size_t k, const char *name)
{
    const ms_data *data = f->request->data;
    if (!name || ms_data_class_count(data) == 0)
        return name;
    return ms_arena_printf(f->arena, "%s:%s",
                           data->table->columns[data->response].levels[f->classes[k + 1]], name);
}

static const char *smooth_name(const ms_additive_fit *f, const ms_smooth *smooth)
{
    const ms_atom *atom = f->terms->items[smooth->term].atoms;
    return ms_arena_printf(f->arena, "s(%s)", atom->label);
}

/* Records each smooth's effective degrees of freedom, and gives those of the whole model. */
static ms_status record_smooths(const recorder *r, double *df)
{
    const ms_additive_fit *f = r->f;
    ms_smooth_summary *summaries;
    MS_ALLOC(f->task, f->arena, summaries, f->predictors * f->smooths.count);
    f->fit->smooths = summaries;
    *df = (double)(f->predictors * f->ordinary.count);
    for (size_t k = 0; k < f->predictors; k++)
        for (size_t s = 0; s < f->smooths.count; s++) {
            const ms_smooth *smooth = &f->smooths.items[s];
            ms_smooth_summary *summary = &summaries[f->fit->smooth_count++];
            MS_NEED(f->task, summary->name = name_in(f, k, smooth_name(f, smooth)));
            summary->knots = smooth->knot_count;
            for (size_t c = 0; c < smooth->transform.columns; c++) {
                const size_t j = k * f->columns + smooth->first_column + c;
                if (r->is_used[j])
                    summary->df += fmax(
                        1 - f->reml.penalties[j] * pow(ms_matrix_row_length(r->root, j), 2), 0);
            }
            *df += summary->df;
        }
    return MODSEL_OK;
}

static ms_status add_spline_columns(const recorder *r, const ms_smooth *smooth,
                                    ms_basis_column *columns, size_t *count)
{
    const ms_additive_fit *f = r->f;
    const char *name = smooth_name(f, smooth);
    const double *knots = ms_arena_copy(f->arena, smooth->knots, smooth->knot_count, sizeof *knots);
    MS_NEED(f->task, name && knots);
    for (size_t c = 0; c < smooth->transform.columns; c++) {
        bool is_used = false;
        for (size_t k = 0; k < f->predictors; k++)
            is_used |= r->is_used[k * f->columns + smooth->first_column + c];
        if (!is_used)
            continue;
        ms_piece *piece;
        ms_spline *spline;
        MS_ALLOC(f->task, f->arena, piece, 1);
        MS_ALLOC(f->task, f->arena, spline, 1);
        MS_TRY(ms_smooth_column(f->task, smooth, c, knots, f->arena, spline));
        *piece = (ms_piece){MS_PIECE_SPLINE, (int)c + 1, f->terms->items[smooth->term].atoms->value,
                            .scale = 1, .spline = spline};
        columns[*count] = (ms_basis_column){ms_arena_printf(f->arena, "%s.%zu", name, c + 1),
                                            smooth->term, 1, piece};
        MS_NEED(f->task, columns[*count].name);
        r->places[(*count)++] = smooth->first_column + c;
    }
    return MODSEL_OK;
}

static ms_status make_predictor(recorder *r)
{
    const ms_additive_fit *f = r->f;
    const size_t classes = ms_data_class_count(f->request->data);
    ms_basis_column *columns;
    double *values;
    bool *absent;
    size_t count = 0;
    MS_ALLOC(f->task, f->arena, columns, f->columns);
    MS_ALLOC(f->task, f->scratch, r->places, f->columns);
    for (; count < f->ordinary.count; count++) {
        columns[count] = f->working.basis.columns[count];
        r->places[count] = count;
    }
    for (size_t s = 0; s < f->smooths.count; s++)
        MS_TRY(add_spline_columns(r, &f->smooths.items[s], columns, &count));
    MS_ALLOC(f->task, f->arena, values, count * (classes > 0 ? classes : 1));
    MS_ALLOC(f->task, f->arena, absent, classes);
    for (size_t k = 0; k < f->predictors; k++)
        for (size_t c = 0; c < count; c++) {
            const size_t j = k * f->columns + r->places[c];
            values[f->classes[k + 1] * count + c] = r->is_used[j] ? f->reml.origin[j] : 0;
        }
    memset(absent, true, classes * sizeof *absent);
    for (size_t k = 0; classes > 0 && k <= f->predictors; k++)
        absent[f->classes[k]] = false;
    MS_ALLOC(f->task, f->arena, r->predictor, 1);
    *r->predictor =
        (ms_predictor){.kind = classes > 0 ? MS_PREDICTOR_SOFTMAX : MS_PREDICTOR_LINEAR,
                       .likelihood = f->likelihood,
                       .transform = f->terms->transform,
                       .count = count,
                       .values = values,
                       .class_count = classes,
                       .absent = f->predictors + 1 < classes ? absent : NULL,
                       .basis = {count, columns, f->ordinary.factor_count, f->ordinary.factors}};
    f->fit->predictor = r->predictor;
    return MODSEL_OK;
}

/* Sets the noise parameters and the smearing, which both need the means. */
static ms_status record_noise(const recorder *r)
{
    ms_additive_fit *f = r->f;
    const size_t rows = f->eta.rows;
    const bool is_free = ms_noise_is_free(&f->likelihood);
    double *means;
    if (!is_free && !ms_is_smeared(f->request->data, &f->terms->transform))
        return MODSEL_OK;
    MS_ALLOC(f->task, f->scratch, means, rows);
    f->likelihood.link->invert(rows, f->eta.values, means, NULL);
    if (is_free) {
        const ms_noise_estimate estimate = ms_noise_describe(&f->target, means, &f->likelihood);
        if (estimate.failure)
            return ms_fit_fail(f->task, f->arena, f->fit, "%s", estimate.failure);
        MS_TRY(ms_target_under(f->task, &f->likelihood, f->scratch, &f->target));
        return ms_fit_set_noise(f->task, &estimate, f->arena, f->fit);
    }
    for (size_t i = 0; i < rows; i++)
        means[i] = f->target.y[i] - means[i];
    r->predictor->smearing =
        ms_transform_smearing(&f->terms->transform, rows, means, f->target.weights);
    return MODSEL_OK;
}

/* Gives the ordinary terms' coefficients as they were written, and their rows of the root. */
static ms_status restore_parameters(const recorder *r, double multiplier, ms_parameter *parameters,
                                    ms_matrix reported)
{
    const ms_additive_fit *f = r->f;
    const size_t count = f->ordinary.count;
    for (size_t k = 0; k < f->predictors; k++)
        for (size_t j = 0; j < count; j++) {
            const ms_raw_expansion *expansion = &f->working.expansions[j];
            const size_t from = k * f->columns + j;
            MS_NEED(f->task,
                    parameters[k * count + j].name = name_in(f, k, f->ordinary.columns[j].name));
            for (size_t e = 0; e < expansion->count; e++) {
                const size_t to = k * count + expansion->items[e].column;
                const double weight = (double)expansion->items[e].weight;
                parameters[to].value += weight * f->reml.origin[from];
                for (size_t c = 0; c < reported.columns; c++)
                    ms_matrix_column(reported, c)[to] +=
                        multiplier * weight * ms_matrix_column(r->root, c)[from];
            }
        }
    for (size_t j = 0; j < reported.rows; j++)
        parameters[j].se = ms_matrix_row_length(reported, j);
    return MODSEL_OK;
}

static ms_status check_separation(const ms_additive_fit *f, ms_parameter *parameters)
{
    const ms_family *family = f->likelihood.family;
    bool separated = false;
    for (size_t k = 0; (family->is_discrete || family->is_categorical) && k < f->predictors; k++)
        for (size_t j = 0; j < f->ordinary.count; j++) {
            const ms_raw_expansion *expansion = &f->working.expansions[j];
            if (!f->converged || !(fabs(f->last_step[k * f->columns + j]) > DIVERGENT_STEP))
                continue;
            separated = true;
            for (size_t e = 0; e < expansion->count; e++)
                parameters[k * f->ordinary.count + expansion->items[e].column].se = NAN;
        }
    if (!separated)
        return MODSEL_OK;
    return ms_warn(f->task, f->arena, &f->fit->warnings, "separation",
                   "the terms that are not smooth single out rows whose response they predict "
                   "perfectly, so coefficients that have no standard error mean nothing; merge "
                   "levels, or drop a term");
}

static ms_status find_leverages(const recorder *r)
{
    const ms_additive_fit *f = r->f;
    const size_t padded = ms_bands_padded(&f->bands);
    ms_matrix root, covariance;
    double *leverages;
    MS_TRY(ms_matrix_new(f->task, f->scratch, padded, r->root.columns, &root));
    MS_TRY(ms_matrix_new(f->task, f->scratch, padded, padded, &covariance));
    MS_ALLOC(f->task, f->arena, leverages, f->bands.rows);
    if (root.columns > 0) {
        ms_additive_expand(f, r->root, root);
        ms_matrix_multiply(1, root, MS_PLAIN, root, MS_TRANSPOSED, 0, covariance);
    }
    ms_bands_quadratic_forms(&f->bands, covariance, leverages);
    for (size_t i = 0; i < f->bands.rows; i++)
        leverages[i] *= f->weights[i];
    r->state->leverages = leverages;
    return MODSEL_OK;
}

static ms_status predictor_root(const recorder *r, double multiplier, ms_matrix *root)
{
    MS_TRY(ms_matrix_new(r->f->task, r->f->arena, r->predictor->count, r->root.columns, root));
    for (size_t c = 0; c < root->columns; c++)
        for (size_t j = 0; j < root->rows; j++)
            ms_matrix_column(*root, c)[j] = multiplier * ms_matrix_column(r->root, c)[r->places[j]];
    return MODSEL_OK;
}

static ms_status record_detail(const recorder *r)
{
    const ms_additive_fit *f = r->f;
    ms_fit *fit = f->fit;
    const bool is_clustered = ms_data_is_clustered(f->target.data);
    const double variance = ms_fit_residual_variance(fit, f->target.data);
    const double multiplier = sqrt(f->weight_scale * (is_clustered ? 1 : variance));
    ms_parameter *parameters;
    ms_matrix reported;
    fit->parameter_count = f->predictors * f->ordinary.count;
    MS_ALLOC(f->task, f->arena, parameters, fit->parameter_count);
    fit->parameters = parameters;
    MS_TRY(ms_matrix_new(f->task, f->scratch, fit->parameter_count, r->root.columns, &reported));
    MS_TRY(restore_parameters(r, multiplier, parameters, reported));
    MS_TRY(check_separation(f, parameters));
    if (r->predictor->class_count > 0) {
        for (size_t j = 0; is_clustered && j < fit->parameter_count; j++)
            parameters[j].se = NAN; /* these would take the rows of a group as independent */
        return MODSEL_OK;
    }
    r->predictor->dof = fit->interval_dof;
    r->predictor->variance = variance;
    MS_TRY(find_leverages(r));
    MS_TRY(predictor_root(r, sqrt(f->weight_scale), &r->state->root));
    MS_TRY(predictor_root(r, multiplier, &r->predictor->root));
    if (!is_clustered)
        return MODSEL_OK;
    return ms_cluster_errors(f->task, &f->target, reported, f->arena, fit, parameters,
                             r->predictor);
}

ms_status ms_additive_record(ms_additive_fit *f)
{
    ms_fit *fit = f->fit;
    recorder r = {.f = f};
    double df, deviance;
    bool found;
    MS_TRY(find_root(&r, &found));
    if (!found)
        return ms_fit_fail(f->task, f->arena, fit, "the terms are collinear at the fitted weights");
    MS_TRY(record_smooths(&r, &df));
    if (df > (double)(f->predictors * f->eta.rows) - MIN_RESIDUAL_DF && f->reml.dispersion == 0 &&
        f->request->detail)
        return ms_fit_fail(f->task, f->arena, fit,
                           "the smooth terms pass through every row, so the noise cannot be "
                           "estimated; use fewer terms, or fewer knots as in s(x, k=4)");
    MS_TRY(make_predictor(&r));
    MS_TRY(record_noise(&r));
    if (!ms_fit_usable(fit))
        return MODSEL_OK;
    MS_TRY(ms_additive_deviance(f, &deviance));
    ms_fit_set_likelihood(fit, &f->target, deviance, df);
    MS_ALLOC(f->task, f->arena, r.state, 1);
    *r.state = (ms_additive_state){f->reml.block_count, .blocks = f->reml.blocks};
    fit->state = r.state;
    fit->columns = f->ordinary.count - f->terms->intercept;
    for (size_t j = f->ordinary.count; j < r.predictor->count; j++)
        fit->columns += j == f->ordinary.count || r.predictor->basis.columns[j].term !=
                                                      r.predictor->basis.columns[j - 1].term;
    fit->shrunken = fit->picked_on_data = f->smooths.count > 0;
    if (!f->converged) {
        fit->status = MS_FIT_NOT_CONVERGED;
        fit->message = "the likelihood was still rising when the steps ran out; try another "
                       "--link, or fewer terms";
    }
    return f->request->detail ? record_detail(&r) : MODSEL_OK;
}
