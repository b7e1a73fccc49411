/* Runs `study`: sets up the data generator and simulates each sample size. */
#include "select/study/study.h"
#include "base/number.h"
#include "expr/derived.h"
#include "likelihood/errors.h"
#include "numeric/sort.h"
#include "plan/commands.h"
#include "plan/study_errors.h"
#include "plan/study_table.h"

#include <math.h>

/* 500 repeats give a selection rate a standard error of about 2%. Memory limits the models. */
enum { DEFAULT_REPEATS = 500, MAX_MODELS = 1000 };

static const char *find_option_conflict(const ms_options *options, bool has_table)
{
    if (options->holdout.count || options->train_column || options->test || options->nested ||
        options->group || options->fold_column)
        return "a study makes its own training and test rows, so it takes no --holdout, "
               "--train-column, --test, --nested, --group or --fold-column";
    if ((options->time || options->covariance) && !(has_table && options->truth))
        return "a study takes --time and --covariance only with both --data and --truth";
    if (has_table && options->draw.count)
        return "--data and --draw both give the predictors; use one";
    if (has_table && options->truth && options->rows.count)
        return "a fixed design has the rows of its file, so it takes no --rows";
    if (!has_table && !(options->truth && options->rows.count))
        return "a study needs --data FILE, or --truth and --rows with a --draw for each predictor";
    if (options->repeats == 1)
        return "a study needs --repeats of 2 or more";
    for (size_t i = 0; i < options->rows.count; i++)
        if (options->rows.items[i] != floor(options->rows.items[i]))
            return "--rows takes whole numbers";
    return NULL;
}

static ms_status find_noise(ms_task *task, const ms_options *given, const ms_transform *transform,
                            ms_generator *generator)
{
    const char *sigma_text = given->sigma;
    const ms_data *data = generator->data;
    double sigma = 1;
    if (transform->kind != MS_TRANSFORM_PLAIN &&
        (!ms_likelihood_is_quadratic(&data->likelihood) || data->weights))
        return ms_fail(
            task, MODSEL_ERROR_USAGE,
            "a --truth with a logarithm on its left takes no --family, --link or --weights");
    if (!data->likelihood.family->is_quadratic && sigma_text)
        return ms_fail(task, MODSEL_ERROR_USAGE, "--sigma is for the gaussian family");
    if (data->likelihood.family->is_quadratic &&
        !(sigma_text && ms_number_parse(sigma_text, &sigma) && sigma >= 0))
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "a gaussian truth needs --sigma VALUE, the standard deviation of its noise");
    if (transform->kind != MS_TRANSFORM_PLAIN && given->sigma_units == MS_SIGMA_UNSET)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "the left side of --truth is transformed, so --sigma is ambiguous: add "
                       "--sigma-units response for noise that is added to the response itself, or "
                       "--sigma-units transformed for noise that is added to that left side");
    ms_generator_set_noise(generator, transform, sigma, given->sigma_units);
    return MODSEL_OK;
}

/* The truth may read any column, but the run's table has only the candidates'. */
static ms_status use_all_columns(ms_task *task, const ms_table *table, ms_arena *arena,
                                 ms_data *data)
{
    uint32_t *kept;
    ms_table *whole;
    MS_ALLOC(task, arena, kept, data->count);
    MS_ALLOC(task, arena, whole, 1);
    for (size_t i = 0; i < data->count; i++)
        kept[i] = (uint32_t)ms_table_row_number(data->table, i) - 1;
    data->table = whole;
    return ms_table_pick(task, table, (ms_rows){kept, 0, data->count}, NULL, arena, whole);
}

static ms_status evaluate_truth(ms_task *task, const ms_study_table *table, ms_run *run,
                                ms_arena *arena, ms_generator *generator)
{
    ms_data *data = &run->data;
    generator->draws = table->draws;
    generator->formula = table->truth.formula->right;
    generator->parameters = table->parameters;
    if (generator->design == MS_DESIGN_RANDOM && run->rows_dropped)
        return ms_fail(task, MODSEL_ERROR_USAGE, "--draw gave values that no model can use");
    if (generator->design == MS_DESIGN_RANDOM)
        data->table = &table->table;

    double *truth;
    MS_ALLOC(task, arena, truth, data->count);
    generator->truth = truth;
    return ms_generator_means(task, generator, data, ms_rows_all(data->count), truth);
}

