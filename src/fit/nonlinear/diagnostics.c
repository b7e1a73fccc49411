#include "fit/nonlinear/diagnostics.h"

#include "expr/evaluate.h"

#include <math.h>
#include <string.h>

/* A fitted probability this near its response of 0 or 1 is saturated. */
#define SATURATION_GAP 1e-7
#define SEPARATED_VARIANCE_RATIO 100 /* the standard error of eta is ten times its value */

enum { MAX_NAMES = 12 }; /* keeps a warning readable */

typedef struct fitted_row {
    size_t position; /* among the target's rows */
    double y, weight;
    double eta, mean, information;
    double eta_variance;    /* at unit dispersion; 0 without a covariance root */
    const double *jacobian; /* the derivatives of eta, `stride` apart; NULL without a root */
    size_t stride;
} fitted_row;

typedef void (*row_visitor)(const ms_target *target, const fitted_row *row, void *state);

static double eta_variance_of(const double *jacobian, size_t stride, ms_matrix root)
{
    double eta_variance = 0;
    for (size_t k = 0; k < root.columns; k++) {
        const double *column = ms_matrix_column(root, k);
        double component = 0;
        for (size_t j = 0; j < root.rows; j++)
            if (column[j] != 0 && isfinite(jacobian[j * stride]))
                component += column[j] * jacobian[j * stride];
        eta_variance += component * component;
    }
    return eta_variance;
}

