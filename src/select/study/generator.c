#include "select/study/generator.h"

#include "expr/evaluate.h"
#include "learner/simulate.h"
#include "likelihood/errors.h"

#include <math.h>
#include <string.h>

void ms_generator_set_noise(ms_generator *generator, const ms_transform *transform, double sigma,
                            ms_sigma_units units)
{
    generator->transform = *transform;
    generator->log_normal = transform->kind == MS_TRANSFORM_LOG && units == MS_SIGMA_TRANSFORMED;
    if (generator->log_normal) {
        /* The smearing term of one small residual converts sigma to natural logarithms. */
        const double step = 0x1p-30;
        sigma *= ms_transform_smearing(transform, 1, &step, NULL) / step;
        ms_transform_invert(transform, -INFINITY, 1, &generator->floor);
    }
    generator->dispersion = sigma * sigma;
}

static ms_error_rows error_rows(const ms_data *data, ms_rows rows, const double *means)
{
    return (ms_error_rows){data, rows, ms_from_row(data->weights, rows.first), means};
}

static double variance_at(const ms_generator *generator, double mean)
{
    if (generator->log_normal)
        return (mean - generator->floor) * (mean - generator->floor) * expm1(generator->dispersion);
    return generator->dispersion * ms_likelihood_variance(&generator->data->likelihood, mean);
}

ms_status ms_generator_variances(ms_task *task, const ms_generator *generator, const ms_data *data,
                                 ms_rows rows, const double *means, double *variances)
{
    const ms_errors *errors = generator->errors.errors;
    const ms_error_rows at = error_rows(data, rows, means);
    if (errors)
        MS_TRY(errors->structure->variances(task, errors, generator->errors.error_values, &at,
                                            variances));
    for (size_t i = 0; i < rows.count; i++) {
        variances[i] = (errors ? variances[i] : 1) * variance_at(generator, means[i]);
        if (errors && !isfinite(variances[i]))
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "--truth: %s gives no positive and finite variance where the mean is %g",
                           errors->text, means[i]);
    }
    return MODSEL_OK;
}

ms_status ms_generator_means(ms_task *task, const ms_generator *generator, const ms_data *data,
                             ms_rows rows, double *means)
{
    MS_TRY(ms_expr_evaluate(task, generator->formula, generator->parameters, data->table, rows,
                            means));
    for (size_t i = 0; data->offset && i < rows.count; i++)
        means[i] += data->offset[ms_rows_at(rows, i)];
    data->likelihood.link->invert(rows.count, means, means, NULL);
    ms_transform_invert(&generator->transform,
                        generator->log_normal ? generator->dispersion / 2 : 0, rows.count, means);
    for (size_t i = 0; i < rows.count; i++) {
        double variance = variance_at(generator, means[i]);
        if (!isfinite(means[i]) || !isfinite(variance) || variance < 0 ||
            means[i] < data->likelihood.family->min_mean)
            return ms_fail(
                task, MODSEL_ERROR_MODEL,
                "--truth gives a mean of %g at some rows, which is impossible for the %s family",
                means[i], data->likelihood.family->name);
    }
    return MODSEL_OK;
}

static double draw_response(const ms_generator *generator, ms_random *random, double mean,
                            double weight)
{
    if (!generator->log_normal)
        return ms_likelihood_draw(&generator->data->likelihood, random, mean, weight,
                                  generator->dispersion);
    double noise = sqrt(generator->dispersion) * ms_random_normal(random);
    return generator->floor + (mean - generator->floor) * exp(noise - generator->dispersion / 2);
}

/* Extends every column by `rows` values after the test points. */
static ms_status extend_table(ms_task *task, size_t rows, ms_arena *arena, ms_data *data)
{
    size_t points = data->count;
    ms_table *table = (ms_table *)data->table;
    table->row_count = data->count = points + rows;
    for (size_t j = 0; j < table->column_count; j++) {
        double *values;
        MS_ALLOC(task, arena, values, data->count);
        memcpy(values, table->columns[j].values, points * sizeof *values);
        table->columns[j].values = values;
    }
    data->y = table->columns[data->response].values;
    if (data->weights)
        data->weights = table->columns[data->weights_column].values;
    if (data->offset)
        data->offset = table->columns[data->offset_column].values;
    return MODSEL_OK;
}

