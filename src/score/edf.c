#include "score/edf.h"

#include "base/parallel.h"
#include "learner/simulate.h"
#include "numeric/summary.h"
#include "score/criteria.h"

#include <math.h>

enum { DRAWS = 1000 }; /* The standard error is then 3% of one draw's standard deviation. */

/* The means are on the transformed scale, where the noise is additive. */
typedef struct bootstrap {
    const ms_request *request;
    const ms_procedure *procedure;
    const ms_transform *transform;
    double dispersion;
    double *means;
    double *variances;
    double *centres;     /* [model * rows + row]: the fit to the observed response */
    double *covariances; /* [model * DRAWS + draw] */
} bootstrap;

static ms_status fitted_means(ms_task *task, const ms_predictor *predictor, const ms_data *data,
                              ms_rows rows, double *means)
{
    if (predictor->transform.kind == MS_TRANSFORM_PLAIN)
        return ms_predict(task, predictor, data, rows, means);
    MS_TRY(ms_predict_link(task, predictor, data, rows, means));
    predictor->likelihood.link->invert(rows.count, means, means, NULL);
    return MODSEL_OK;
}

/* Simulates one response, reruns the procedure, and records each model's covariance term. */
static ms_status draw(const ms_worker *worker, size_t item, void *state)
{
    const bootstrap *job = state;
    ms_task *task = worker->task;
    const ms_data *observed = job->request->data;
    ms_rows rows = job->request->rows;
    MS_SCRATCH(scratch);
    double *drawn;
    double *fitted;
    const ms_predictor **predictors;
    double *y = ms_arena_copy(&scratch, observed->y, observed->count, sizeof *y);
    MS_NEED(task, y);
    MS_ALLOC(task, &scratch, drawn, rows.count);
    MS_ALLOC(task, &scratch, fitted, rows.count);
    MS_ALLOC(task, &scratch, predictors, job->procedure->count);

    ms_random random = ms_random_stream((uint64_t)task->options->seed, "edf", item);
    for (size_t i = 0; i < rows.count; i++)
        fitted[i] = drawn[i] = ms_likelihood_draw(
            &observed->likelihood, &random, job->means[i],
            ms_transform_weight(observed, job->transform, ms_rows_at(rows, i)), job->dispersion);
    ms_transform_invert(job->transform, 0, rows.count, fitted);
    for (size_t i = 0; i < rows.count; i++)
        y[ms_rows_at(rows, i)] = fitted[i];
    ms_data data;
    MS_TRY(ms_data_with_response(task, observed, y, &scratch, &data));
    ms_request request = {
        .data = &data, .rows = rows, .split = job->request->split, .stream = item};
    MS_TRY(job->procedure->run(task, job->procedure->state, &request, &scratch, predictors));

    /* The response's true mean is known, so a single draw estimates the covariance without bias.
     * It is that with the score, which makes it the sum of d fitted/d y (Stein 1981). */
    const bool heavy = ms_family_has_heavy_tails(observed->likelihood.family);
    for (size_t m = 0; m < job->procedure->count; m++) {
        double sum = predictors[m] ? 0 : NAN;
        if (predictors[m])
            MS_TRY(fitted_means(task, predictors[m], &data, rows, fitted));
        for (size_t i = 0; i < rows.count; i++)
            if (job->variances[i] > 0)
                sum += (fitted[i] - job->centres[m * rows.count + i]) *
                       (heavy ? ms_likelihood_score(&observed->likelihood, drawn[i], job->means[i])
                              : (drawn[i] - job->means[i]) / job->variances[i]);
        job->covariances[m * DRAWS + item] = sum;
    }
    return MODSEL_OK;
}

/* Subtracting a constant from a fitted value leaves its covariance unchanged. Subtracting the
 * model's fit to the observed response keeps its bias out of the Monte Carlo error. */
static ms_status find_centres(ms_task *task, const bootstrap *job)
{
    const ms_procedure *procedure = job->procedure;
    ms_request request = *job->request;
    request.detail = false;
    MS_SCRATCH(scratch);
    const ms_predictor **predictors;
    MS_ALLOC(task, &scratch, predictors, procedure->count);
    MS_TRY(procedure->run(task, procedure->state, &request, &scratch, predictors));
    for (size_t m = 0; m < procedure->count; m++)
        if (predictors[m])
            MS_TRY(fitted_means(task, predictors[m], request.data, request.rows,
                                job->centres + m * request.rows.count));
    return MODSEL_OK;
}

