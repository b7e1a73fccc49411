#include "search/discover/working.h"

#include "expr/evaluate.h"
#include "expr/kernels/kernels.h"
#include "likelihood/noise.h"
#include "numeric/summary.h"

#include <math.h>

/* A row with no information keeps this share of the mean weight, since weights must be positive. */
static const double MIN_WEIGHT = 1e-12;
/* Where a fit gives an outcome almost no chance, the working residual is unbounded. The weight is
 * then raised, which keeps the score and holds the step to this on the scale of the link. */
static const double MAX_DISCRETE_STEP = 10;

static ms_status linearise(const ms_discovery *problem, ms_task *task, const ms_draft *at,
                           ms_working_response *response)
{
    const ms_target *target = &problem->scorer.target;
    size_t rows = target->rows.count;
    ms_likelihood likelihood = problem->data.likelihood;
    MS_SCRATCH(scratch);
    double *eta, *means;
    MS_ALLOC(task, &scratch, eta, rows);
    MS_ALLOC(task, &scratch, means, rows);
    if (at)
        MS_TRY(ms_discovery_predict(problem, task, at, eta));
    for (size_t i = 0; !at && i < rows; i++)
        eta[i] = ms_target_starting_predictor(target, i);
    if (at && ms_noise_is_free(&likelihood)) {
        likelihood.link->invert(rows, eta, means, NULL);
        ms_noise_update(target, means, false, &likelihood);
    }
    const ms_working_terms terms = {response->weights, response->y, .majorises = true};
    ms_working_terms_at(&likelihood, rows, target->y, target->weights, eta, &terms, NULL);
    bool limits_steps = likelihood.family->is_discrete && likelihood.link != &ms_link_identity;
    for (size_t i = 0; i < rows; i++) {
        double excess = limits_steps ? fmax(1, fabs(response->y[i]) / MAX_DISCRETE_STEP) : 1;
        response->weights[i] *= excess;
        response->y[i] = eta[i] + response->y[i] / excess;
    }
    return MODSEL_OK;
}

ms_status ms_working_response_at(const ms_discovery *problem, ms_task *task, const ms_draft *at,
                                 ms_arena *arena, ms_working_response *response)
{
    const ms_target *target = &problem->scorer.target;
    size_t rows = target->rows.count;
    MS_ALLOC(task, arena, response->y, rows);
    MS_ALLOC(task, arena, response->weights, rows);
    for (size_t i = 0; i < rows; i++) {
        response->y[i] = target->y[i];
        response->weights[i] = ms_weight(target->weights, i);
    }
    if (!ms_likelihood_is_quadratic(&problem->data.likelihood))
        MS_TRY(linearise(problem, task, at, response));
    for (size_t i = 0; i < rows; i++) {
        response->y[i] -= target->offset ? target->offset[i] : 0;
        if (!isfinite(response->y[i]) || !isfinite(response->weights[i]))
            response->y[i] = response->weights[i] = 0;
    }
    double mean = ms_sum(rows, response->weights) / (double)rows;
    for (size_t i = 0; i < rows; i++)
        response->weights[i] = mean > 0 ? fmax(response->weights[i] / mean, MIN_WEIGHT) : 1;
    return MODSEL_OK;
}

static ms_status gather_padded(ms_task *task, ms_rows rows, const double *column, ms_arena *arena,
                               double **values)
{
    MS_ALLOC(task, arena, *values, ms_round_up(rows.count, MS_LANES));
    for (size_t i = 0; i < rows.count; i++)
        (*values)[i] = column[ms_rows_at(rows, i)];
    return MODSEL_OK;
}

static ms_status make_target(ms_task *task, const ms_discovery *problem, ms_arena *arena,
                             ms_law_sample *sample)
{
    ms_table *table;
    ms_data *data;
    ms_target *target;
    MS_ALLOC(task, arena, table, 1);
    MS_ALLOC(task, arena, data, 1);
    MS_ALLOC(task, arena, target, 1);
    *table = (ms_table){.row_count = sample->rows, .column_count = sample->variable_count + 1};
    MS_ALLOC(task, arena, table->columns, table->column_count);
    for (size_t v = 0; v < sample->variable_count; v++)
        table->columns[v] = (ms_column){.name = "x", .values = sample->variables[v]};
    table->columns[sample->variable_count] = (ms_column){.name = "y", .values = sample->y};
    ms_range weights = ms_range_of(sample->rows, sample->weights);
    *data = (ms_data){.table = table,
                      .count = sample->rows,
                      .response = sample->variable_count,
                      .y = sample->y,
                      .weights = weights.low < weights.high ? sample->weights : NULL,
                      .likelihood = ms_likelihood_of(ms_family_default(0)),
                      .available_variables = problem->data.available_variables,
                      .available_operators = problem->data.available_operators};
    sample->target = target;
    return ms_target_make(task, data, ms_rows_all(sample->rows), NULL, arena, target);
}

ms_status ms_law_sample_draw(const ms_discovery *problem, ms_task *task,
                             const ms_working_response *response, uint64_t stream,
                             ms_variable_choice *choice, ms_arena *arena, ms_law_sample *sample)
{
    ms_rows rows;
    MS_TRY(ms_rows_draw(task, problem->request.rows, MS_SAMPLE_MAX_ROWS, stream, arena, &rows));
    double *y, *weights;
    MS_TRY(gather_padded(task, rows, response->y, arena, &y));
    MS_TRY(gather_padded(task, rows, response->weights, arena, &weights));
    double mean = ms_sum(rows.count, weights) / (double)rows.count;
    for (size_t i = 0; i < rows.count; i++)
        weights[i] /= mean;
    const double **variables;
    MS_ALLOC(task, arena, variables, choice->count);
    size_t count = 0;
    for (size_t v = 0; v < choice->count; v++) {
        double *values;
        MS_TRY(gather_padded(task, rows, problem->table.columns[choice->variables[v]].values, arena,
                             &values));
        ms_range range = ms_range_of(rows.count, values);
        choice->variables[count] = choice->variables[v];
        variables[count] = values;
        count += range.low < range.high;
    }
    choice->count = count;
    *sample = (ms_law_sample){rows.count, count, variables, y, weights, NULL};
    return make_target(task, problem, arena, sample);
}

ms_status ms_law_sample_rss(const ms_law_sample *sample, ms_task *task, const ms_draft *draft,
                            double *rss)
{
    double values[MS_DRAFT_MAX_PARAMETERS], fitted[MS_SAMPLE_MAX_ROWS];
    ms_draft_values(draft, values);
    MS_TRY(ms_expr_evaluate(task, ms_draft_expr(draft), values, sample->target->data->table,
                            sample->target->rows, fitted));
    double sum = ms_target_deviance(sample->target, fitted);
    *rss = isfinite(sum) ? sum : INFINITY;
    return MODSEL_OK;
}
