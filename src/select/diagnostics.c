#include "select/diagnostics.h"

#include "fit/learners.h"
#include "likelihood/errors.h"
#include "numeric/sort.h"
#include "numeric/summary.h"
#include "select/residuals.h"

#include <math.h>

enum { MAX_NOTABLE = 5 }; /* keeps the report short */

/* As in R's influence.measures(), a leverage is high above three times the mean. A row is
 * influential above this Cook's distance, about the median of its F distribution for few
 * columns. */
static const double HIGH_LEVERAGE = 3;
static const double INFLUENTIAL = 0.5;
static const double LEVERAGE_ONE = 1 - 1e-10; /* 1, up to rounding */

typedef struct residual_analysis {
    ms_task *task;
    const ms_learner *learner;
    const ms_request *request;
    const ms_fit *fit;
    ms_arena *scratch;
    ms_target target;
    double *residuals; /* deviance residuals, which for the Gaussian family are weighted ones */
    double *pearson;
    double deviance; /* with the errors taken as independent */
} residual_analysis;

static ms_status find_deviance_residuals(residual_analysis *c, const double *means)
{
    const ms_target *target = &c->target;
    const ms_likelihood *likelihood = &target->data->likelihood;
    const size_t count = target->rows.count;
    MS_ALLOC(c->task, c->scratch, c->residuals, count);
    c->deviance =
        ms_deviance_of_means(likelihood, count, target->y, target->weights, means, c->residuals);
    if (isfinite(c->deviance) && !likelihood->errors)
        c->deviance = c->fit->deviance;
    for (size_t i = 0; i < count; i++)
        c->residuals[i] = likelihood->errors
                              ? c->pearson[i]
                              : copysign(sqrt(fmax(c->residuals[i], 0)), target->y[i] - means[i]);
    return MODSEL_OK;
}

/* Under heavy tails a row pulls on the fit by its score, which shrinks far out. The standardised
 * scores then take the place of Pearson's residuals in Cook's distance. */
static void standardise_scores(const residual_analysis *c, const double *means)
{
    const ms_likelihood *likelihood = &c->target.data->likelihood;
    for (size_t i = 0; i < c->target.rows.count; i++) {
        const ms_observations row = {1, c->target.y + i, means + i, likelihood->noise};
        double inverse_information;
        likelihood->family->variance(&row, &inverse_information);
        c->pearson[i] =
            ms_likelihood_score(likelihood, c->target.y[i], means[i]) * sqrt(inverse_information);
    }
}

/* The quartiles are interpolated as by R's quantile(). */
static ms_status find_quantiles(const residual_analysis *c, double quantiles[5])
{
    const size_t count = c->target.rows.count;
    double *values = ms_arena_copy(c->scratch, c->residuals, count, sizeof *values);
    MS_NEED(c->task, values);
    const ms_range range = ms_range_of(count, values);
    quantiles[0] = range.low;
    quantiles[4] = range.high;
    for (size_t q = 1, first = 0; q < 4; q++) {
        size_t below = q * (count - 1) / 4, quarters = q * (count - 1) % 4;
        quantiles[q] = ms_order_statistic(count - first, values + first, below - first);
        first = below;
        if (quarters > 0) {
            double next = ms_range_of(count - below - 1, values + below + 1).low;
            quantiles[q] += (next - quantiles[q]) * (double)quarters / 4;
        }
    }
    return MODSEL_OK;
}

/* Under a canonical link and with no offset, an intercept alone fits the mean response. Leaves
 * `*deviance` as it is for other models, and where that mean may be at the end of its range. */
static ms_status find_deviance_about_mean(const residual_analysis *c, double *deviance)
{
    const ms_target *target = &c->target;
    const ms_likelihood *likelihood = &target->data->likelihood;
    const size_t count = target->rows.count;
    if (!likelihood->family->is_discrete || likelihood->family->is_categorical ||
        likelihood->family->noise_count > 0 || !ms_likelihood_is_canonical(likelihood) ||
        target->offset)
        return MODSEL_OK;
    const ms_range range = ms_range_of(count, target->y);
    const double eta = likelihood->link->apply(ms_weighted_mean(count, target->y, target->weights));
    if (range.low == range.high || !isfinite(eta))
        return MODSEL_OK;
    double *etas;
    MS_ALLOC(c->task, c->scratch, etas, count);
    for (size_t i = 0; i < count; i++)
        etas[i] = eta;
    *deviance = ms_target_deviance(target, etas);
    return MODSEL_OK;
}