static ms_status refuse_classes(ms_task *task, const ms_family *family)
{
    if (!family || !family->is_categorical)
        return MODSEL_OK;
    return ms_fail(task, MODSEL_ERROR_USAGE,
                   "study is not available for the %s family, since it measures the squared error "
                   "of a mean; use rank with --nested",
                   family->name);
}

static ms_status check_true_noise(ms_task *task, const ms_likelihood *likelihood)
{
    const ms_family *family = likelihood->family;
    for (size_t j = 0; j < family->noise_count; j++)
        if (!likelihood->fixed[j])
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "a %s truth needs the value of %s, as in --truth '... with family=%s, "
                           "%s=3'",
                           family->name, family->noise[j].name, family->name,
                           family->noise[j].name);
    if (family->response_variance && isinf(family->response_variance(likelihood->noise)))
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "this %s truth has an infinite variance, and a study measures squared "
                       "error; give it nu above 2",
                       family->name);
    return refuse_classes(task, family);
}

/* The truth has the likelihood of its own clause and the options, whatever the candidates' are. */
static ms_status use_true_likelihood(ms_task *task, const ms_statement *statement, ms_arena *arena,
                                     ms_run *run, ms_generator *generator)
{
    const ms_likelihood *likelihood;
    ms_statement as_candidate = *statement;
    as_candidate.with.true_values.count = 0;
    MS_TRY(ms_run_candidate_likelihood(run, task, &as_candidate, arena, &likelihood));
    MS_TRY(check_true_noise(task, likelihood));
    const ms_family *truth = likelihood->family;
    for (size_t i = 0; i < run->candidates.count; i++) {
        const ms_candidate *candidate = run->candidates.kept[i];
        if (!ms_family_covers(candidate->likelihood->family, truth))
            return ms_fail(task, MODSEL_ERROR_MODEL,
                           "the %s family of '%s' cannot fit every response that a %s truth draws; "
                           "--family or a `with` clause gives the truth's",
                           candidate->likelihood->family->name, candidate->statement.name,
                           truth->name);
    }
    generator->errors = *likelihood;
    run->data.likelihood = ms_likelihood_without_errors(*likelihood);
    return MODSEL_OK;
}

/* Derived columns are computed once, so they cannot follow what a simulation draws. */
static ms_status check_derived_columns(ms_task *task, const ms_run *run,
                                       const ms_generator *generator)
{
    const ms_table *table = run->table;
    const bool draws_rows = generator->design == MS_DESIGN_RANDOM;
    if (draws_rows && run->filtered_out)
        return ms_fail(task, MODSEL_ERROR_USAGE, "--filter needs --data; give --draw the range");
    for (size_t j = 0; j < table->column_count; j++)
        if (table->columns[j].derivation &&
            (draws_rows || ms_derived_depends_on(table, j, run->scope.response)))
            return ms_fail(task, MODSEL_ERROR_USAGE,
                           "a study cannot compute %s from columns that it simulates",
                           table->columns[j].name);
    return MODSEL_OK;
}

