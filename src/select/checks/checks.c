/* The table of checks, and the residuals that they share. */
#include "select/checks/check.h"

#include "likelihood/errors.h"
#include "numeric/pivoted_qr.h"
#include "numeric/qr.h"
#include "numeric/summary.h"
#include "select/residuals.h"

#include <math.h>

extern const ms_check ms_check_dispersion, ms_check_chi_squared, ms_check_serial, ms_check_groups,
    ms_check_tails, ms_check_spread;

static const ms_check *const CHECKS[] = {&ms_check_dispersion, &ms_check_chi_squared,
                                         &ms_check_serial,     &ms_check_groups,
                                         &ms_check_tails,      &ms_check_spread};

/* The tangents cost as much as a fit, in rows times columns squared, so only small fits get them.
 * Without them the tests are conservative, by an amount that falls as the rows grow. */
static const double MAX_TANGENT_WORK = 1 << 18;

/* Residuals below this fraction of the response's spread come from the optimiser's tolerance or
 * from the digits of the file. */
static const double EXACT_RESIDUAL = 1e-6;
/* Rounding in a fit can exceed the variance floor, which allows for 50 units in the last place. */
static const double FLOOR_MARGIN = 1e4;

/* The approximations to the moments of residuals need this many rows (Anscombe & Glynn 1983). */
enum { MIN_SHAPE_ROWS = 20 };
/* Above these leverages, a residual is rounding error; and unknown leverages differ too much. */
static const double MAX_LEVERAGE = 1 - 1e-6, MAX_UNKNOWN_LEVERAGE = 0.25;

static bool is_exact(const ms_checked_fit *checked)
{
    const ms_target *target = &checked->target;
    size_t count = target->rows.count;
    /* An estimated variance has a floor. That gives the response's mean square, which settles most
     * fits without a pass. */
    double bound = (double)count * target->variance_floor / MS_RELATIVE_VARIANCE_FLOOR;
    if (ms_can_take_errors(checked) && ms_data_estimates_variance(target->data) &&
        checked->sum_of_squares > EXACT_RESIDUAL * EXACT_RESIDUAL * bound)
        return false;
    double mean = ms_weighted_mean(count, target->y, target->weights), total = 0, unexplained = 0;
    for (size_t i = 0; i < count; i++) {
        double weight = ms_weight(target->weights, i), error = target->y[i] - checked->means[i];
        total += weight * (target->y[i] - mean) * (target->y[i] - mean);
        unexplained += weight * error * error;
    }
    return unexplained <= EXACT_RESIDUAL * EXACT_RESIDUAL * total ||
           unexplained <= FLOOR_MARGIN * (double)count * target->variance_floor;
}

/* Finds the gradient of the means, with its rows scaled as the residuals are. */
static ms_status find_gradient(ms_task *task, const ms_checked_fit *checked, ms_matrix gradient)
{
    const ms_target *target = &checked->target;
    const ms_fit *fit = checked->fit;
    MS_SCRATCH(scratch);
    double *eta, *weights;
    MS_ALLOC(task, &scratch, eta, gradient.rows);
    MS_ALLOC(task, &scratch, weights, gradient.rows);
    MS_TRY(ms_predictor_gradient(task, fit->predictor, target->data->table, target->rows, gradient,
                                 eta));
    double log_determinant;
    if (fit->likelihood.errors)
        return ms_errors_whiten(task, &fit->likelihood, target, checked->means, gradient,
                                &log_determinant);
    MS_TRY(ms_predict_link(task, fit->predictor, target->data, target->rows, eta));
    ms_target_working_terms(target, eta, weights, NULL);
    for (size_t j = 0; j < gradient.columns; j++)
        for (size_t i = 0; i < gradient.rows; i++)
            ms_matrix_column(gradient, j)[i] *= sqrt(weights[i]);
    return MODSEL_OK;
}

/* Scales the columns to length 1, and returns whether they are finite. */
static bool normalise(ms_matrix gradient)
{
    size_t count = gradient.rows;
    for (size_t j = 0; j < gradient.columns; j++) {
        double *column = ms_matrix_column(gradient, j);
        double length = sqrt(ms_dot(count, column, column));
        if (!isfinite(length))
            return false;
        for (size_t i = 0; length > 0 && i < count; i++)
            column[i] /= length;
    }
    return true;
}