/* As in R, the null model has only an intercept, or nothing if the model has no intercept. */
static ms_status find_explained(const residual_analysis *c, double *explained)
{
    const ms_terms *given = c->learner->terms;
    const ms_terms terms = {.transform = c->learner->transform,
                            .intercept = !given || given->intercept};
    double about_mean = 0;
    if (terms.intercept)
        MS_TRY(find_deviance_about_mean(c, &about_mean));
    if (about_mean > 0) {
        *explained = 1 - c->deviance / about_mean;
        return MODSEL_OK;
    }
    ms_likelihood independent = ms_likelihood_without_errors(c->fit->likelihood);
    /* Two deviances are on one scale only at the same noise parameters. */
    for (size_t j = 0; j < independent.family->noise_count; j++)
        independent.fixed[j] = true;
    ms_request request = {.data = c->request->data, .rows = c->request->rows};
    MS_TRY(ms_request_under(c->task, &independent, c->scratch, &request));
    const ms_learner *learner;
    ms_fit null;
    MS_TRY(ms_terms_learner_new(c->task, &terms, c->scratch, &learner));
    MS_TRY(learner->ops->fit(learner, c->task, &request, c->scratch, &null));
    bool varies = null.deviance > (double)null.rows * c->target.variance_floor;
    *explained = varies ? 1 - c->deviance / null.deviance : NAN;
    return MODSEL_OK;
}

/* Cook's distance is undefined at leverage 1, and such a row is listed first. */
static double severity(const ms_notable_row *row)
{
    return row->leverage > LEVERAGE_ONE ? INFINITY : fmax(row->cooks_distance, 0);
}

static void insert_by_severity(ms_notable_row row, ms_notable_row *worst, size_t *count)
{
    size_t slot = *count < MAX_NOTABLE ? (*count)++ : MAX_NOTABLE;
    for (; slot > 0 && severity(&row) > severity(&worst[slot - 1]); slot--)
        if (slot < MAX_NOTABLE)
            worst[slot] = worst[slot - 1];
    if (slot < MAX_NOTABLE)
        worst[slot] = row;
}

/* Finds the rows of high leverage or influence, and keeps the most influential of them. */
static ms_status find_notable(const residual_analysis *c, double dispersion, ms_arena *arena,
                              ms_diagnostics *diagnostics)
{
    const ms_rows rows = c->request->rows;
    ms_notable_row *worst;
    double *leverages;
    bool exact;
    MS_ALLOC(c->task, arena, worst, MAX_NOTABLE);
    MS_ALLOC(c->task, c->scratch, leverages, rows.count);
    MS_TRY(c->learner->ops->leverages(c->learner, c->task, c->request, c->fit, leverages, &exact));
    diagnostics->notable = worst;
    for (size_t i = 0; i < rows.count; i++) {
        double h = leverages[i];
        double se = h > LEVERAGE_ONE ? NAN : sqrt(dispersion * (1 - h));
        double standardised = c->pearson[i] / se;
        ms_notable_row row = {
            .row = ms_table_row_number(c->request->data->table, ms_rows_at(rows, i)),
            .residual = c->residuals[i] / se,
            .leverage = h,
            .cooks_distance = standardised * standardised * h / (1 - h) / c->fit->df,
            .high_leverage =
                h > LEVERAGE_ONE || h > HIGH_LEVERAGE * c->fit->df / (double)rows.count};
        row.influential = row.cooks_distance > INFLUENTIAL;
        diagnostics->high_leverage_count += row.high_leverage;
        diagnostics->influential_count += row.influential;
        if (row.high_leverage || row.influential)
            insert_by_severity(row, worst, &diagnostics->notable_count);
    }
    return MODSEL_OK;
}

