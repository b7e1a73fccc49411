#include "select/scored.h"

#include "base/parallel.h"
#include "select/duplicates.h"
#include "select/simplified.h"

#include <math.h>
#include <string.h>

/* The usual rule of thumb asks for ten observations for each parameter. */
enum { MIN_ROWS_PER_DF = 10 };

ms_request ms_comparison_request(const ms_comparison *comparison)
{
    ms_request request = comparison->request;
    /* Criteria that use the learner need a detailed fit, except cross-validation. */
    for (size_t c = 0; c < comparison->criterion_count; c++) {
        const ms_criterion *criterion = comparison->criteria[c];
        request.detail |= (criterion->needs & MS_NEEDS_LEARNER) &&
                          !ms_criterion_has(criterion, MS_CROSS_VALIDATES);
    }
    return request;
}

/* A fit is exact when its estimated variance has been raised to the rounding floor. */
static bool is_exact(const ms_data *data, const ms_fit *fit)
{
    return ms_data_estimates_variance(data) && fit->dispersion > fit->deviance / (double)fit->rows;
}

static ms_status warn_of_fit(ms_task *task, const ms_data *data, ms_arena *arena, ms_fit *fit)
{
    double rows = (double)fit->rows;
    /* Regularisation is the remedy for few rows, so a penalised fit gets no such warning. */
    if (!fit->shrunken && rows < MIN_ROWS_PER_DF * fit->df)
        MS_TRY(ms_warn(task, arena, &fit->warnings, "few_rows",
                       "%zu rows for %.3g parameter%s: under 10 a parameter is few, and 100 is "
                       "comfortable",
                       fit->rows, fit->df, fit->df == 1 ? "" : "s"));
    if (is_exact(data, fit))
        MS_TRY(
            ms_warn(task, arena, &fit->warnings, "exact_fit",
                    "the fit is exact up to rounding, so all such fits tie and the simplest wins"));
    if (fit->picked_on_data)
        MS_TRY(ms_warn(task, arena, &fit->warnings, "picked_on_data",
                       "chosen on these same rows, so every score but cv, validation and test is "
                       "optimistic"));
    return MODSEL_OK;
}

static ms_status list_once(ms_task *task, const ms_column *column, ms_arena *arena, ms_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        if (names->items[i] == column->name)
            return MODSEL_OK;
    MS_PUSH(task, arena, names, column->name);
    return MODSEL_OK;
}

static ms_status list_data_columns(ms_task *task, const ms_table *table, const ms_formula *formula,
                                   ms_arena *arena, ms_names *names)
{
    const ms_expr expr = formula->right;
    for (size_t i = 0; i < expr.count; i++)
        if (expr.nodes[i].op == MS_OP_VARIABLE)
            MS_TRY(list_once(task, &table->columns[expr.nodes[i].index], arena, names));
    for (size_t j = 0; j < formula->parameter_count; j++)
        if (formula->parameters[j].is_grouped)
            MS_TRY(list_once(task, &table->columns[formula->parameters[j].group], arena, names));
    return MODSEL_OK;
}

/* Returns why the criterion cannot compare the run's likelihoods, or NULL. Searches and tuning do
 * not ask this, since each compares fits under one likelihood. */
static const char *why_incomparable(const ms_criterion *criterion, const ms_likelihood_mix *mix)
{
    if (mix->noise && (criterion->needs_one_scale ||
                       ms_criterion_has(criterion, MS_SUMS_RESIDUALS | MS_VC_BOUND)))
        return "the candidates' likelihoods differ, so their residuals are on different scales; "
               "use cv";
    if (mix->incomparable && criterion->needs_likelihood)
        return "some candidates give probabilities and others densities, which cannot be "
               "compared; use cv";
    return NULL;
}

/* Folds refit the formula as `written`, because a simplified one starts from the fit to all rows.
 */
