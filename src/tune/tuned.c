#include "tune/tuned.h"

#include "base/random.h"
#include "fit/learners.h"
#include "fit/spectral/leave_one_out.h"
#include "resample/cross_validate.h"
#include "score/gaussian_marginal.h"
#include "tune/record.h"

#include <math.h>
#include <string.h>

/* A smoother's fit keeps its decomposition if that has at most this many values, or if detail is
 * requested. Otherwise the operations that need it recompute it. */
enum { SMALL_DECOMPOSITION = 1 << 16 };

typedef struct tuned_state {
    ms_tuned_settings settings;
    const ms_tuning_set *set; /* these two are NULL where they were not kept */
    const ms_training *training;
} tuned_state;

static ms_status record(ms_task *task, const ms_tuning_set *set, ms_tuning_choice *choice,
                        ms_arena *arena, ms_fit *fit)
{
    MS_SCRATCH(scratch);
    double *means;
    MS_ALLOC(task, &scratch, means, set->regression->design.row_count);
    MS_TRY(ms_training_measure(task, choice->training, &choice->solution, means));
    if (isnan(choice->solution.deviance))
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "some fitted means lie outside the family's range; try another --link");
    ms_record_numbers(set, choice->training, &choice->solution, fit);
    MS_TRY(ms_record_predictor(task, set, choice->training, &choice->solution, arena, fit));
    fit->picked_on_data = set->plan->criterion != NULL;
    if (!choice->solution.converged) {
        fit->status = MS_FIT_NOT_CONVERGED;
        fit->message =
            "the duality gap did not close; use a larger penalty, or fewer collinear terms";
    }
    if (!set->request->detail)
        return MODSEL_OK;
    if (set->plan->filter != MS_FILTER_WHOLE)
        MS_TRY(ms_record_tuning(task, set, choice, arena, fit));
    return ms_record_warnings(task, set, choice, means, arena, fit);
}

static ms_status try_to_fit(const ms_tuned_plan *plan, ms_task *task, const ms_request *request,
                            ms_arena *arena, ms_fit *fit)
{
    MS_SCRATCH(scratch);
    size_t rows = request->rows.count;
    if (rows == 0)
        return ms_fail(task, MODSEL_ERROR_DATA, "there are no rows to fit");
    ms_tuning_set *set;
    tuned_state *state;
    MS_ALLOC(task, &scratch, set, 1);
    MS_ALLOC(task, arena, state, 1);
    MS_TRY(ms_tuning_set_make(task, plan, request, arena, &scratch, set));
    if (set->regression->error)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s", set->regression->error);
    ms_tuning_choice choice = {0};
    if (request->keep_choices && request->warm && request->warm->state) {
        ms_tuned_settings kept = ((const tuned_state *)request->warm->state)->settings;
        choice.lambda = kept.lambda;
        MS_TRY(ms_tuning_reuse(task, set, kept, &scratch, &choice.training, &choice.solution));
    } else {
        MS_TRY(ms_tuning_choose(task, set, &scratch, &choice));
    }
    MS_TRY(record(task, set, &choice, arena, fit));

    const ms_smoother *smoother = &choice.training->smoother;
    const ms_rbf *kernel = smoother->spectrum.kernel;
    state->settings = (ms_tuned_settings){choice.lambda, kernel ? kernel->form.gamma : NAN,
                                          smoother->rate, NULL, choice.training->plan->compresses};
    const double *relevances = choice.training->plan->relevances;
    if (relevances)
        MS_NEED(task, state->settings.relevances = ms_arena_copy(
                          arena, relevances, plan->learner.terms->count, sizeof *relevances));
    fit->state = state;
    if (plan->solver->is_smoother &&
        (request->detail || rows * smoother->spectrum.loadings.rows <= SMALL_DECOMPOSITION)) {
        state->set = set;
        state->training = choice.training;
        ms_arena_adopt(arena, &scratch);
    }
    return MODSEL_OK;
}

static bool is_failure_of_the_fit(ms_status status)
{
    return status == MODSEL_ERROR_DATA || status == MODSEL_ERROR_LIMIT;
}

