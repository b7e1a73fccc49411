#include "score/bayes/model.h"

#include "base/random.h"
#include "score/bayes/formula_model.h"
#include "score/bayes/pass.h"
#include "score/bayes/terms_model.h"

#include <math.h>

/* A subsample of this size locates the modes, and saves time if it is under 1/4 of the rows. */
enum { SAMPLE_ROWS = 1024, MIN_SAMPLE_RATIO = 4 };

/* The log-likelihood at the reported parameters must match the fit's to this many nats. */
static const double NLL_TOLERANCE = 1e-3;

double ms_bayes_log_likelihood(const ms_bayes_model *model, double deviance, double dispersion)
{
    double value = -model->target.constant -
                   (deviance / dispersion + (double)model->rows.count * log(dispersion)) / 2;
    return isnan(value) ? -INFINITY : value;
}

static void set_variance(const ms_scoring *scoring, const ms_declaration *declared,
                         ms_bayes_model *model)
{
    ms_declaration variance =
        declared ? *declared : (ms_declaration){.name = "sigma2", .upper = INFINITY};
    variance.lower = variance.lower > 0 ? variance.lower : 0;
    model->variance = (ms_bayes_parameter){variance, scoring->fit->dispersion, model->count};
    if (!ms_data_estimates_variance(model->target.data))
        model->dispersion = ms_target_dispersion(&model->target, 0);
}

/* |y - X b|^2 = |z - R b|^2, where [R z] is the triangular factor of [X y]. */
static ms_status compress(ms_task *task, ms_pass *pass, ms_arena *arena, ms_bayes_model *model)
{
    size_t count = model->count;
    const double zeros[MS_MAX_DIMENSIONS] = {0};
    ms_matrix root;
    MS_TRY(ms_matrix_new(task, arena, count + 1, count + 1, &root));
    ms_pass_factor(pass, zeros, root);
    model->sufficient = (ms_bayes_rows){.count = count + 1,
                                        .y = ms_matrix_column(root, count),
                                        .design = ms_matrix_part(root, 0, count + 1, 0, count)};
    return MODSEL_OK;
}

ms_status ms_bayes_model_make(ms_task *task, const ms_scoring *scoring, ms_arena *arena,
                              ms_bayes_model *model, ms_score *score)
{
    const ms_learner *learner = scoring->learner;
    const ms_data *data = scoring->request->data;
    if (!learner || learner->penalised || !(learner->formula || learner->terms))
        return ms_score_refuse(task, scoring, score,
                               "only a formula or a terms model has bounds and priors, not a tuned "
                               "family or a model fitted elsewhere; use cv");
    if (ms_likelihood_free_count(&data->likelihood) > 0)
        return ms_score_refuse(
            task, scoring, score,
            "the %s family's noise parameters have no priors; use bic, fbf or cv",
            data->likelihood.family->name);
    *model = (ms_bayes_model){0};
    MS_TRY(ms_target_make(task, data, scoring->request->rows, &learner->transform, arena,
                          &model->target));
    model->rows = (ms_bayes_rows){model->target.rows.count, model->target.y, model->target.weights,
                                  .offset = model->target.offset};
    MS_TRY(learner->formula ? ms_formula_model(task, scoring, arena, model)
                            : ms_terms_model(task, scoring, arena, model));
    if (model->count > MS_MAX_BAYES_PARAMETERS)
        return ms_score_refuse(task, scoring, score,
                               "%zu parameters are more than the %d that can be integrated over; "
                               "use bic or cv",
                               model->count, MS_MAX_BAYES_PARAMETERS);
    set_variance(scoring,
                 learner->formula ? learner->formula->variance
                                  : ms_terms_declaration(learner->terms, "sigma2"),
                 model);

    MS_SCRATCH(scratch);
    ms_pass *pass;
    MS_TRY(ms_pass_new(task, model, &model->rows, 0, model->rows.count, &scratch, &pass));
    double estimates[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < model->count; j++)
        estimates[j] = model->parameters[j].estimate;
    double nll = ms_target_nll(&model->target, ms_pass_deviance(pass, estimates, NULL));
    double fitted = ms_target_nll(&model->target, scoring->fit->deviance);
    if (!(fabs(nll - fitted) <= NLL_TOLERANCE) &&
        !ms_warnings_find(&scoring->fit->warnings, "exact_fit"))
        return ms_score_refuse(task, scoring, score,
                               "the reported parameters lose the fit to rounding; centre and scale "
                               "the columns, or write legendre() for poly()");
    model->sufficient = model->rows;
    if (!model->tape && ms_likelihood_is_quadratic(&data->likelihood))
        MS_TRY(compress(task, pass, arena, model));
    return MODSEL_OK;
}

bool ms_bayes_model_has_many_rows(const ms_bayes_model *model)
{
    return model->sufficient.count > MIN_SAMPLE_RATIO * SAMPLE_ROWS;
}

ms_status ms_bayes_model_subsample(ms_task *task, const ms_bayes_model *model, uint64_t seed,
                                   ms_arena *arena, ms_bayes_model *sample)
{
    const size_t count = SAMPLE_ROWS;
    const ms_bayes_rows *all = &model->rows;
    uint32_t *positions;
    double *buffer;
    MS_ALLOC(task, arena, positions, count);
    MS_ALLOC(task, arena, buffer, 3 * count);
    ms_random random = ms_random_stream(seed, "sample of rows", 0);
    for (size_t i = 0; i < count; i++)
        positions[i] =
            (uint32_t)(i * all->count / count + ms_random_below(&random, all->count / count));
    const ms_rows picked = {positions, 0, count};
    ms_bayes_rows rows = {
        count, ms_rows_gather(picked, all->y, buffer),
        all->weights ? ms_rows_gather(picked, all->weights, buffer + count) : NULL,
        .offset = all->offset ? ms_rows_gather(picked, all->offset, buffer + 2 * count) : NULL};
    MS_TRY(ms_matrix_new(task, arena, count, all->design.columns, &rows.design));
    for (size_t j = 0; j < all->design.columns; j++)
        ms_rows_gather(picked, ms_matrix_column(all->design, j), ms_matrix_column(rows.design, j));
    for (size_t i = 0; i < count; i++)
        positions[i] = (uint32_t)ms_rows_at(model->target.rows, positions[i]);
    *sample = *model;
    sample->rows = sample->sufficient = rows;
    sample->target.rows = picked;
    return MODSEL_OK;
}
