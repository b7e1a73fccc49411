/* Selects and validates the complete rows that all candidates share, and their likelihood. */
#include "plan/run.h"

#include "base/number.h"
#include "base/parallel.h"
#include "expr/derived.h"
#include "plan/run_missing.h"
#include "table/dates.h"
#include "table/missing.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Proportions are rounded when written down, so successes get the tolerance of R's binomial(). */
static const double SUCCESS_TOLERANCE = 1e-3;

/* A table with fewer cells than MIN_PARALLEL_CELLS is scanned faster than threads start. */
enum { COLUMNS_NAMED = 5, MIN_PARALLEL_CELLS = 1 << 18 };

static ms_status choose_likelihood(const ms_run *run, ms_task *task, ms_data *data)
{
    const ms_options *options = task->options;
    size_t response = run->scope.response;
    const ms_column *column = response == MS_NO_COLUMN ? NULL : &run->table->columns[response];
    size_t level_count = !column ? 0 : column->kind == MS_KIND_BOOLEAN ? 2 : column->level_count;
    const ms_family *family =
        options->family ? ms_family_find(options->family)
                        : ms_family_default(run->scope.counts_successes ? 2 : level_count);
    if (!family)
        return ms_fail(task, MODSEL_ERROR_USAGE, "--family takes %s, not '%s'",
                       ms_family_option.value, options->family);
    data->likelihood = ms_likelihood_of(family);
    data->loss_family = family;
    if (options->link)
        data->likelihood.link = ms_link_find(options->link);
    if (!data->likelihood.link)
        return ms_fail(task, MODSEL_ERROR_USAGE, "--link takes " MS_LINK_NAMES ", not '%s'",
                       options->link);
    if (!options->sigma && !options->covariance && options->sigma_units != MS_SIGMA_UNSET)
        return ms_fail(task, MODSEL_ERROR_USAGE, "--sigma-units needs --sigma or --covariance");
    if (!options->sigma)
        return MODSEL_OK;
    if (!data->likelihood.family->is_quadratic)
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--sigma is for the gaussian family; the %s family has its own variance",
                       data->likelihood.family->name);
    double sigma = 1;
    if (run->roles.sigma == MS_NO_COLUMN)
        ms_number_parse(options->sigma, &sigma);
    data->likelihood.known_variance = sigma * sigma;
    data->likelihood.propagates_sigma = options->sigma_units == MS_SIGMA_RESPONSE;
    if (!(sigma > 0) || !isnormal(data->likelihood.known_variance))
        return ms_fail(task, MODSEL_ERROR_USAGE,
                       "--sigma takes a positive number or a column, not %s", options->sigma);
    return MODSEL_OK;
}

/* Reports an invalid value. `row` indexes the run's table, whose test rows are numbered apart. */
static ms_status fail_in_row(ms_task *task, const ms_run *run, size_t column, size_t row,
                             const char *wanted)
{
    const ms_column *invalid = &run->table->columns[column];
    bool is_test = row >= run->own_rows;
    char value[MS_DATE_SIZE];
    if (ms_kind_is_temporal(invalid->kind))
        ms_date_format(invalid->kind, ms_column_at(invalid, row), value);
    else
        snprintf(value, sizeof value, "%g", ms_column_at(invalid, row));
    return ms_fail(task, MODSEL_ERROR_DATA, "column %s is %s in row %zu%s, but must be %s",
                   invalid->name, value, row + 1 - (is_test ? run->own_rows : 0),
                   is_test ? " of the test table" : "", wanted);
}

typedef struct screening {
    const ms_run *run;
    bool *needs_check; /* first the columns in use, then those that may drop a row */
} screening;

static ms_status skip_if_finite(const ms_worker *worker, size_t column, void *state)
{
    (void)worker;
    const screening *work = state;
    const ms_table *table = work->run->table;
    if (!work->needs_check[column] || table->columns[column].error ||
        column == work->run->roles.weights)
        return MODSEL_OK;
    const ms_stored_values stored = ms_column_stored(&table->columns[column], table->row_count);
    work->needs_check[column] = !ms_is_complete(stored.values, stored.count);
    return MODSEL_OK;
}