static ms_status fit_tuned(const ms_learner *learner, ms_task *task, const ms_request *request,
                           ms_arena *arena, ms_fit *fit)
{
    *fit = ms_fit_blank(request->rows.count);
    ms_status status = try_to_fit((const ms_tuned_plan *)learner, task, request, arena, fit);
    return is_failure_of_the_fit(status) ? ms_fit_fail(task, arena, fit, "%s", task->message)
                                         : status;
}

/* Returns the fit's state, recomputing its set and training if they were not kept. */
static ms_status restore_state(const ms_learner *learner, ms_task *task, const ms_request *request,
                               const ms_fit *fit, ms_arena *arena, tuned_state *state)
{
    *state = *(const tuned_state *)fit->state;
    if (state->training)
        return MODSEL_OK;
    ms_tuning_set *set;
    MS_ALLOC(task, arena, set, 1);
    MS_TRY(ms_tuning_set_make(task, (const ms_tuned_plan *)learner, request, arena, arena, set));
    state->set = set;
    return ms_tuning_reuse(task, set, state->settings, arena, &state->training, NULL);
}

static ms_status leave_out(const ms_learner *learner, ms_task *task, const ms_request *request,
                           const ms_fit *fit, bool by_group, double *leverages, double *residuals)
{
    MS_SCRATCH(scratch);
    tuned_state state;
    ms_groups groups;
    MS_TRY(restore_state(learner, task, request, fit, &scratch, &state));
    if (by_group)
        MS_TRY(ms_groups_find(task, request->data->groups, request->rows, &scratch, &groups));
    return ms_smoother_leave_out(task, &state.training->smoother, state.settings.lambda,
                                 by_group ? &groups : NULL, leverages, residuals);
}

static ms_status find_leverages(const ms_learner *learner, ms_task *task, const ms_request *request,
                                const ms_fit *fit, double *leverages, bool *exact)
{
    *exact = true;
    return leave_out(learner, task, request, fit, false, leverages, NULL);
}

static ms_status find_left_out(const ms_learner *learner, ms_task *task, const ms_request *request,
                               const ms_fit *fit, double *residuals)
{
    return leave_out(learner, task, request, fit, false, NULL, residuals);
}

static ms_status find_group_left_out(const ms_learner *learner, ms_task *task,
                                     const ms_request *request, const ms_fit *fit,
                                     double *residuals)
{
    return leave_out(learner, task, request, fit, true, NULL, residuals);
}

static ms_status find_hat(const ms_learner *learner, ms_task *task, const ms_request *request,
                          const ms_fit *fit, ms_rows at, ms_matrix hat, bool *linear)
{
    MS_SCRATCH(scratch);
    *linear = learner->transform.kind == MS_TRANSFORM_PLAIN;
    if (!*linear)
        return MODSEL_OK;
    tuned_state state;
    ms_regression regression;
    MS_TRY(restore_state(learner, task, request, fit, &scratch, &state));
    const ms_target no_response = {.data = request->data, .rows = at};
    MS_TRY(ms_regression_make(task, state.set->basis, &no_response, NULL, false, &scratch,
                              &regression));
    *linear = !regression.error;
    if (!*linear)
        return MODSEL_OK;
    return ms_smoother_hat(task, &state.training->smoother, state.settings.lambda, &regression,
                           hat);
}

static ms_status find_evidence(const ms_learner *learner, ms_task *task, const ms_request *request,
                               const ms_fit *fit, double *value, int *basis)
{
    MS_SCRATCH(scratch);
    const ms_tuned_plan *plan = (const ms_tuned_plan *)learner;
    *value = NAN;
    if (!ms_tuned_plan_has_evidence(plan))
        return MODSEL_OK;
    const ms_terms *terms = learner->terms;
    *basis = terms->intercept ? MS_EVIDENCE_DEFAULT : MS_EVIDENCE_NO_INTERCEPT;
    uint64_t names = 0;
    for (size_t term = 0; plan->free_terms && term < terms->count; term++)
        if (plan->free_terms[term])
            names +=
                ms_hash(terms->intercept, terms->items[term].text, strlen(terms->items[term].text));
    if (names)
        *basis = MS_EVIDENCE_FREE_TERMS + (int)(names & 0xfffffff);
    tuned_state state;
    MS_TRY(restore_state(learner, task, request, fit, &scratch, &state));
    return ms_training_evidence(task, state.training, state.set->target,
                                (ms_lambdas){1, &state.settings.lambda, true}, value);
}