ms_status ms_replicate_new(ms_task *task, const ms_generator *generator, size_t rows,
                           ms_arena *arena, ms_replicate *sample)
{
    size_t points = generator->data->count;
    double *y = ms_arena_copy(arena, generator->data->y, points, sizeof *y);
    MS_NEED(task, y);
    MS_TRY(ms_data_with_response(task, generator->data, y, arena, &sample->data));
    MS_ALLOC(task, arena, sample->means, rows);
    MS_ALLOC(task, arena, sample->variances, rows);
    MS_ALLOC(task, arena, sample->held_out, points);
    for (size_t i = 0; i < points; i++)
        sample->held_out[i] = true;

    if (generator->design == MS_DESIGN_RANDOM) {
        sample->rows = (ms_rows){NULL, points, rows};
        return extend_table(task, rows, arena, &sample->data);
    }
    if (generator->design == MS_DESIGN_FIXED) {
        sample->rows = ms_rows_all(points);
        memcpy(sample->means, generator->truth, points * sizeof(double));
        return MODSEL_OK;
    }
    /* Copies of a row form a group, so that tuning never tests on a row that it trained on. */
    double *identities;
    MS_ALLOC(task, arena, identities, points);
    for (size_t i = 0; i < points; i++)
        identities[i] = (double)i;
    sample->data.groups = identities;
    MS_ALLOC(task, arena, sample->index, rows + points);
    sample->rows = (ms_rows){sample->index, 0, rows};
    return MODSEL_OK;
}

/* Draws a bootstrap sample. Rows keep the table's order, which ordered folds rely on. */
static void resample(ms_replicate *sample, ms_random *random)
{
    size_t points = sample->data.count;
    uint32_t *multiplicity = sample->index + sample->rows.count;
    memset(multiplicity, 0, points * sizeof *multiplicity);
    for (size_t i = 0; i < sample->rows.count; i++)
        multiplicity[ms_random_below(random, points)]++;
    uint32_t *next = sample->index;
    for (uint32_t row = 0; row < points; row++) {
        sample->held_out[row] = multiplicity[row] == 0;
        for (uint32_t copy = 0; copy < multiplicity[row]; copy++)
            *next++ = row;
    }
}

ms_status ms_replicate_draw(ms_replicate *sample, ms_task *task, const ms_generator *generator,
                            size_t repeat)
{
    const ms_data *data = &sample->data;
    ms_rows rows = sample->rows;
    ms_random random = ms_random_stream((uint64_t)task->options->seed, "training set", repeat);
    if (generator->design == MS_DESIGN_BOOTSTRAP) {
        resample(sample, &random);
        return MODSEL_OK;
    }
    if (generator->design == MS_DESIGN_RANDOM) {
        for (size_t j = 0; j < data->response; j++) {
            double *values = (double *)data->table->columns[j].values + rows.first;
            for (size_t i = 0; i < rows.count; i++)
                values[i] = ms_prior_quantile(&generator->draws[j], ms_random_uniform(&random));
        }
        MS_TRY(ms_generator_means(task, generator, data, rows, sample->means));
    }
    double *y = (double *)data->y + rows.first;
    MS_TRY(ms_generator_variances(task, generator, data, rows, sample->means, sample->variances));
    if (generator->errors.errors) {
        const ms_error_rows at = error_rows(data, rows, sample->means);
        return ms_errors_draw(task, &generator->errors, &at, generator->dispersion, &random, y);
    }
    for (size_t i = 0; i < rows.count; i++)
        y[i] = draw_response(generator, &random, sample->means[i],
                             ms_weight(data->weights, rows.first + i));
    return MODSEL_OK;
}
