#include "select/inference.h"

#include "expr/evaluate.h"
#include "fit/nonlinear/centre.h"
#include "fit/nonlinear/solver.h"
#include "learner/by_group.h"
#include "numeric/distributions.h"
#include "select/quantity.h"

#include <math.h>
#include <string.h>

/* Profiling p parameters takes some 12 p refits. Each evaluates a Jacobian and factorises it, so
 * the work is counted as rows p^2 (p + 10). The first two limits keep it to about 0.1 s and 1 s. */
static const double RANK_WORK = 5e6, FIT_WORK = 5e7, REQUESTED_WORK = 1e11;
static const double EVALUATION_WORK = 10; /* of a Jacobian's entry, in multiplications */
enum { MAX_CORRELATIONS = 200 };          /* parameters; the matrix grows as their square */
enum { MONOTONE_CHECKS = 64 }; /* the points at which a function is seen to be monotone */
/* A refit that is better by more than this in nll has found another optimum. */
static const double BETTER_NLL = 1e-3;
/* A covariance root belongs to the reported parameters if it gives their errors this closely. */
static const double SAME_ERROR = 1e-6;

typedef struct inferrer {
    ms_task *task;
    ms_arena *arena;
    const ms_ranking *ranking;
    ms_model_result *model;
    ms_inference *inference;
    ms_profiler profiler;
    ms_matrix root; /* of the covariance; a row is NaN where its parameter has no error */
} inferrer;

/* Returns why the model has no likelihood that can be profiled, or NULL. */
static const char *obstacle(const inferrer *self, const ms_ranking_row *row)
{
    const ms_learner *learner = self->model->learner;
    const ms_fit *fit = &self->model->fit;
    if (fit->shrunken)
        return "its estimates are penalised";
    if (!learner || !fit->predictor || !(learner->formula || learner->terms) || isnan(fit->nll))
        return "it has no likelihood of its own parameters";
    if (fit->likelihood.family->is_categorical)
        return "it has a coefficient for each class";
    if (ms_fit_is_clustered(fit, self->ranking->data))
        return "its likelihood takes the rows of a --group as independent, and the cluster-robust "
               "intervals do not";
    if (fit->status != MS_FIT_OK || (self->task->options->no_refit && learner->formula))
        return "its estimates are not at a maximum of the likelihood";
    if (row->exact || !(fit->interval_dof > 0))
        return "it fits the rows exactly";
    return NULL;
}

static double work_of(const ms_fit *fit)
{
    const double count = (double)fit->parameter_count;
    return (double)fit->rows * count * count * (count + EVALUATION_WORK);
}

static ms_status add_profiles(inferrer *self)
{
    ms_fit *fit = &self->model->fit;
    ms_profile *profiles;
    MS_ALLOC(self->task, self->arena, profiles, fit->parameter_count);
    /* The profile of linear least squares is exactly quadratic. */
    const bool is_quadratic = isfinite(fit->vc) && ms_likelihood_is_quadratic(&fit->likelihood) &&
                              !fit->likelihood.errors && fit->bound_count == 0;
    for (size_t j = 0; j < fit->parameter_count; j++) {
        const ms_parameter *parameter = &fit->parameters[j];
        const bool at_bound = j < fit->bound_count && (parameter->value <= fit->bounds[j].lower ||
                                                       parameter->value >= fit->bounds[j].upper);
        if (isnan(parameter->se) && !at_bound)
            continue;
        if (is_quadratic)
            profiles[j] =
                (ms_profile){true, .ends = ms_fit_interval(fit, j, self->profiler.critical_value)};
        else
            MS_TRY(ms_profile_parameter(self->task, &self->profiler, j, self->arena, &profiles[j]));
    }
    self->inference->profiles = profiles;
    return MODSEL_OK;
}

static ms_profile wald_interval(const inferrer *self, const ms_parameter *estimate)
{
    const double half_width = self->inference->critical_value * estimate->se;
    return (ms_profile){.ends = {estimate->value - half_width, estimate->value + half_width}};
}