/* Marks the rows that this column rules out, and counts them. */
static ms_status screen_column(ms_task *task, const ms_run *run, size_t column, bool *dropped,
                               size_t *count)
{
    const ms_column *screened = &run->table->columns[column];
    if (screened->error && !screened->as_factor)
        return ms_fail(task, MODSEL_ERROR_DATA, "%s", screened->error);
    MS_TRY(ms_table_refuse_missing_codes(task, run->table, column, run->own_rows));
    bool is_weight = column == run->roles.weights;
    const bool is_imputed = screened->is_imputed;
    const ms_stored_values stored = ms_column_stored(screened, run->table->row_count);
    for (size_t k = 0; k < stored.count; k++) {
        const size_t row = ms_stored_row(stored, k);
        const double value = stored.values[k];
        if ((isfinite(value) && !(is_weight && value == 0)) || (isnan(value) && is_imputed) ||
            (run->filtered_out && run->filtered_out[row]))
            continue;
        if (isinf(value))
            return fail_in_row(task, run, column, row,
                               screened->derivation ? "finite; leave such rows out with --filter"
                                                    : "finite; empty the cell to drop the row");
        dropped[row] = true;
        ++*count;
    }
    return MODSEL_OK;
}

static ms_status keep_complete_rows(ms_run *run, ms_task *task, const bool *used, ms_arena *arena,
                                    ms_rows *rows)
{
    const ms_table *table = run->table;
    MS_SCRATCH(scratch);
    MS_TEXT(causes);
    screening work = {run, ms_arena_copy(&scratch, used, table->column_count, sizeof *used)};
    MS_NEED(task, work.needs_check);
    MS_TRY(ms_parallel_for(
        task,
        &(ms_loop){.count = table->column_count,
                   .body = skip_if_finite,
                   .state = &work,
                   .is_sequential = table->row_count * table->column_count < MIN_PARALLEL_CELLS}));
    bool *dropped = NULL;
    if (run->filtered_out)
        MS_NEED(task, dropped = ms_arena_copy(&scratch, run->filtered_out, table->row_count,
                                              sizeof *dropped));
    size_t incomplete_columns = 0;
    for (size_t j = 0; j < table->column_count; j++) {
        size_t count = 0;
        if (!work.needs_check[j])
            continue;
        if (!dropped)
            MS_ALLOC(task, &scratch, dropped, table->row_count);
        MS_TRY(screen_column(task, run, j, dropped, &count));
        if (count > 0 && ++incomplete_columns <= COLUMNS_NAMED)
            ms_text_printf(&causes, "%s%zu %s %s", incomplete_columns > 1 ? ", " : "", count,
                           j == run->roles.weights ? "with no weight in" : "with no",
                           table->columns[j].name);
    }
    if (table->row_count == 0)
        return ms_fail(task, MODSEL_ERROR_DATA, "the table has no rows");
    *rows = ms_rows_all(table->row_count);
    if (incomplete_columns == 0 && run->rows_filtered_out == 0)
        return MODSEL_OK;
    if (incomplete_columns > COLUMNS_NAMED)
        ms_text_printf(&causes, ", and gaps in %zu more columns",
                       incomplete_columns - COLUMNS_NAMED);
    MS_TRY(ms_text_finish(&causes, task));

    uint32_t *index;
    MS_ALLOC(task, arena, index, table->row_count);
    *rows = (ms_rows){index, 0, 0};
    for (size_t row = 0; row < table->row_count; row++)
        if (!dropped[row])
            index[rows->count++] = (uint32_t)row;
    const size_t offered = table->row_count - run->rows_filtered_out;
    run->rows_dropped = offered - rows->count;
    if (run->rows_dropped == 0)
        return MODSEL_OK;
    if (rows->count == 0)
        return ms_fail(task, MODSEL_ERROR_DATA, "no row is complete in the columns in use: %s",
                       causes.bytes);
    return ms_run_note(run, task, arena, "rows_dropped",
                       "dropped %zu of %zu rows, for every model: %s", run->rows_dropped, offered,
                       causes.bytes);
}

static const double *values_of(const ms_data *data, size_t column)
{
    return column == MS_NO_COLUMN ? NULL : data->table->columns[column].values;
}