static ms_status diagnose_classes(residual_analysis *c, ms_arena *arena,
                                  const ms_diagnostics **diagnostics)
{
    const ms_data *data = c->request->data;
    MS_TRY(ms_target_make(c->task, data, c->request->rows, NULL, c->scratch, &c->target));
    const size_t count = c->target.rows.count, classes = c->fit->predictor->class_count;
    ms_diagnostics *result;
    double *predicted, *confusion;
    MS_ALLOC(c->task, arena, result, 1);
    MS_ALLOC(c->task, arena, confusion, classes * classes);
    MS_ALLOC(c->task, c->scratch, predicted, count);
    MS_TRY(ms_predict(c->task, c->fit->predictor, data, c->target.rows, predicted));
    for (size_t i = 0; i < count; i++)
        if (!isnan(predicted[i]))
            confusion[(size_t)c->target.y[i] * classes + (size_t)predicted[i]] +=
                ms_weight(c->target.weights, i);
    *result = (ms_diagnostics){.sigma = NAN,
                               .class_count = classes,
                               .classes = data->table->columns[data->response].levels,
                               .confusion = confusion};
    *diagnostics = result;
    c->deviance = c->fit->deviance;
    return find_explained(c, &result->explained);
}

ms_status ms_diagnose(ms_task *task, const ms_learner *learner, const ms_request *request,
                      const ms_fit *fit, ms_arena *arena, const ms_diagnostics **diagnostics)
{
    *diagnostics = NULL;
    MS_SCRATCH(scratch);
    if (ms_fit_usable(fit) && !isnan(fit->deviance) && !learner->held_out_only && fit->predictor &&
        fit->predictor->class_count > 0)
        return diagnose_classes(
            &(residual_analysis){task, learner, request, fit, .scratch = &scratch}, arena,
            diagnostics);
    ms_fit_residuals found;
    MS_TRY(ms_fit_residuals_find(task, learner, request, fit, &scratch, &found));
    if (!found.pearson)
        return MODSEL_OK;
    ms_request own = *request;
    own.data = found.target.data;
    request = &own;
    residual_analysis c = {
        task, learner, request, fit, &scratch, found.target, .pearson = found.pearson};
    MS_TRY(find_deviance_residuals(&c, found.means));
    if (!isfinite(c.deviance))
        return MODSEL_OK;

    ms_diagnostics *result;
    MS_ALLOC(task, arena, result, 1);
    MS_TRY(find_quantiles(&c, result->residual_quantiles));
    MS_TRY(find_explained(&c, &result->explained));
    const size_t count = request->rows.count;
    double residual_df = (double)count > fit->df ? (double)count - fit->df : NAN;
    double variance = ms_dot(count, c.pearson, c.pearson) / residual_df;
    bool estimated = ms_data_estimates_variance(request->data);
    double assumed = ms_target_dispersion(&c.target, fit->deviance);
    result->sigma =
        request->data->likelihood.family->is_quadratic ? sqrt(fit->deviance / residual_df) : NAN;
    result->overdispersion = estimated ? NAN : variance / assumed;
    /* An estimated variance function leaves whitened residuals of about unit variance. */
    const ms_errors *errors = fit->likelihood.errors;
    if (errors && errors->absorbs_scale)
        result->sigma = NAN;
    if (errors && errors->absorbs_scale && errors->count > 0)
        result->overdispersion = NAN;
    if (ms_family_has_heavy_tails(fit->likelihood.family)) {
        result->overdispersion = NAN;
        standardise_scores(&c, found.means);
    }
    /* The residuals of an exact fit are rounding errors, and no row stands out by those. */
    double dispersion = !estimated ? assumed : assumed > c.target.variance_floor ? variance : NAN;
    if (learner->ops->leverages && fit->df > 0 && !errors)
        MS_TRY(find_notable(&c, dispersion, arena, result));
    *diagnostics = result;
    return MODSEL_OK;
}