/* Profiles that are measured from a mere local optimum mean nothing, and are withdrawn. */
static ms_status check_optimum(inferrer *self)
{
    ms_fit *fit = &self->model->fit;
    if (!(self->profiler.least_nll < fit->nll - BETTER_NLL))
        return MODSEL_OK;
    self->inference->profiles = NULL;
    self->inference->not_profiled = "profiling found a better optimum";
    for (size_t d = 0; d < self->inference->derived.count; d++) {
        ms_derived_estimate *derived = &self->inference->derived.items[d];
        derived->interval = wald_interval(self, &derived->estimate);
    }
    ms_warnings warnings = {0};
    MS_TRY(ms_warnings_merge(self->task, self->arena, &warnings, &fit->warnings));
    fit->warnings = warnings;
    return ms_warn(self->task, self->arena, &fit->warnings, "better_optimum",
                   "profiling found a fit whose nll is lower by %.3g at %s = %.6g, so these "
                   "estimates and scores are not the best; start there in `where`, or raise "
                   "--starts",
                   fit->nll - self->profiler.least_nll, self->profiler.least_name,
                   self->profiler.least_value);
}

/* The predictor's root may be that of a centred formula, or have rows for fixed coefficients. */
static ms_status find_root(inferrer *self, ms_arena *scratch)
{
    const ms_fit *fit = &self->model->fit;
    const ms_predictor *predictor = fit->predictor;
    if (self->root.values || !predictor || !predictor->root.values || predictor->class_count > 0)
        return MODSEL_OK;
    const ms_matrix own = predictor->root;
    const ms_formula *formula = self->model->learner ? self->model->learner->formula : NULL;
    ms_centred_formula centred = {0};
    if (formula && !ms_expr_equal(formula->right, predictor->expr))
        MS_TRY(ms_formula_centre(self->task, formula, self->ranking->data->table,
                                 self->ranking->request.rows, scratch, &centred));
    MS_TRY(ms_matrix_new(self->task, scratch, fit->parameter_count, own.columns, &self->root));
    for (size_t j = 0, row = 0; j < fit->parameter_count; j++, row++) {
        while (predictor->kind == MS_PREDICTOR_LINEAR && row < own.rows &&
               strcmp(predictor->basis.columns[row].name, fit->parameters[j].name) != 0)
            row++;
        for (size_t c = 0; c < own.columns; c++)
            ms_matrix_column(self->root, c)[j] =
                row < own.rows ? ms_matrix_column(own, c)[row] : NAN;
    }
    for (size_t c = 0; c < own.columns; c++)
        for (size_t k = 0; k < centred.steps.count; k++) {
            const ms_shift_step *step = &centred.steps.items[k];
            double *column = ms_matrix_column(self->root, c);
            column[step->to] += (double)(step->weight * column[step->from]);
        }
    for (size_t j = 0; j < fit->parameter_count; j++)
        if (!(fabs(ms_matrix_row_length(self->root, j) / fit->parameters[j].se - 1) < SAME_ERROR))
            for (size_t c = 0; c < own.columns; c++)
                ms_matrix_column(self->root, c)[j] = NAN;
    return MODSEL_OK;
}

static ms_status add_correlations(inferrer *self, ms_arena *scratch)
{
    const size_t count = self->model->fit.parameter_count;
    if (count == 0 || count > MAX_CORRELATIONS)
        return MODSEL_OK;
    MS_TRY(find_root(self, scratch));
    if (!self->root.values || self->model->fit.predictor->grouped.block_size > 0)
        return MODSEL_OK;
    const ms_parameter *parameters = self->model->fit.parameters;
    ms_matrix *correlations = &self->inference->correlations;
    MS_TRY(ms_matrix_new(self->task, self->arena, count, count, correlations));
    for (size_t j = 0; j < count; j++)
        for (size_t k = 0; k <= j; k++) {
            double sum = self->root.columns ? 0 : NAN;
            for (size_t c = 0; c < self->root.columns; c++) {
                const double *column = ms_matrix_column(self->root, c);
                sum += column[j] / parameters[j].se * (column[k] / parameters[k].se);
            }
            if (fabs(sum) > 1 || (j == k && !isnan(sum)))
                sum = copysign(1, sum);
            ms_matrix_column(*correlations, j)[k] = ms_matrix_column(*correlations, k)[j] = sum;
        }
    return MODSEL_OK;
}

