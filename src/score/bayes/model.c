#include "score/bayes/model.h"

#include "base/random.h"
#include "expr/evaluate.h"
#include "likelihood/errors.h"
#include "score/bayes/pass.h"

#include <string.h>

/* A subsample of this size locates the modes, and saves time if it is under 1/4 of the rows. */
enum { SAMPLE_ROWS = 1024, MIN_SAMPLE_RATIO = 4 };

/* The log-likelihood at the reported parameters must match the fit's to this many nats. */
static const double NLL_TOLERANCE = 1e-3;
static const double MAX_NOISE_START = 1e3;

double ms_bayes_log_likelihood(const ms_bayes_model *model, double deviance, double dispersion)
{
    double value = -model->target.constant -
                   (deviance / dispersion + (double)model->target.rows.count * log(dispersion)) / 2;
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

/* A parameter of the mean takes any name that it shares with a noise parameter. */
static ms_declaration declared_noise(const ms_parametric *parametric, const char *name)
{
    const ms_declaration none = {name, NAN, -INFINITY, .upper = INFINITY};
    for (size_t j = 0; j < parametric->count; j++)
        if (strcmp(parametric->parameters[j].declaration.name, name) == 0)
            return none;
    for (size_t d = 0; d < parametric->other_count; d++)
        if (strcmp(parametric->others[d].name, name) == 0)
            return parametric->others[d];
    return none;
}

static void set_noise(const ms_parametric *parametric, ms_bayes_model *model)
{
    const ms_likelihood *likelihood = &model->target.data->likelihood;
    for (size_t j = 0; j < likelihood->family->noise_count; j++) {
        if (likelihood->fixed[j])
            continue;
        const ms_noise_parameter *range = &likelihood->family->noise[j];
        ms_declaration declaration = declared_noise(parametric, range->name);
        /* Only a range that is part of the family's definition truncates a prior. */
        const bool truncates =
            ms_declaration_has_prior(&declaration) && !range->limit && !range->is_scale;
        declaration.lower = fmax(declaration.lower, truncates ? range->lower : 0);
        declaration.upper = fmin(declaration.upper, truncates ? range->upper : INFINITY);
        model->noise_places[model->noise_count] = j;
        model->noise[model->noise_count] = (ms_bayes_parameter){declaration, likelihood->noise[j],
                                                                model->count + model->noise_count};
        model->noise_count++;
        model->target.constant = 0;
    }
}

ms_status ms_scoring_find_parameters(ms_task *task, ms_scoring *scoring)
{
    const ms_learner *learner = scoring->learner;
    const ms_request *request = scoring->request;
    if (scoring->parametric || !learner->ops->parameters)
        return MODSEL_OK;
    ms_parametric *parametric;
    MS_ALLOC(task, scoring->scratch, parametric, 1);
    scoring->parametric = parametric;
    MS_TRY(ms_target_make(task, request->data, request->rows, &learner->transform, scoring->scratch,
                          &parametric->target));
    return learner->ops->parameters(learner, task, request, scoring->fit, scoring->scratch,
                                    parametric);
}

/* In the order in which the model lists its parameters. */
typedef enum { CONJUGATE, NONLINEAR, LINEAR, OMITTED } role;

/* A collinear column that the fit dropped stays only where it has a prior, which identifies it. */
static role role_of(const ms_parametric *parametric, size_t j)
{
    const ms_free_parameter *parameter = &parametric->parameters[j];
    if (isnan(parameter->estimate) && !ms_declaration_has_prior(&parameter->declaration))
        return OMITTED;
    if (!parameter->linear)
        return NONLINEAR;
    return ms_likelihood_is_quadratic(&parametric->target.data->likelihood) &&
                   ms_declaration_is_conjugate(&parameter->declaration)
               ? CONJUGATE
               : LINEAR;
}

/* Lists the parameters by role. `sources` gets the index that each has in `parametric`. */
static void order_parameters(const ms_parametric *parametric, ms_bayes_model *model,
                             size_t *sources)
{
    size_t next = 0;
    for (role wanted = CONJUGATE; wanted < OMITTED; wanted++)
        for (size_t j = 0, position = 0; j < parametric->count; j++) {
            const ms_free_parameter *each = &parametric->parameters[j];
            role found = role_of(parametric, j);
            if (found == wanted) {
                model->conjugate_count += wanted == CONJUGATE;
                model->nonlinear_count += wanted == NONLINEAR;
                model->parameters[next] = (ms_bayes_parameter){
                    each->declaration, isnan(each->estimate) ? 0 : each->estimate, position};
                sources[next++] = j;
            }
            position += found != OMITTED;
        }
}

/* Gives the model a tape or, where it is linear in all its parameters, a design. */
static ms_status make_jacobian(ms_task *task, const ms_parametric *parametric,
                               const size_t *sources, ms_arena *arena, ms_bayes_model *model)
{
    const ms_table *table = model->target.data->table;
    ms_target *target = &model->target;
    ms_node *nodes;
    MS_ALLOC(task, arena, nodes, parametric->expr.count);
    for (size_t i = 0; i < parametric->expr.count; i++) {
        const ms_node *node = &parametric->expr.nodes[i];
        nodes[i] = *node;
        for (uint32_t j = 0; node->op == MS_OP_PARAMETER && j < model->count; j++)
            if (sources[j] == node->index)
                nodes[i].index = j;
    }
    ms_expr expr = {nodes, parametric->expr.count};
    if (model->nonlinear_count > 0)
        return ms_tape_compile(task, expr, model->count, arena, &model->tape);
    ms_matrix jacobian;
    MS_TRY(ms_matrix_new(task, arena, target->rows.count, model->count, &jacobian));
    model->design = ms_design_of_matrix(jacobian);
    if (expr.count == 0) {
        for (size_t j = 0; j < model->count; j++)
            MS_TRY(ms_basis_fill(task, &parametric->basis, sources[j], table, model->target.rows,
                                 ms_matrix_part(jacobian, 0, target->rows.count, j, 1)));
        return MODSEL_OK;
    }
    /* An affine tree is its value at zero plus its constant Jacobian times the parameters. */
    const double zeros[MS_MAX_DIMENSIONS] = {0};
    double *offset;
    MS_ALLOC(task, arena, offset, target->rows.count);
    MS_TRY(ms_expr_differentiate(task, expr, zeros, model->count, table, model->target.rows, offset,
                                 jacobian.values, jacobian.stride));
    if (target->offset)
        ms_axpy(target->rows.count, 1, target->offset, offset);
    target->offset = offset;
    return MODSEL_OK;
}

ms_status ms_bayes_model_make(ms_task *task, ms_scoring *scoring, ms_arena *arena,
                              ms_bayes_model *model, ms_score *score)
{
    MS_TRY(ms_scoring_find_parameters(task, scoring));
    const ms_parametric *parametric = scoring->parametric;
    const ms_data *data = scoring->request->data;
    if (!parametric)
        return ms_score_refuse(task, scoring, score,
                               "only a formula or a terms model has bounds and priors, not a tuned "
                               "family or a model fitted elsewhere; use cv");
    if (data->likelihood.errors)
        return ms_score_refuse(task, scoring, score, "it is not built for %s; use bic, fbf or cv",
                               data->likelihood.errors->text);
    *model = (ms_bayes_model){0};
    model->target = parametric->target;
    for (size_t j = 0; j < parametric->count; j++)
        model->count += role_of(parametric, j) != OMITTED;
    const size_t free_count = ms_likelihood_free_count(&data->likelihood);
    const size_t limit = MS_MAX_DIMENSIONS - (free_count > 1 ? free_count : 1);
    if (model->count > limit)
        return ms_score_refuse(task, scoring, score,
                               "%zu parameters are more than the %zu that can be integrated over; "
                               "use bic or cv",
                               model->count, limit);
    size_t sources[MS_MAX_DIMENSIONS];
    MS_ALLOC(task, arena, model->parameters, model->count);
    order_parameters(parametric, model, sources);
    MS_TRY(make_jacobian(task, parametric, sources, arena, model));
    set_variance(scoring, parametric->variance, model);
    const double fitted = ms_target_nll(&model->target, scoring->fit->deviance);
    set_noise(parametric, model);

    MS_SCRATCH(scratch);
    ms_pass *pass;
    MS_TRY(ms_pass_new(task, model, 0, model->target.rows.count, &scratch, &pass));
    double estimates[MS_MAX_DIMENSIONS];
    for (size_t j = 0; j < ms_bayes_dimension(model); j++)
        estimates[j] = ms_bayes_parameter_at(model, j)->estimate;
    double nll = ms_target_nll(&model->target, ms_pass_deviance(pass, estimates, NULL));
    if (!(fabs(nll - fitted) <= NLL_TOLERANCE) &&
        !ms_warnings_find(&scoring->fit->warnings, "exact_fit"))
        return ms_score_refuse(task, scoring, score,
                               "the reported parameters lose the fit to rounding; centre and scale "
                               "the columns, or write legendre() for poly()");
    /* No search can start from an estimate that stands for infinity. */
    for (size_t j = 0; j < model->noise_count; j++)
        if (!data->likelihood.family->dispersion)
            model->noise[j].estimate = fmin(model->noise[j].estimate, MAX_NOISE_START);
    if (!model->tape && ms_likelihood_is_quadratic(&data->likelihood)) {
        const double zeros[MS_MAX_DIMENSIONS] = {0};
        MS_TRY(ms_matrix_new(task, arena, model->count + 1, model->count + 1, &model->root));
        ms_pass_factor(pass, zeros, model->root);
    }
    return MODSEL_OK;
}

bool ms_bayes_model_has_many_rows(const ms_bayes_model *model)
{
    return ms_bayes_sufficient_rows(model) > MIN_SAMPLE_RATIO * SAMPLE_ROWS;
}

ms_status ms_bayes_model_subsample(ms_task *task, const ms_bayes_model *model, uint64_t seed,
                                   ms_arena *arena, ms_bayes_model *sample)
{
    const size_t count = SAMPLE_ROWS;
    const ms_target *all = &model->target;
    uint32_t *positions;
    double *buffer;
    MS_ALLOC(task, arena, positions, count);
    MS_ALLOC(task, arena, buffer, 3 * count);
    ms_random random = ms_random_stream(seed, "sample of rows", 0);
    for (size_t i = 0; i < count; i++)
        positions[i] = (uint32_t)(i * all->rows.count / count +
                                  ms_random_below(&random, all->rows.count / count));
    const ms_rows picked = {positions, 0, count};
    *sample = *model;
    sample->root = (ms_matrix){0};
    sample->target.y = ms_rows_gather(picked, all->y, buffer);
    if (all->weights)
        sample->target.weights = ms_rows_gather(picked, all->weights, buffer + count);
    if (all->offset)
        sample->target.offset = ms_rows_gather(picked, all->offset, buffer + 2 * count);
    if (!model->tape) {
        ms_matrix columns;
        MS_TRY(ms_matrix_new(task, arena, count, model->count, &columns));
        MS_TRY(ms_design_copy(task, &model->design, picked, 0, columns));
        sample->design = ms_design_of_matrix(columns);
    }
    for (size_t i = 0; i < count; i++)
        positions[i] = (uint32_t)ms_rows_at(model->target.rows, positions[i]);
    sample->target.rows = picked;
    return MODSEL_OK;
}