static ms_status make_weights(ms_run *run, ms_task *task, ms_rows rows, ms_arena *arena)
{
    ms_data *data = &run->data;
    const double *sigmas = values_of(data, run->roles.sigma);
    data->weights = values_of(data, run->roles.weights);
    for (size_t i = 0; data->weights && i < data->count; i++)
        if (data->weights[i] < 0)
            return fail_in_row(task, run, run->roles.weights, ms_rows_at(rows, i),
                               "0 or more, as a weight");
    if (!sigmas)
        return MODSEL_OK;
    double *precisions;
    MS_ALLOC(task, arena, precisions, data->count);
    for (size_t i = 0; i < data->count; i++) {
        precisions[i] = ms_weight(data->weights, i) / (sigmas[i] * sigmas[i]);
        if (!(sigmas[i] > 0) || !isnormal(precisions[i]))
            return fail_in_row(task, run, run->roles.sigma, ms_rows_at(rows, i),
                               "positive, as a standard deviation");
    }
    data->weights = precisions;
    return MODSEL_OK;
}

static bool has_fractional_counts(const ms_data *data)
{
    for (size_t i = 0; data->likelihood.family->is_discrete && i < data->count; i++) {
        double count =
            data->y[i] * (data->likelihood.family->is_binary ? ms_weight(data->weights, i) : 1);
        if (fabs(count - nearbyint(count)) >
            (data->likelihood.family->is_binary ? SUCCESS_TOLERANCE : 0))
            return true;
    }
    return false;
}

ms_status ms_run_check_response(const ms_run *run, ms_task *task, const ms_family *family)
{
    const ms_data *data = &run->data;
    const ms_column *response = &data->table->columns[data->response];
    if (run->scope.counts_successes && !family->is_binary)
        return ms_fail(task, MODSEL_ERROR_USAGE, "%s is a binomial response, not a %s one",
                       response->name, family->name);
    if (response->levels && family->is_categorical)
        return MODSEL_OK;
    if (response->levels && response->level_count != 2)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "the response %s is text with %zu level%s ('%s'%s); the binomial family "
                       "needs two, and the multinomial family two or more",
                       response->name, response->level_count, response->level_count == 1 ? "" : "s",
                       response->levels[0], response->level_count == 1 ? "" : ", ...");
    if (response->levels && !family->is_binary)
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "the response %s is text, which suits only the binomial family",
                       response->name);
    if (data->weights && ms_family_has_heavy_tails(family))
        return ms_fail(task, MODSEL_ERROR_USAGE, "the %s family takes no --weights", family->name);
    /* Any finite number is a Gaussian response. */
    for (size_t i = 0; !family->is_quadratic && i < data->count; i++) {
        const char *wanted = family->check(data->y[i], ms_weight(data->weights, i));
        if (wanted)
            return fail_in_row(task, run, data->response, ms_table_row_number(data->table, i) - 1,
                               wanted);
    }
    return MODSEL_OK;
}

/* If every model names its family, returns the first such family that suits the response, or else
 * the last. Returns NULL if any model takes the default. */
static const ms_family *stated_family(const ms_run *run, ms_task *task)
{
    const ms_family *chosen = NULL;
    bool suits = false;
    for (size_t i = 0; i < run->candidates.count; i++) {
        const ms_candidate *candidate = run->candidates.kept[i];
        if (!candidate || (!candidate->error && !candidate->statement.with.family))
            return NULL;
        if (suits || candidate->error)
            continue;
        chosen = candidate->statement.with.family;
        suits = ms_run_check_response(run, task, chosen) == MODSEL_OK;
    }
    return chosen;
}