static ms_status find_tangents(ms_task *task, ms_arena *arena, ms_checked_fit *checked)
{
    const ms_target *target = &checked->target;
    const ms_predictor *predictor = checked->fit->predictor;
    size_t count = target->rows.count, width = predictor->count;
    checked->tangents = (ms_matrix){.rows = count};
    if ((predictor->kind != MS_PREDICTOR_FORMULA && predictor->kind != MS_PREDICTOR_LINEAR) ||
        checked->fit->shrunken || checked->fit->df == 0 ||
        (double)count * (double)width * (double)width > MAX_TANGENT_WORK)
        return MODSEL_OK;

    MS_SCRATCH(scratch);
    ms_matrix storage; /* ms_pivoted_qr() keeps R below the columns */
    double **columns;
    uint32_t *order;
    MS_TRY(ms_matrix_new(task, &scratch, count + width, width, &storage));
    MS_ALLOC(task, &scratch, columns, width);
    MS_ALLOC(task, &scratch, order, width);
    ms_matrix gradient = ms_matrix_part(storage, 0, count, 0, width);
    MS_TRY(find_gradient(task, checked, gradient));
    if (!normalise(gradient))
        return MODSEL_OK;
    for (size_t j = 0; j < width; j++)
        columns[j] = ms_matrix_column(gradient, j);
    size_t rank = ms_pivoted_qr(count, width, columns, order, MS_RANK_TOLERANCE, ms_dot);
    MS_TRY(ms_matrix_new(task, arena, count, rank, &checked->tangents));
    for (size_t j = 0; j < rank; j++)
        ms_axpy(count, 1 / columns[j][count + j], columns[j],
                ms_matrix_column(checked->tangents, j));
    return MODSEL_OK;
}

ms_status ms_checks_run(ms_task *task, const ms_learner *learner, const ms_request *request,
                        const ms_fit *fit, bool is_ordered, bool ranks_rows_apart, ms_arena *arena,
                        ms_checks *checks)
{
    MS_SCRATCH(scratch);
    ms_fit_residuals residuals;
    MS_TRY(ms_fit_residuals_find(task, learner, request, fit, &scratch, &residuals));
    size_t count = request->rows.count;
    if (!residuals.pearson || !((double)count - fit->df >= 1))
        return MODSEL_OK;
    ms_checked_fit checked = {
        .fit = fit,
        .target = residuals.target,
        .means = residuals.means,
        .values = residuals.pearson,
        .sum_of_squares = ms_dot(count, residuals.pearson, residuals.pearson),
        .dof = (double)count - fit->df,
        .is_transformed = learner->transform.kind != MS_TRANSFORM_PLAIN,
        .is_ordered = is_ordered,
        .ranks_rows_apart = ranks_rows_apart,
    };
    checked.is_exact = is_exact(&checked);
    MS_TRY(find_tangents(task, &scratch, &checked));
    for (size_t c = 0; c < MS_COUNT_OF(CHECKS); c++) {
        ms_check_result result = {.check = CHECKS[c], .p = NAN, .least_gain = NAN};
        MS_TRY(CHECKS[c]->run(task, &checked, arena, &result));
        result.passed = result.p >= MS_CHECK_LEVEL;
        if (!isnan(result.p))
            MS_PUSH(task, arena, checks, result);
    }
    return MODSEL_OK;
}

const char *ms_model_for_skew(const ms_checked_fit *checked)
{
    const ms_target *target = &checked->target;
    if (checked->is_transformed)
        return NULL;
    double least = ms_range_of(target->rows.count, target->y).low;
    if (!ms_can_change_family(checked))
        return least > 0 ? "a log on the left side" : NULL;
    if (least > 0)
        return "`with family=gamma`";
    for (size_t i = 0; i < target->rows.count; i++)
        if (target->y[i] < 0 || target->y[i] != floor(target->y[i]))
            return NULL;
    return "`with family=negbin`";
}

ms_status ms_standardise_residuals(ms_task *task, const ms_checked_fit *checked, ms_arena *arena,
                                   size_t *count, const double **residuals, const double **means)
{
    ms_matrix tangents = checked->tangents;
    *count = 0;
    *residuals = checked->values;
    *means = checked->means;
    if (!checked->fit->likelihood.family->is_quadratic || checked->is_exact ||
        checked->dof < MIN_SHAPE_ROWS)
        return MODSEL_OK;
    if (tangents.columns == 0) {
        if (checked->fit->df <= MAX_UNKNOWN_LEVERAGE * (double)tangents.rows)
            *count = tangents.rows;
        return MODSEL_OK;
    }
    double *standardised, *kept_means;
    MS_ALLOC(task, arena, standardised, tangents.rows);
    MS_ALLOC(task, arena, kept_means, tangents.rows);
    for (size_t i = 0; i < tangents.rows; i++) {
        double leverage = 0;
        for (size_t j = 0; j < tangents.columns; j++)
            leverage += ms_matrix_column(tangents, j)[i] * ms_matrix_column(tangents, j)[i];
        if (leverage > MAX_LEVERAGE)
            continue;
        kept_means[*count] = checked->means[i];
        standardised[(*count)++] = checked->values[i] / sqrt(1 - leverage);
    }
    *residuals = standardised;
    *means = kept_means;
    return MODSEL_OK;
}