static ms_status visit_rows(ms_task *task, const ms_fitted_formula *fitted, ms_matrix root,
                            row_visitor visit, void *state)
{
    MS_SCRATCH(scratch);
    const ms_target *target = fitted->target;
    const ms_tape *tape;
    ms_evaluator *evaluator;
    MS_TRY(ms_tape_compile(task, fitted->formula->right, fitted->formula->parameter_count, &scratch,
                           &tape));
    MS_TRY(
        ms_evaluator_new_once(task, tape, target->data->table, target->rows, &scratch, &evaluator));
    ms_evaluator_set(evaluator, fitted->values);
    size_t block = ms_evaluator_block_rows(evaluator);
    for (size_t first = 0; first < target->rows.count; first += block) {
        const double *values = ms_evaluator_forward(evaluator, first);
        const double *jacobian = root.columns ? ms_evaluator_backward(evaluator, NULL) : NULL;
        for (size_t i = first; i < first + block && i < target->rows.count; i++) {
            fitted_row row = {
                .position = i,
                .y = target->y[i],
                .weight = ms_weight(target->weights, i),
                .eta = values[i - first] + (target->offset ? target->offset[i] : 0),
                .jacobian = jacobian ? jacobian + i - first : NULL,
                .stride = block,
                .eta_variance = jacobian ? eta_variance_of(jacobian + i - first, block, root) : 0};
            ms_working_terms_at(&target->data->likelihood, 1, &row.y, &row.weight, &row.eta,
                                &(ms_working_terms){&row.information, .means = &row.mean}, NULL);
            visit(target, &row, state);
        }
        if (first > 0)
            MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

typedef struct impossible_rows {
    size_t count;
    fitted_row first;
} impossible_rows;

static void note_impossible(const ms_target *target, const fitted_row *row, void *state)
{
    impossible_rows *found = state;
    double deviance =
        ms_deviance_of_means(&target->data->likelihood, 1, &row->y, &row->weight, &row->mean, NULL);
    if (!(isfinite(row->eta) && isfinite(deviance)) && found->count++ == 0)
        found->first = *row;
}

ms_status ms_explain_failure(ms_task *task, const ms_fitted_formula *fitted, ms_arena *arena,
                             ms_fit *fit)
{
    const ms_data *data = fitted->target->data;
    impossible_rows found = {0};
    MS_TRY(visit_rows(task, fitted, (ms_matrix){0}, note_impossible, &found));
    if (found.count == 0)
        return ms_fit_fail(task, arena, fit, "the deviance is too large to hold; rescale the data");
    size_t row =
        ms_table_row_number(data->table, ms_rows_at(fitted->target->rows, found.first.position));
    const char *when = fitted->formula->parameter_count == 0 ? ""
                       : fitted->formula->imported           ? " at the values that it came with"
                                                   : ", and no start was found that avoids this";
    ms_op overflowed;
    MS_TRY(ms_expr_find_overflow(task, fitted->formula->right, fitted->values, data->table,
                                 ms_rows_at(fitted->target->rows, found.first.position),
                                 &overflowed));
    if (overflowed != MS_OP_COUNT)
        return ms_fit_fail(
            task, arena, fit,
            "the formula overflows in row %zu (%zu of %zu rows are not finite)%s; the result of "
            "%s is beyond 1e308, so rescale or centre its argument",
            row, found.count, fit->rows, when, ms_op_name(overflowed));
    if (!isfinite(found.first.eta))
        return ms_fit_fail(task, arena, fit,
                           "the formula is not finite in row %zu (%zu of %zu rows)%s; look for a "
                           "log, root or power of a negative number, or a division by zero",
                           row, found.count, fit->rows, when);
    if (isinf(found.first.eta * found.first.eta))
        return ms_fit_fail(task, arena, fit,
                           "the formula gives %g in row %zu, where the likelihood overflows (%zu "
                           "of %zu rows are not finite)%s; rescale or centre its variables",
                           found.first.eta, row, found.count, fit->rows, when);
    return ms_fit_fail(task, arena, fit,
                       "the formula gives %g in row %zu, where the %s family with the %s link then "
                       "has no finite likelihood (%zu of %zu rows)%s",
                       found.first.eta, row, data->likelihood.family->name,
                       data->likelihood.link->name, found.count, fit->rows, when);
}

static void note_residual(const ms_target *target, const fitted_row *row, void *state)
{
    (void)target;
    ((double *)state)[row->position] = row->y - row->mean;
}

ms_status ms_find_smearing(ms_task *task, const ms_fitted_formula *fitted, double *smearing)
{
    const ms_transform *transform = &fitted->formula->transform;
    *smearing = 0;
    if (!ms_is_smeared(fitted->target->data, transform))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    size_t count = fitted->target->rows.count;
    double *residuals;
    MS_ALLOC(task, &scratch, residuals, count);
    MS_TRY(visit_rows(task, fitted, (ms_matrix){0}, note_residual, residuals));
    *smearing = ms_transform_smearing(transform, count, residuals, fitted->target->weights);
    return MODSEL_OK;
}

static void note_leverage(const ms_target *target, const fitted_row *row, void *state)
{
    (void)target;
    double leverage = row->information * row->eta_variance;
    ((double *)state)[row->position] = isfinite(leverage) ? leverage : 0;
}

ms_status ms_find_leverages(ms_task *task, const ms_fitted_formula *fitted, ms_matrix root,
                            double *leverages)
{
    return visit_rows(task, fitted, root, note_leverage, leverages);
}

typedef struct saturated_rows {
    size_t count;
    bool unbounded;
} saturated_rows;

static bool is_saturated(const ms_target *target, const fitted_row *row)
{
    return ms_likelihood_is_saturated(&target->data->likelihood, row->y, row->mean, SATURATION_GAP);
}

/* An outlying row may be saturated at a finite optimum. Only under separation does the standard
 * error of its linear predictor far exceed the value. */
static void note_saturated(const ms_target *target, const fitted_row *row, void *state)
{
    saturated_rows *found = state;
    if (!is_saturated(target, row))
        return;
    found->count++;
    found->unbounded |= row->eta_variance > SEPARATED_VARIANCE_RATIO * row->eta * row->eta;
}

typedef struct variance_parts {
    ms_matrix covariance;
    double *contributed; /* to each parameter's variance, by the unsaturated rows */
} variance_parts;

static void note_contribution(const ms_target *target, const fitted_row *row, void *state)
{
    const variance_parts *parts = state;
    if (is_saturated(target, row) || !row->jacobian)
        return;
    (void)target;
    for (size_t j = 0; j < parts->covariance.columns; j++) {
        const ms_matrix column = ms_matrix_part(parts->covariance, 0, parts->covariance.rows, j, 1);
        parts->contributed[j] +=
            row->information * eta_variance_of(row->jacobian, row->stride, column);
    }
}

/* A parameter with no finite estimate owes nearly all its variance to the saturated rows. */
static ms_status mark_infinite(ms_task *task, const ms_fitted_formula *fitted,
                               const ms_precision *precision)
{
    MS_SCRATCH(scratch);
    const ms_matrix root = precision->root;
    variance_parts parts;
    MS_ALLOC(task, &scratch, parts.contributed, root.rows);
    MS_TRY(ms_matrix_new(task, &scratch, root.rows, root.rows, &parts.covariance));
    ms_matrix_multiply(1, root, MS_PLAIN, root, MS_TRANSPOSED, 0, parts.covariance);
    MS_TRY(visit_rows(task, fitted, root, note_contribution, &parts));
    for (size_t j = 0; j < root.rows; j++)
        precision->undetermined[j] |=
            !(parts.contributed[j] > ms_matrix_column(parts.covariance, j)[j] / 2);
    return MODSEL_OK;
}

static ms_status warn_of_separation(ms_task *task, const ms_fitted_formula *fitted,
                                    const ms_precision *precision, ms_arena *arena, ms_fit *fit)
{
    saturated_rows found = {0};
    MS_TRY(visit_rows(task, fitted, precision->root, note_saturated, &found));
    for (size_t j = 0; j < fitted->formula->parameter_count; j++)
        found.unbounded |= precision->undetermined[j] && !precision->redundant[j] &&
                           !isnan(precision->root_information[j]);
    if (found.count == 0 || !(found.unbounded || found.count == fit->rows))
        return MODSEL_OK;
    MS_TRY(mark_infinite(task, fitted, precision));
    return ms_warn(task, arena, &fit->warnings, "separation",
                   "%zu of %zu rows are fitted with probability 0 or 1, so some parameters have no "
                   "finite estimate and no standard error; bound them in `where`, or use "
                   "fewer",
                   found.count, fit->rows);
}

/* A user who types e^(-k*x) means Euler's number, but gets a parameter confounded with k. */
static bool raises_e(const ms_formula *formula, const ms_precision *precision)
{
    for (size_t node = 0; node < formula->right.count; node++) {
        if (formula->right.nodes[node].op != MS_OP_POW)
            continue;
        ms_node base =
            ms_expr_root(ms_expr_first_operand((ms_expr){formula->right.nodes, node + 1}));
        if (base.op == MS_OP_PARAMETER && precision->redundant[base.index] &&
            strcmp(formula->parameters[base.index].name, "e") == 0)
            return true;
    }
    return false;
}

static ms_status warn_of_redundancy(ms_task *task, const ms_formula *formula,
                                    const ms_precision *precision, ms_arena *arena, ms_fit *fit)
{
    MS_TEXT(names);
    for (size_t j = 0; j < formula->parameter_count; j++)
        if (precision->redundant[j] && ms_text_next_item(&names, MAX_NAMES))
            ms_text_add(&names, formula->parameters[j].name);
    MS_TRY(ms_text_end_list(&names, task, MAX_NAMES));
    size_t count = names.item_count;
    return ms_warn(task, arena, &fit->warnings, "redundant_parameters",
                   "the data cannot %s %s%s: df is %zu for %zu parameter%s%s",
                   count == 1 ? "determine" : "tell", count ? ms_text_string(&names) : "them",
                   count == 1 ? "" : " apart", precision->df, formula->parameter_count,
                   formula->parameter_count == 1 ? "" : "s",
                   raises_e(formula, precision) ? "; e is a parameter here, so write exp(x) for e^x"
                                                : "");
}

static ms_status warn_of_bounds(ms_task *task, const ms_fitted_formula *fitted, ms_arena *arena,
                                ms_fit *fit)
{
    MS_TEXT(list);
    for (size_t j = 0; j < fitted->formula->parameter_count; j++) {
        const ms_declaration *declared = &fitted->formula->parameters[j];
        double value = fitted->values[j];
        if (value <= declared->lower || value >= declared->upper)
            ms_text_printf(&list, "%s%s is at its %s bound, %g", list.size ? "; " : "",
                           declared->name, value <= declared->lower ? "lower" : "upper", value);
    }
    MS_TRY(ms_text_finish(&list, task));
    if (list.size == 0)
        return MODSEL_OK;
    return ms_warn(task, arena, &fit->warnings, "at_bound",
                   "%s, where an estimate has no standard error or interval",
                   ms_text_string(&list));
}

ms_status ms_warn_of_parameters(ms_task *task, const ms_formula *formula, const double *values,
                                const ms_precision *precision, ms_arena *arena, ms_fit *fit)
{
    if (precision->df < formula->parameter_count)
        MS_TRY(warn_of_redundancy(task, formula, precision, arena, fit));
    return warn_of_bounds(task, &(ms_fitted_formula){formula, NULL, values}, arena, fit);
}

ms_status ms_diagnose_fit(ms_task *task, const ms_fitted_formula *fitted,
                          const ms_precision *precision, ms_arena *arena, ms_fit *fit)
{
    if (precision->df < fitted->formula->parameter_count)
        MS_TRY(warn_of_redundancy(task, fitted->formula, precision, arena, fit));
    if (fitted->target->data->likelihood.family->is_binary && precision->df > 0)
        MS_TRY(warn_of_separation(task, fitted, precision, arena, fit));
    return warn_of_bounds(task, fitted, arena, fit);
}