typedef struct nested_job {
    ms_tuning_set outer;
    ms_matrix predictions;
} nested_job;

static ms_status predict_outer_fold(ms_task *task, const ms_fold *fold, ms_arena *arena,
                                    void *state)
{
    (void)arena;
    MS_SCRATCH(scratch);
    const nested_job *job = state;
    if (job->outer.plan->criterion && !fold->request.split)
        return ms_fail(task, MODSEL_ERROR_DATA, "a fold has too few rows to split");
    ms_tuning_set inner;
    ms_rows held_out;
    ms_tuning_choice choice;
    ms_matrix own;
    MS_TRY(ms_tuning_set_of_fold(task, &job->outer, fold->repeat, fold->index, &fold->request,
                                 &scratch, &inner, &held_out));
    MS_TRY(ms_tuning_choose(task, &inner, &scratch, &choice));
    if (!choice.solution.converged)
        return ms_fail(task, MODSEL_ERROR_DATA, "a fold did not converge");
    MS_TRY(ms_matrix_new(task, &scratch, held_out.count, 1, &own));
    MS_TRY(ms_training_predict(task, choice.training, &choice.solution, held_out, own));
    ms_tuning_set_scatter(&job->outer, fold->repeat, fold->index, own, job->predictions);
    return MODSEL_OK;
}

/* For least squares with more rows than columns, one pass gives the moments of every outer and
 * inner training set. If a fold fails, generic cross-validation repeats it and reports why. */
static ms_status cross_predict(const ms_learner *learner, ms_task *task, const ms_request *request,
                               const ms_fit *fit, double *predictions, bool *done)
{
    (void)fit;
    MS_SCRATCH(scratch);
    const ms_tuned_plan *plan = (const ms_tuned_plan *)learner;
    const ms_data *data = request->data;
    *done = false;
    if ((plan->criterion && !ms_criterion_has(plan->criterion, MS_CROSS_VALIDATES)) ||
        !ms_likelihood_is_quadratic(&data->likelihood) ||
        learner->terms->count >= request->rows.count)
        return MODSEL_OK;
    size_t count = request->rows.count * request->split->repeat_count;
    nested_job job = {.predictions = {predictions, count, 1, count}};
    MS_TRY(ms_tuning_set_make(task, plan, request, &scratch, &scratch, &job.outer));
    if (job.outer.regression->error)
        return MODSEL_OK;
    MS_TRY(ms_tuning_set_split(task, &job.outer, request->split, &scratch));
    if (!job.outer.cells.items)
        return MODSEL_OK;
    ms_status status =
        ms_folds_visit(task, request, learner->needs_split, predict_outer_fold, &job, &scratch);
    *done = status == MODSEL_OK;
    return is_failure_of_the_fit(status) ? MODSEL_OK : status;
}

static const ms_learner_ops PATH_OPS = {.fit = fit_tuned, .cross_predict = cross_predict};
static const ms_learner_ops SMOOTHER_OPS = {.fit = fit_tuned,
                                            .leverages = find_leverages,
                                            .left_out = find_left_out,
                                            .group_left_out = find_group_left_out,
                                            .hat = find_hat,
                                            .cross_predict = cross_predict,
                                            .evidence = find_evidence};

ms_status ms_tuned_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                         ms_arena *arena, const ms_learner **learner)
{
    ms_tuned_plan *plan;
    MS_ALLOC(task, arena, plan, 1);
    MS_TRY(ms_tuned_plan_read(task, statement, data, arena, plan));
    plan->learner.ops = plan->solver->is_smoother ? &SMOOTHER_OPS : &PATH_OPS;
    *learner = &plan->learner;
    if (plan->rank > 0)
        return MODSEL_OK;
    return ms_terms_learner_new(task, statement->terms, arena, &plan->learner.full_model);
}