static ms_status make_generator(ms_task *task, const ms_options *given, ms_run_input input,
                                ms_options *options, ms_arena *arena, ms_run **run, ms_study *study)
{
    ms_generator *generator;
    ms_study_table *table;
    MS_ALLOC(task, arena, generator, 1);
    MS_ALLOC(task, arena, table, 1);
    study->generator = generator;
    generator->design = !given->truth ? MS_DESIGN_BOOTSTRAP
                        : input.table ? MS_DESIGN_FIXED
                                      : MS_DESIGN_RANDOM;
    if (given->truth) {
        MS_TRY(ms_study_table_make(task, input.table, arena, table));
        input.table = &table->table;
        study->truth = table->truth.text;
        options->response = table->table.columns[table->table.column_count - 1].name;
        options->sigma = NULL; /* The candidates must estimate the noise. */
        options->sigma_units = MS_SIGMA_UNSET;
    }
    MS_TRY(refuse_classes(task, given->family ? ms_family_find(given->family) : NULL));
    input.is_study = true;
    MS_TRY(ms_run_prepare(task, &input, arena, run));
    MS_TRY(refuse_classes(task, (*run)->data.likelihood.family));
    MS_TRY(ms_study_check_errors(task, *run, generator->design));
    generator->data = &(*run)->data;
    generator->truth = generator->data->y;
    if (!given->truth)
        return ms_warn(
            task, arena, &study->warnings, "bias_includes_noise",
            "the bootstrap cannot tell bias from noise, so bias2 holds both; each fit is "
            "tested on the rows that it did not draw");
    MS_TRY(check_derived_columns(task, *run, generator));
    MS_TRY(use_all_columns(task, (*run)->table, arena, &(*run)->data));
    MS_TRY(use_true_likelihood(task, &table->truth, arena, *run, generator));
    MS_TRY(generator->errors.errors
               ? ms_study_true_errors(task, &table->truth, given->sigma, arena, generator)
               : find_noise(task, given, &table->truth.formula->transform, generator));
    return evaluate_truth(task, table, *run, arena, generator);
}

static ms_status simulate_sizes(ms_task *task, const ms_comparison *comparison, ms_arena *arena,
                                ms_study *study)
{
    ms_numbers rows = task->options->rows;
    double all_rows = (double)study->generator->data->count;
    if (rows.count == 0)
        rows = (ms_numbers){&all_rows, 1, 1};
    ms_sort_doubles(rows.count, rows.items);
    ms_study_size *sizes;
    MS_ALLOC(task, arena, sizes, rows.count);
    study->sizes = sizes;
    for (size_t i = 0; i < rows.count; i++)
        if (i == 0 || rows.items[i] != rows.items[i - 1])
            MS_TRY(ms_study_simulate(task, study->generator, comparison, (size_t)rows.items[i],
                                     study->repeats, arena, &sizes[study->size_count++]));
    return MODSEL_OK;
}

ms_status ms_run_study(ms_task *task, const void *state, ms_result *result)
{
    const ms_run_input *input = state;
    const ms_options *given = &result->options;
    ms_arena *arena = &result->arena;
    const char *error = find_option_conflict(given, input->table);
    if (error)
        return ms_fail(task, MODSEL_ERROR_USAGE, "%s", error);
    size_t count = input->candidates ? input->candidates->sources.count : 0;
    if (count == 0 || count > MAX_MODELS)
        return ms_fail(task, count ? MODSEL_ERROR_LIMIT : MODSEL_ERROR_USAGE,
                       "a study takes from 1 to %d models, not %zu", MAX_MODELS, count);

    ms_study *study;
    ms_options *options = ms_arena_copy(arena, given, 1, sizeof *options);
    MS_NEED(task, options);
    MS_ALLOC(task, arena, study, 1);
    study->repeats = given->repeats ? (size_t)given->repeats : DEFAULT_REPEATS;
    options->repeats = 0; /* --repeats counts simulations here, not repeats of cross-validation. */
    task->options = options;
    ms_run *run = NULL;
    MS_TRY(make_generator(task, given, *input, options, arena, &run, study));

    /* The test points measure prediction error already; cv is run only to be studied itself. */
    run->candidates.goal_is_prediction = false;
    ms_comparison comparison = {.candidates = &run->candidates, .request = {.data = &run->data}};
    MS_TRY(ms_comparison_choose_criteria(&comparison, task, arena, &run->notes));
    study->model_count = run->candidates.count;
    study->candidates = run->candidates.kept;
    study->criterion_count = comparison.criterion_count;
    study->criteria = comparison.criteria;
    study->notes = run->notes;
    result->study = study;
    result->rows_dropped = run->rows_dropped;
    return simulate_sizes(task, &comparison, arena, study);
}