/* The unbiased estimate or, for a fit that interpolates, the sample variance of the response. */
static ms_status estimate_dispersion(ms_task *task, const ms_request *request, const ms_fit *truth,
                                     double *dispersion)
{
    double residual_dof = (double)truth->rows - truth->df;
    *dispersion = truth->dispersion;
    if (!ms_data_estimates_variance(request->data))
        return MODSEL_OK;
    *dispersion = truth->deviance / residual_dof;
    if (residual_dof >= 1 && truth->deviance / (double)truth->rows >= truth->dispersion)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_target target;
    MS_TRY(ms_target_make(task, request->data, request->rows, &truth->predictor->transform,
                          &scratch, &target));
    double se = ms_mean_of(truth->rows, target.y).se;
    *dispersion = se * se * (double)truth->rows;
    return MODSEL_OK;
}

ms_status ms_simulate_df(ms_task *task, const ms_request *request, const ms_fit *truth,
                         const ms_procedure *procedure, ms_score *scores)
{
    const ms_data *data = request->data;
    ms_rows rows = request->rows;
    MS_SCRATCH(scratch);
    bootstrap job = {
        .request = request, .procedure = procedure, .transform = &truth->predictor->transform};
    MS_ALLOC(task, &scratch, job.means, rows.count);
    MS_ALLOC(task, &scratch, job.variances, rows.count);
    MS_ALLOC(task, &scratch, job.covariances, procedure->count * DRAWS);
    MS_ALLOC(task, &scratch, job.centres, procedure->count * rows.count);
    MS_TRY(find_centres(task, &job));
    MS_TRY(estimate_dispersion(task, request, truth, &job.dispersion));
    MS_TRY(fitted_means(task, truth->predictor, data, rows, job.means));

    for (size_t i = 0; i < rows.count; i++)
        job.variances[i] =
            ms_likelihood_variance(&data->likelihood, job.means[i]) *
            (job.dispersion / ms_transform_weight(data, job.transform, ms_rows_at(rows, i)));

    const char *reason = job.dispersion > 0 ? NULL : "the response does not vary; give --sigma";
    if (!reason)
        MS_TRY(ms_parallel_for(task, &(ms_loop){DRAWS, draw, &job, NULL, "simulating df", false}));
    for (size_t m = 0; m < procedure->count; m++) {
        ms_estimate df = ms_mean_of(DRAWS, job.covariances + m * DRAWS);
        scores[m] = ms_score_blank();
        if (reason || !isfinite(df.value)) {
            scores[m].unavailable =
                reason ? reason
                       : "the model could not be fitted to some simulated responses, as happens "
                         "when normal noise takes them past what its left side can give";
            continue;
        }
        scores[m].value = df.value;
        scores[m].se = df.se;
    }
    return MODSEL_OK;
}

static ms_status refit(ms_task *task, const void *state, const ms_request *request, ms_arena *arena,
                       const ms_predictor **predictor)
{
    const ms_scoring *scoring = state;
    ms_request warm = *request;
    warm.warm = scoring->fit;
    warm.trust_search = true;
    ms_fit fit = ms_fit_blank(request->rows.count);
    MS_TRY(ms_learner_fit(scoring->learner, task, &warm, arena, &fit));
    *predictor = ms_fit_usable(&fit) ? fit.predictor : NULL;
    return MODSEL_OK;
}

static ms_status compute(ms_task *task, ms_scoring *scoring, ms_score *score)
{
    if (scoring->learner->opaque) {
        score->unavailable = "it refits the model a thousand times, which is not done to a model "
                             "fitted elsewhere; use `study`";
        return MODSEL_OK;
    }
    return ms_simulate_df(task, scoring->request, scoring->fit, &(ms_procedure){1, refit, scoring},
                          score);
}

const ms_criterion ms_criterion_edf = {
    .name = "edf",
    .title = "simulated df",
    .scale = MS_SCALE_OTHER,
    .traits = MS_SIMULATES_RESPONSES | MS_MONTE_CARLO,
    .needs = MS_NEEDS_LEARNER,
    .never_ranks = "it measures complexity, not merit",
    .compute = compute,
};
