#include "tune/record.h"

#include <math.h>

static size_t columns_in_use(const ms_training *training, const ms_path_fit *solution)
{
    return training->smoother.spectrum.kernel ? training->problem.kept : solution->count;
}

void ms_record_numbers(const ms_tuning_set *set, const ms_training *training,
                       const ms_path_fit *solution, ms_fit *fit)
{
    ms_fit_set_likelihood(fit, set->target, solution->deviance, solution->df);
    fit->columns = columns_in_use(training, solution);
    fit->vc = training->smoother.spectrum.kernel ? INFINITY : solution->df;
    fit->shrunken = true;
}

/* Lists the coefficients on the original scale, the intercept first, with their indices in the
 * basis. A kernel fit has only its intercept. */
static ms_status list_coefficients(ms_task *task, const ms_training *training,
                                   const ms_path_fit *solution, ms_arena *arena,
                                   ms_path_point *point)
{
    const ms_regression *regression = training->problem.regression;
    if (solution->classes)
        return ms_record_class_coefficients(task, regression, solution, arena, point);
    size_t first = regression->intercept;
    size_t count = training->smoother.spectrum.kernel ? 0 : solution->count;
    uint32_t *columns;
    double *values;
    MS_ALLOC(task, arena, columns, first + count);
    MS_ALLOC(task, arena, values, first + count);
    double intercept = solution->intercept + regression->y_shift;
    for (size_t k = 0; k < count; k++) {
        columns[first + k] = (uint32_t)first + solution->columns[k];
        values[first + k] = solution->values[k];
        intercept -= solution->values[k] * regression->shifts[solution->columns[k]];
    }
    if (regression->intercept)
        values[0] = intercept;
    point->coefficient_count = isnan(intercept) ? 0 : first + count;
    point->columns = columns;
    point->coefficients = values;
    return MODSEL_OK;
}

static ms_status subset_basis(ms_task *task, const ms_basis *basis, size_t count,
                              const uint32_t *chosen, ms_arena *arena, ms_basis *subset)
{
    ms_basis_column *columns;
    MS_ALLOC(task, arena, columns, count);
    for (size_t k = 0; k < count; k++)
        columns[k] = basis->columns[chosen[k]];
    *subset = *basis;
    subset->count = count;
    subset->columns = columns;
    return MODSEL_OK;
}

static ms_status describe_kernel(ms_task *task, const ms_tuning_set *set,
                                 const ms_training *training, const ms_path_fit *solution,
                                 ms_arena *arena, ms_predictor *predictor)
{
    const ms_problem *problem = &training->problem;
    const ms_regression *regression = problem->regression;
    const ms_rbf *kernel = training->smoother.spectrum.kernel;
    uint32_t *kept;
    double *centres;
    double *scales;
    MS_ALLOC(task, arena, kept, problem->kept);
    MS_ALLOC(task, arena, centres, problem->kept);
    MS_ALLOC(task, arena, scales, problem->kept);
    for (uint32_t j = 0, k = 0; j < regression->count; j++) {
        if (problem->scales[j] == 0)
            continue;
        kept[k] = j + regression->intercept;
        centres[k] = problem->centres[j] + regression->shifts[j];
        scales[k++] = problem->scales[j] * problem->factors[j];
    }
    if (kernel->compressions) {
        double *stretches;
        MS_ALLOC(task, arena, stretches, problem->kept);
        for (size_t k = 0; k < problem->kept; k++) {
            centres[k] += scales[k] * kernel->compressions[k].median;
            scales[k] *= kernel->compressions[k].width;
            stretches[k] = kernel->compressions[k].stretch;
        }
        predictor->kernel.stretches = stretches;
    }
    predictor->kernel.is_matern = kernel->form.is_matern;
    predictor->kind = MS_PREDICTOR_KERNEL;
    predictor->count = solution->count;
    MS_NEED(task, predictor->values =
                      ms_arena_copy(arena, solution->values, solution->count, sizeof(double)));
    predictor->kernel.intercept = solution->intercept + regression->y_shift;
    predictor->kernel.gamma = kernel->form.gamma;
    predictor->kernel.centres = centres;
    predictor->kernel.scales = scales;
    predictor->kernel.points = kernel->points;
    MS_NEED(task, predictor->kernel.points.values =
                      ms_arena_copy(arena, kernel->points.values,
                                    kernel->points.rows * kernel->points.columns, sizeof(double)));
    return subset_basis(task, set->basis, problem->kept, kept, arena, &predictor->basis);
}

static const char *coefficient_name(const ms_tuning_set *set, size_t index, ms_arena *arena)
{
    return set->regression->class_count > 0 ? ms_record_class_name(set, index, arena)
                                            : set->basis->columns[index].name;
}