/* A profile interval is invariant under a monotone function of its one parameter. */
static ms_status map_interval(const inferrer *self, ms_expr expr, size_t parameter, double *values,
                              ms_profile *interval)
{
    const ms_limits ends = self->inference->profiles[parameter].ends;
    double mapped[MONOTONE_CHECKS + 1];
    bool rises = true, falls = true;
    for (int i = 0; i <= MONOTONE_CHECKS; i++) {
        const double share = (double)i / MONOTONE_CHECKS;
        values[parameter] = (1 - share) * ends.lower + share * ends.upper;
        MS_TRY(ms_expr_evaluate(self->task, expr, values, self->ranking->data->table,
                                ms_rows_all(1), &mapped[i]));
        rises &= i == 0 || mapped[i] >= mapped[i - 1];
        falls &= i == 0 || mapped[i] <= mapped[i - 1];
    }
    const double lower = mapped[rises ? 0 : MONOTONE_CHECKS],
                 upper = mapped[rises ? MONOTONE_CHECKS : 0];
    *interval = (ms_profile){rises || falls,
                             .ends = {isinf(lower) ? NAN : lower, isinf(upper) ? NAN : upper}};
    return MODSEL_OK;
}

static ms_status profile_derived(inferrer *self, ms_expr expr, const bool *used, double *values,
                                 ms_derived_estimate *derived)
{
    MS_SCRATCH(scratch);
    const size_t count = self->model->fit.parameter_count;
    size_t used_count = 0;
    for (size_t j = 0; j < count; j++)
        used_count += used[j];
    for (size_t j = 0; j < count && !derived->interval.exists; j++) {
        if (!used[j] || !self->inference->profiles[j].exists)
            continue;
        if (used_count == 1)
            MS_TRY(map_interval(self, expr, j, values, &derived->interval));
        ms_expr inverse;
        MS_TRY(ms_quantity_invert(self->task, expr, j, &scratch, &inverse));
        if (!derived->interval.exists && inverse.count > 0 && self->model->learner->formula &&
            isfinite(derived->estimate.value))
            MS_TRY(ms_profile_function(self->task, &self->profiler, &derived->estimate, j, inverse,
                                       self->arena, &derived->interval));
    }
    return MODSEL_OK;
}

static ms_status add_derived(inferrer *self, const char *name, ms_expr expr, ms_arena *scratch)
{
    const ms_fit *fit = &self->model->fit;
    const size_t count = fit->parameter_count;
    double *values, *gradient;
    bool *used;
    MS_ALLOC(self->task, scratch, values, count);
    MS_ALLOC(self->task, scratch, gradient, count);
    MS_ALLOC(self->task, scratch, used, count);
    for (size_t j = 0; j < count; j++)
        values[j] = fit->parameters[j].value;
    for (size_t i = 0; i < expr.count; i++)
        if (expr.nodes[i].op == MS_OP_PARAMETER)
            used[expr.nodes[i].index] = true;
    ms_derived_estimate derived = {.estimate = {name, .root_information = NAN}};
    ms_parameter *estimate = &derived.estimate;
    MS_TRY(ms_expr_differentiate(self->task, expr, values, count, self->ranking->data->table,
                                 ms_rows_all(1), &estimate->value, gradient, 1));
    MS_TRY(find_root(self, scratch));
    estimate->se = self->root.columns && isfinite(estimate->value) ? 0 : NAN;
    for (size_t c = 0; c < self->root.columns; c++) {
        double sum = 0;
        for (size_t j = 0; j < count; j++)
            sum += used[j] ? gradient[j] * ms_matrix_column(self->root, c)[j] : 0;
        estimate->se = hypot(estimate->se, sum);
    }
    if (!isnan(estimate->se) && fit->predictor->grouped.block_size > 0)
        MS_TRY(ms_grouped_standard_error(self->task, fit->predictor, gradient, &estimate->se));
    if (self->inference->profiles)
        MS_TRY(profile_derived(self, expr, used, values, &derived));
    if (!derived.interval.exists)
        derived.interval = wald_interval(self, estimate);
    MS_PUSH(self->task, self->arena, &self->inference->derived, derived);
    return MODSEL_OK;
}

/* Profiles the model if that was requested, or if it is the chosen formula and the work is small.
 */