static ms_status score_fit(ms_task *task, const ms_comparison *comparison,
                           const ms_request *request, const ms_model_result *written,
                           bool is_member, ms_arena *arena, ms_scored *scored)
{
    ms_model_result *result = &scored->result;
    MS_SCRATCH(scratch);
    ms_scoring scoring = {
        .learner = result->learner,
        .request = request,
        .fit = &result->fit,
        .parts = comparison->parts,
        .reference_variance = comparison->reference_variance,
        .mixed_transforms = comparison->candidates->mixed_transforms,
        .left_out_ranks = ms_criterion_has(comparison->criteria[comparison->by], MS_LEAVES_ONE_OUT),
        .arena = arena,
        .scratch = &scratch,
    };
    ms_scoring unsimplified = scoring;
    unsimplified.learner = written->learner;
    unsimplified.fit = &written->fit;
    for (size_t c = 0; c < comparison->criterion_count; c++) {
        const ms_criterion *criterion = comparison->criteria[c];
        ms_score *score = &scored->scores[c];
        if (is_member && (ms_criterion_has(criterion, MS_CROSS_VALIDATES | MS_SIMULATES_RESPONSES)))
            continue;
        score->unavailable = why_incomparable(criterion, &request->data->mix);
        if (score->unavailable)
            continue;
        const bool refits_written =
            written->learner != result->learner &&
            ms_criterion_has(criterion, MS_CROSS_VALIDATES | MS_LEAVES_ONE_OUT);
        MS_TRY(
            ms_criterion_score(criterion, task, refits_written ? &unsimplified : &scoring, score));
        double unit_factor = ms_unit_factor(criterion, task->options);
        score->value *= unit_factor;
        for (size_t part = 0; part < MS_SCORE_PARTS; part++)
            score->parts[part] *= unit_factor;
        /* A learner that offers only held-out predictions has failed if it has none. */
        bool was_tried = (ms_criterion_has(criterion, MS_CROSS_VALIDATES) && request->split) ||
                         ((criterion->needs & MS_NEEDS_PARTS) && !criterion->never_ranks &&
                          comparison->parts && comparison->parts->validation.count > 0);
        if (was_tried && result->learner->held_out_only && score->unavailable) {
            const char *cause = score->unavailable;
            for (size_t earlier = 0; earlier <= c; earlier++)
                scored->scores[earlier] = ms_score_blank();
            return ms_fit_fail(task, arena, &result->fit, "%s", cause);
        }
    }
    MS_TRY(ms_warnings_merge(task, arena, &result->fit.warnings, &scoring.warnings));
    MS_TRY(ms_warnings_merge(task, arena, &result->fit.warnings, &unsimplified.warnings));
    result->posterior_count = scoring.posterior_count;
    result->posterior = scoring.posterior;
    return MODSEL_OK;
}

static ms_status fit_and_score(ms_task *task, const ms_comparison *comparison,
                               const ms_search *search, const ms_member *member, ms_arena *arena,
                               ms_scored *scored)
{
    const bool is_member = member && !member->is_fixed;
    ms_model_result *result = &scored->result;
    const ms_learner *learner = result->learner;
    ms_request request = ms_comparison_request(comparison);
    MS_ALLOC(task, arena, scored->scores, comparison->criterion_count);
    for (size_t c = 0; c < comparison->criterion_count; c++)
        scored->scores[c] = ms_score_blank();
    result->scores = scored->scores;
    result->fit = ms_fit_blank(request.rows.count);
    result->fit.likelihood = request.data->likelihood;
    scored->fingerprint.scale = NAN;
    if (!learner)
        return MODSEL_OK;

    scored->is_formula = learner->formula;
    bool detail = comparison->request.detail;
    ms_request started = request;
    if (member && member->start) {
        started.warm = member->start;
        started.continues = true;
    }
    MS_TRY(ms_learner_fit(learner, task, &started, arena, &result->fit));
    const ms_model_result written = *result;
    MS_TRY(ms_result_simplify(task, &request, search, arena, result));
    if (detail && learner->formula)
        MS_TRY(list_data_columns(task, request.data->table, result->learner->formula, arena,
                                 &result->data_names));
    if (!ms_fit_usable(&result->fit))
        return MODSEL_OK;
    if (result->fit.noise_count > 0)
        MS_TRY(ms_request_under(task, &result->fit.likelihood, arena, &request));
    result->fit.picked_on_data |= is_member;
    scored->is_exact =
        is_exact(request.data, &result->fit) && result->fit.df < (double)result->fit.rows;
    scored->terms = learner->terms && !result->fit.shrunken
                        ? learner->terms->count
                        : (size_t)fmax(round(result->fit.df) - 1, 0);
    if (detail)
        MS_TRY(warn_of_fit(task, request.data, arena, &result->fit));
    if (detail && (member || comparison->candidates->count > 1) && !isnan(result->fit.nll))
        MS_TRY(ms_fingerprint_take(task, &request, result->fit.predictor, &scored->fingerprint));
    return score_fit(task, comparison, &request, &written, is_member, arena, scored);
}

ms_status ms_score_candidate(ms_task *task, const ms_comparison *comparison,
                             const ms_candidate *candidate, ms_arena *arena, ms_scored *scored)
{
    const ms_statement *statement = &candidate->statement;
    *scored = (ms_scored){.result = {.name = statement->name,
                                     .text = statement->text,
                                     .as_written = statement->as_written,
                                     .kind = statement->kind->name,
                                     .learner = candidate->learner}};
    ms_comparison own = *comparison;
    MS_TRY(ms_request_under(task, candidate->likelihood, arena, &own.request));
    MS_TRY(fit_and_score(task, &own, NULL, NULL, arena, scored));
    if (candidate->error) {
        scored->result.fit.status = MS_FIT_INVALID;
        scored->result.fit.message = candidate->error;
    }
    return MODSEL_OK;
}