ms_status ms_record_predictor(ms_task *task, const ms_tuning_set *set, const ms_training *training,
                              const ms_path_fit *solution, ms_arena *arena, ms_fit *fit)
{
    ms_path_point listed;
    ms_parameter *parameters;
    ms_predictor *predictor;
    MS_TRY(list_coefficients(task, training, solution, arena, &listed));
    MS_ALLOC(task, arena, parameters, listed.coefficient_count);
    MS_ALLOC(task, arena, predictor, 1);
    for (size_t k = 0; k < listed.coefficient_count; k++) {
        parameters[k] = (ms_parameter){coefficient_name(set, listed.columns[k], arena),
                                       listed.coefficients[k], NAN, NAN};
        MS_NEED(task, parameters[k].name);
    }
    fit->parameter_count = listed.coefficient_count;
    fit->parameters = parameters;
    fit->predictor = predictor;
    *predictor = (ms_predictor){.kind = MS_PREDICTOR_LINEAR,
                                .likelihood = set->regression->likelihood,
                                .transform = set->plan->learner.transform,
                                .count = listed.coefficient_count,
                                .values = listed.coefficients,
                                .variance = NAN,
                                .dof = NAN};
    MS_TRY(ms_training_smearing(task, training, solution, 1, &predictor->smearing));
    if (solution->classes)
        return ms_record_class_predictor(task, set, solution, &listed, arena, predictor);
    if (training->smoother.spectrum.kernel)
        return describe_kernel(task, set, training, solution, arena, predictor);
    return subset_basis(task, set->basis, listed.coefficient_count, listed.columns, arena,
                        &predictor->basis);
}

static double shown_lambda(const ms_training *training, double lambda)
{
    return training->plan->filter == MS_FILTER_DESCENT ? lambda / training->smoother.rate : lambda;
}

static ms_status list_settings(ms_task *task, const ms_tuning_choice *choice, ms_arena *arena,
                               ms_tuning *tuning)
{
    const ms_smoother *smoother = &choice->training->smoother;
    ms_setting *settings;
    const ms_tuned_plan *plan = choice->training->plan;
    const size_t relevance_count = plan->relevances ? plan->learner.terms->count : 0;
    MS_ALLOC(task, arena, settings, 3 + relevance_count);
    tuning->settings = settings;
    const ms_rbf *kernel = smoother->spectrum.kernel;
    if (kernel)
        settings[tuning->setting_count++] = (ms_setting){"gamma", kernel->form.gamma};
    if (kernel && choice->training->problem.rows.count > plan->rank)
        settings[tuning->setting_count++] = (ms_setting){"landmarks", (double)kernel->points.rows};
    if (kernel && kernel->form.compresses)
        settings[tuning->setting_count++] = (ms_setting){"compress", 1};
    for (size_t t = 0; t < relevance_count; t++) {
        const char *name =
            ms_arena_printf(arena, "relevance(%s)", plan->learner.terms->items[t].text);
        MS_NEED(task, name);
        settings[tuning->setting_count++] = (ms_setting){name, plan->relevances[t]};
    }
    if (plan->filter == MS_FILTER_DESCENT) {
        settings[tuning->setting_count++] = (ms_setting){"steps", round(1 / choice->lambda)};
        settings[tuning->setting_count++] = (ms_setting){"rate", smoother->rate};
    }
    return MODSEL_OK;
}

ms_status ms_record_tuning(ms_task *task, const ms_tuning_set *set, const ms_tuning_choice *choice,
                           ms_arena *arena, ms_fit *fit)
{
    const ms_training *training = choice->training;
    double no_score = NAN;
    ms_path_fit solution = choice->solution;
    ms_curve curve = choice->curve;
    if (!choice->criterion)
        curve = (ms_curve){{1, &choice->lambda, true}, &no_score, &no_score, &solution};
    ms_tuning *tuning;
    ms_path_point *points;
    const char **names;
    MS_ALLOC(task, arena, tuning, 1);
    MS_ALLOC(task, arena, points, curve.grid.count);
    size_t name_count = set->basis->count * (solution.classes ? set->regression->class_count : 1);
    MS_ALLOC(task, arena, names, name_count);
    for (size_t j = 0; j < name_count; j++)
        MS_NEED(task, names[j] = coefficient_name(set, j, arena));
    for (size_t k = 0; k < curve.grid.count; k++) {
        const ms_path_fit *own =
            curve.grid.lambdas[k] == choice->lambda ? &solution : &curve.solutions[k];
        points[k] = (ms_path_point){.lambda = shown_lambda(training, curve.grid.lambdas[k]),
                                    .df = own->df,
                                    .nonzero = columns_in_use(training, own),
                                    .score = curve.scores[k],
                                    .score_se = curve.errors[k]};
        MS_TRY(list_coefficients(task, training, own, arena, &points[k]));
    }
    bool has_one_se = choice->criterion && choice->within_one_se != SIZE_MAX;
    *tuning = (ms_tuning){.criterion = choice->criterion ? choice->criterion->name : NULL,
                          .lambda = shown_lambda(training, choice->lambda),
                          .lambda_min = choice->criterion ? points[choice->best].lambda : NAN,
                          .lambda_1se = has_one_se ? points[choice->within_one_se].lambda : NAN,
                          .point_count = curve.grid.count,
                          .points = points,
                          .column_count = name_count,
                          .column_names = names};
    fit->tuning = tuning;
    return list_settings(task, choice, arena, tuning);
}