static ms_status choose_intervals(inferrer *self, const ms_ranking_row *row, bool is_chosen,
                                  bool in_detail)
{
    const ms_intervals wanted = self->task->options->intervals;
    const ms_fit *fit = &self->model->fit;
    const ms_formula *formula = self->model->learner ? self->model->learner->formula : NULL;
    const bool requested = wanted == MS_INTERVALS_PROFILE;
    if (!requested && !(!wanted && is_chosen && formula && !formula->imported))
        return MODSEL_OK;
    const char *reason = obstacle(self, row);
    if (!reason && (work_of(fit) > REQUESTED_WORK ||
                    (formula && fit->parameter_count > MS_MAX_FORMULA_PARAMETERS)))
        reason = "it has too many rows and parameters to profile";
    if (!reason && !requested && work_of(fit) > (in_detail ? FIT_WORK : RANK_WORK))
        reason = "a fit of this size is profiled only under --intervals profile";
    if (reason && requested && is_chosen)
        return ms_fail(self->task, MODSEL_ERROR_USAGE,
                       "--intervals profile is not available for %s: %s", row->name, reason);
    self->inference->not_profiled = reason;
    return reason ? MODSEL_OK : add_profiles(self);
}

typedef struct wanted_quantity {
    ms_quantity quantity;
    bool found;
    const char *missing; /* the name that the best model lacks */
} wanted_quantity;

static ms_status infer_row(ms_task *task, const ms_ranking *ranking, ms_ranking_row *row,
                           wanted_quantity *wanted, bool in_detail, ms_arena *arena)
{
    MS_SCRATCH(scratch);
    const ms_options *options = task->options;
    const bool is_chosen = row == (ranking->selected ? ranking->selected : ranking->rows);
    if (!row->result || !ms_fit_usable(&row->result->fit) ||
        !(is_chosen || options->derive.count || options->intervals == MS_INTERVALS_PROFILE))
        return MODSEL_OK;
    inferrer self = {task, arena, .ranking = ranking};
    MS_NEED(task, self.model = ms_arena_copy(arena, row->result, 1, sizeof *self.model));
    MS_ALLOC(task, arena, self.inference, 1);
    self.model->inference = self.inference;
    row->result = self.model;
    const ms_fit *fit = &self.model->fit;
    self.inference->critical_value =
        ms_student_quantile(0.5 + options->level / 2, fit->interval_dof);
    self.profiler = (ms_profiler){self.model->learner, &ranking->request, fit,
                                  self.inference->critical_value, .least_nll = fit->nll};
    MS_TRY(choose_intervals(&self, row, is_chosen, in_detail));
    for (size_t d = 0; d < options->derive.count; d++) {
        ms_expr expr;
        const char *missing;
        MS_TRY(ms_quantity_bind(task, &wanted[d].quantity, fit, &scratch, &expr, &missing));
        wanted[d].found |= !missing;
        wanted[d].missing = wanted[d].missing ? wanted[d].missing : missing;
        if (!missing)
            MS_TRY(add_derived(&self, wanted[d].quantity.name, expr, &scratch));
    }
    MS_TRY(check_optimum(&self));
    return in_detail && is_chosen ? add_correlations(&self, &scratch) : MODSEL_OK;
}

static ms_status parse_quantities(ms_task *task, ms_arena *arena, wanted_quantity **wanted)
{
    const ms_names *texts = &task->options->derive;
    MS_ALLOC(task, arena, *wanted, texts->count);
    for (size_t d = 0; d < texts->count; d++) {
        ms_quantity *quantity = &(*wanted)[d].quantity;
        MS_TRY(ms_quantity_parse(task, texts->items[d], arena, quantity));
        for (size_t e = 0; e < d; e++)
            if (strcmp((*wanted)[e].quantity.name, quantity->name) == 0)
                return ms_fail(task, MODSEL_ERROR_USAGE, "--derive defines %s twice",
                               quantity->name);
    }
    return MODSEL_OK;
}

ms_status ms_inference_check(ms_task *task)
{
    MS_SCRATCH(scratch);
    wanted_quantity *wanted;
    return parse_quantities(task, &scratch, &wanted);
}

ms_status ms_infer(ms_task *task, ms_ranking *ranking, bool in_detail, ms_arena *arena)
{
    wanted_quantity *wanted;
    MS_TRY(parse_quantities(task, arena, &wanted));
    for (size_t i = 0; i < ranking->row_count; i++)
        MS_TRY(infer_row(task, ranking, &ranking->rows[i], wanted, in_detail, arena));
    for (size_t d = 0; d < task->options->derive.count; d++)
        if (!wanted[d].found && wanted[d].missing)
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "--derive %s: no model has all of its parameters; the best has none "
                           "named '%s'",
                           wanted[d].quantity.name, wanted[d].missing);
    return MODSEL_OK;
}