ms_status ms_score_member(ms_task *task, const ms_comparison *comparison, const char *kind,
                          const ms_search *search, const ms_member *member, ms_arena *arena,
                          ms_scored *scored)
{
    *scored = (ms_scored){
        .result = {
            .name = member->name, .text = member->text, .kind = kind, .learner = member->learner}};
    return fit_and_score(task, comparison, search, member, arena, scored);
}

ms_status ms_ranking_row_make(ms_task *task, const ms_comparison *comparison,
                              const ms_scored *scored, size_t candidate, ms_arena *arena,
                              ms_ranking_row *row)
{
    const ms_model_result *result = &scored->result;
    const ms_candidate *kept = comparison->candidates->kept[candidate];
    *row = (ms_ranking_row){
        .likelihood = kept ? kept->likelihood : comparison->candidates->default_likelihood,
        .candidate = candidate,
        .delta = NAN,
        .delta_se = NAN,
        .weight = NAN,
        .posterior = NAN,
        .log_bayes_factor = NAN,
        .exact = scored->is_exact,
        .terms = scored->terms,
        .tree_size = result->fit.structure.nodes,
        .nll = result->fit.nll,
        .df = result->fit.df,
        .size = comparison->request.data->mix.noise ? result->fit.k : result->fit.df,
        .nodes = scored->is_formula ? result->fit.structure.nodes : 0,
        .fingerprint = scored->fingerprint,
    };
    MS_NEED(task, row->name = ms_arena_string(arena, result->name, strlen(result->name)));
    MS_ALLOC(task, arena, row->values, comparison->criterion_count);
    for (size_t c = 0; c < comparison->criterion_count; c++) {
        row->values[c] = result->scores[c].value;
        if (ms_criterion_has(comparison->criteria[c], MS_MARGINAL_LIKELIHOOD))
            row->basis = result->scores[c].basis;
    }
    return MODSEL_OK;
}

typedef struct variance_job {
    const ms_comparison *comparison;
    double *df;
    double *rss;
} variance_job;

static ms_status fit_full_model(const ms_worker *worker, size_t item, void *state)
{
    const variance_job *job = state;
    MS_SCRATCH(scratch);
    const ms_candidate *candidate;
    MS_TRY(ms_candidate_at(job->comparison->candidates, worker->task, item, &scratch, &candidate));
    const ms_learner *full = candidate->search    ? candidate->search->full_model
                             : candidate->learner ? candidate->learner->full_model
                                                  : NULL;
    ms_request request = job->comparison->request;
    request.detail = false;
    MS_TRY(ms_request_under(worker->task, candidate->likelihood, &scratch, &request));
    ms_fit fit = ms_fit_blank(request.rows.count);
    if (full && !candidate->likelihood->errors)
        MS_TRY(ms_learner_fit(full, worker->task, &request, &scratch, &fit));
    job->df[item] = fit.df;
    /* The dispersion is floored, so that an exact fit's rounding is not taken for the noise. */
    job->rss[item] = (double)fit.rows * fit.dispersion;
    return MODSEL_OK;
}

ms_status ms_comparison_prepare(ms_comparison *comparison, ms_task *task)
{
    const ms_data *data = comparison->request.data;
    comparison->reference_variance =
        data->likelihood.known_variance > 0 ? data->likelihood.known_variance : NAN;
    if (!ms_data_estimates_variance(data) || data->mix.noise ||
        !ms_comparison_needs(comparison, MS_NEEDS_VARIANCE))
        return MODSEL_OK;
    size_t count = comparison->candidates->count;
    MS_SCRATCH(scratch);
    variance_job job = {.comparison = comparison};
    MS_ALLOC(task, &scratch, job.df, count);
    MS_ALLOC(task, &scratch, job.rss, count);
    MS_TRY(ms_parallel_for_uneven(task,
                                  &(ms_loop){count, fit_full_model, &job, NULL, "fitting", false}));

    double rows = (double)comparison->request.rows.count;
    double largest = -1;
    for (size_t i = 0; i < count; i++) {
        double variance = job.rss[i] / (rows - job.df[i]);
        bool better = job.df[i] > largest ||
                      (job.df[i] == largest && variance < comparison->reference_variance);
        if (job.df[i] < rows && better) {
            largest = job.df[i];
            comparison->reference_variance = variance;
        }
    }
    return MODSEL_OK;
}