static ms_status check_response(ms_run *run, ms_task *task, ms_arena *arena)
{
    ms_data *data = &run->data;
    const ms_column *response = &data->table->columns[data->response];
    const ms_family *stated = stated_family(run, task);
    if (stated && stated != data->likelihood.family) {
        data->likelihood = ms_likelihood_of(stated);
        data->loss_family = stated;
    }
    MS_TRY(ms_run_check_response(run, task, data->likelihood.family));
    if (data->likelihood.family->is_categorical)
        return ms_run_make_classes(run, task, arena);
    if (response->levels)
        return ms_run_note(run, task, arena, "success_level",
                           "modelling the probability that %s is '%s', not '%s'", response->name,
                           response->levels[1], response->levels[0]);
    bool zero_or_one = response->kind != MS_KIND_BOOLEAN && !stated && !task->options->family &&
                       !task->options->truth;
    for (size_t i = 0; zero_or_one && i < data->count; i++)
        zero_or_one = data->y[i] == 0 || data->y[i] == 1;
    if (zero_or_one)
        return ms_run_note(run, task, arena, "binary_response",
                           "%s is all 0 and 1, and is fitted by least squares; --family binomial "
                           "may suit it better",
                           response->name);
    if (!has_fractional_counts(data))
        return MODSEL_OK;
    return ms_run_note(
        run, task, arena, "fractional_counts",
        !data->likelihood.family->is_binary
            ? "%s holds fractions, so its Poisson likelihood is only a quasi-likelihood"
            : "%s times --weights is no whole number of successes, so its binomial "
              "likelihood is only a quasi-likelihood; the weights should be the trials",
        response->name);
}

/* Returns 1 for a word that marks a training row, 0 for a test row, and otherwise NaN. */
static double parse_training_flag(const char *word)
{
    static const char *const WORDS[] = {"test", "train", "false", "true", "f", "t", "no", "yes"};
    for (size_t i = 0; i < MS_COUNT_OF(WORDS); i++)
        if (strcasecmp(word, WORDS[i]) == 0)
            return (double)(i % 2);
    return NAN;
}

static ms_status mark_training_rows(ms_run *run, ms_task *task, ms_rows rows, ms_arena *arena)
{
    size_t column = run->roles.trains;
    if (column == MS_NO_COLUMN && run->own_rows == run->table->row_count)
        return MODSEL_OK;
    double *trains;
    MS_ALLOC(task, arena, trains, rows.count);
    run->data.trains = trains;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = ms_rows_at(rows, i);
        const ms_column *marks = column == MS_NO_COLUMN ? NULL : &run->table->columns[column];
        const char *word =
            marks && marks->levels ? marks->levels[(size_t)marks->values[row]] : NULL;
        trains[i] = word    ? parse_training_flag(word)
                    : marks ? marks->values[row]
                            : row < run->own_rows;
        if (trains[i] == 0 || trains[i] == 1)
            continue;
        if (!word)
            return fail_in_row(task, run, column, row, "1 to train or 0 to test");
        return ms_fail(task, MODSEL_ERROR_DATA,
                       "column %s is '%s' in row %zu, but must be 1 to train or 0 to test",
                       marks->name, word, row + 1);
    }
    return MODSEL_OK;
}

ms_status ms_run_make_data(ms_run *run, ms_task *task, bool *used, ms_arena *arena)
{
    const ms_roles *roles = &run->roles;
    ms_data *data = &run->data;
    MS_TRY(choose_likelihood(run, task, data));
    run->default_likelihood = data->likelihood;
    ms_run_mark_roles(run, used);
    ms_derived_mark_sources(run->table, used);
    MS_TRY(ms_run_mark_imputed(run, task, used));
    ms_rows rows = {0};
    ms_table *view;
    MS_TRY(keep_complete_rows(run, task, used, arena, &rows));
    MS_ALLOC(task, arena, view, 1);
    MS_TRY(ms_table_pick(task, run->table, rows, used, arena, view));
    MS_TRY(ms_run_fill_gaps(run, task, view, arena));

    data->table = view;
    data->count = rows.count;
    data->response = run->scope.response;
    data->y = values_of(data, data->response);
    data->offset = values_of(data, roles->offset);
    data->groups = values_of(data, roles->group);
    data->given_folds = values_of(data, roles->folds);
    data->weights_column = roles->weights;
    data->sigma_column = roles->sigma;
    data->offset_column = roles->offset;
    data->dot = run->scope.dot;
    data->dot_count = run->scope.dot_count;
    data->available_variables = run->scope.dot_count;
    MS_TRY(make_weights(run, task, rows, arena));
    MS_TRY(mark_training_rows(run, task, rows, arena));
    return data->y ? check_response(run, task, arena) : MODSEL_OK;
}
