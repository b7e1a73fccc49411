/* Keeps each member of the line-up within an allowance of work, by making it smaller or skipping
 * it. */
#include "plan/line_up.h"

#include "design/basis.h"
#include "language/outline.h"
#include "likelihood/errors.h"
#include "plan/line_up_work.h"
#include "resample/labels.h"
#include "tune/plan.h"

#include <math.h>
#include <string.h>

/* A held-out loss on this many rows is precise without ten folds. */
enum { LONG_ROWS = 5000, VERY_LONG_ROWS = 20000 };
enum { USUAL_FOLDS = 10, LONG_FOLDS = 5, VERY_LONG_FOLDS = 4 };
/* A path is tuned in every fold, so its work grows with the square of the number of folds. */
static const double LARGE_CELLS = 2e5, LARGE_GLM_CELLS = 5e4;

/* One core does about 5e9 of these multiply-adds in a second. A short table's member is cut only
 * where it would hold up the answer; a long table's gets work in proportion to the table. */
static const double SHORT_ALLOWANCE = 3e10;
static const double MIN_ALLOWANCE = 7e9, MAX_ALLOWANCE = 1.5e11;
static const double ALLOWANCE_PER_ROW = 1.5e5, ALLOWANCE_PER_CELL = 8e3;
/* The late steps of a stepwise search rarely win, and the lasso covers large models. */
static const double STEPWISE_SHARE = 0.2;
/* A member at its smallest may take this many allowances before it is skipped. */
static const double MAX_OVERRUN = 3;

/* With this many rows for each coefficient, no penalty can lower the loss by more than 0.1%. */
static const double AMPLE_ROWS_PER_COLUMN = 1000;
/* A path that estimates noise parameters at every penalty is the slowest member by far. With this
 * many rows for each coefficient, the search over terms predicts about as well. */
static const double SEARCH_ROWS_PER_COLUMN = 10;
/* The design reads a larger factor by level, at about the cost of this many columns. */
enum { MAX_FACTOR_ENTRIES = 8 };

typedef struct member_kind {
    const char *name;
    double (*work)(const ms_workload *load, size_t size);
    const char *argument; /* that sets its size; or NULL */
    size_t usual;
    size_t smallest;
} member_kind;

static const member_kind KINDS[] = {
    {"terms", ms_work_of_regression, NULL, 0, 0},
    {"subsets", ms_work_of_subsets, NULL, MS_MAX_TERMS, MS_MAX_TERMS},
    {"stepwise", ms_work_of_stepwise, "max", MS_MAX_TERMS, 3},
    {"gam", ms_work_of_gam, "k", 10, 4},
    {"kernel", ms_work_of_kernel, "rank", MS_DEFAULT_KERNEL_RANK, 50},
};

typedef struct member {
    ms_statement statement;
    ms_workload load;
    double allowance;
} member;

ms_status ms_line_up_choose_folds(const line_up *list)
{
    const ms_data *data = &list->run->data;
    const size_t rows = list->train.count;
    const double cells = (double)rows * (double)list->count;
    if (list->task->options->folds || data->given_folds ||
        (rows <= LONG_ROWS && cells <= (list->gaussian ? LARGE_CELLS : LARGE_GLM_CELLS)))
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    ms_labels units;
    MS_TRY(ms_labels_find(list->task, data->groups, list->train, &scratch, &units));
    if (units.count <= USUAL_FOLDS)
        return MODSEL_OK;
    ms_options *options = ms_line_up_own_options(list->task, list->arena);
    MS_NEED(list->task, options);
    options->folds = rows > VERY_LONG_ROWS ? VERY_LONG_FOLDS : LONG_FOLDS;
    return ms_run_note(list->run, list->task, list->arena, "made_smaller",
                       "the table is large, so cross-validation has %d folds; --folds sets another "
                       "number",
                       (int)options->folds);
}

static ms_status measure(const line_up *list, const ms_likelihood *likelihood, member *self)
{
    MS_SCRATCH(scratch);
    const ms_data *data = &list->run->data;
    const ms_terms *terms = self->statement.terms;
    ms_basis basis;
    size_t *widths;
    MS_TRY(
        ms_basis_learn(list->task, terms, data->table, ms_rows_all(data->count), &scratch, &basis));
    MS_ALLOC(list->task, &scratch, widths, terms->count);
    for (size_t j = terms->intercept; j < basis.count; j++)
        widths[basis.columns[j].term]++;
    const double predictors = list->categorical ? (double)ms_data_class_count(data) - 1 : 1;
    /* Whoever asks for more folds accepts the wait, and gets the same models. */
    const double folds = (double)list->task->options->folds;
    ms_workload *load = &self->load;
    *load = (ms_workload){
        .rows = (double)list->train.count,
        .fits = folds ? fmin(folds, USUAL_FOLDS) : USUAL_FOLDS,
        .terms = (double)terms->count,
        .columns = predictors * (double)basis.count,
        .entries = predictors * terms->intercept,
        .iterates = !ms_likelihood_is_quadratic(likelihood) || likelihood->errors,
    };
    for (size_t t = 0; t < terms->count; t++) {
        load->entries += predictors * (double)ms_min_size(widths[t], MAX_FACTOR_ENTRIES);
        load->numbers += predictors * (terms->items[t].atoms->kind != MS_ATOM_FACTOR);
    }
    const double in_proportion =
        load->rows * (ALLOWANCE_PER_ROW + ALLOWANCE_PER_CELL * (double)list->count);
    self->allowance = load->rows <= LONG_ROWS
                          ? SHORT_ALLOWANCE
                          : fmin(fmax(in_proportion, MIN_ALLOWANCE), MAX_ALLOWANCE);
    return MODSEL_OK;
}

/* Returns the first of the `stops` that is outside brackets and quotes. */
static const char *find_outside_brackets(const char *text, const char *stops)
{
    int depth = 0;
    size_t at = 0;
    for (; text[at] && (depth != 0 || !strchr(stops, text[at])); at++) {
        at = ms_skip_quoted(text, at);
        depth += (text[at] == '(') - (text[at] == ')');
    }
    return text + at;
}

/* Rewrites the call as one of `kind`, and adds `arguments`. Another kind keeps none of its own. */
static ms_status rewrite(const line_up *list, const member *self, const char *kind,
                         const char *arguments, ms_text *model)
{
    MS_SCRATCH(scratch);
    const char *text = ms_arena_string(&scratch, model->bytes, model->size);
    MS_NEED(list->task, text);
    const char *own_kind = self->statement.kind->name;
    const char *call = ms_arena_printf(&scratch, "%s(", own_kind);
    MS_NEED(list->task, call);
    const char *open = strstr(text, call) + strlen(own_kind);
    const char *close = find_outside_brackets(open + 1, ")");
    const char *end = strcmp(kind, own_kind) == 0 ? close : find_outside_brackets(open + 1, ",)");
    model->size = (size_t)(open - text) - strlen(own_kind);
    ms_text_printf(model, "%s%.*s, %s%s", kind, (int)(end - open), open, arguments, close);
    return ms_text_finish(model, list->task);
}

static ms_status skip(const line_up *list, const member *self, const char *reason, bool *is_kept)
{
    *is_kept = false;
    return ms_run_note(list->run, list->task, list->arena, "skipped", "%s is skipped: %s",
                       self->statement.name, reason);
}

static size_t largest_affordable(const member_kind *kind, const member *self)
{
    size_t low = kind->smallest, high = kind->usual;
    while (low < high) {
        const size_t middle = high - (high - low) / 2;
        if (kind->work(&self->load, middle) <= self->allowance)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static ms_status limit_work(line_up *list, const member_kind *kind, const member *self,
                            ms_text *model, bool *is_kept)
{
    const double work = kind->work(&self->load, kind->usual);
    if (work <= self->allowance)
        return MODSEL_OK;
    if (kind->work == ms_work_of_subsets) {
        MS_TRY(ms_run_note(list->run, list->task, list->arena, "made_smaller",
                           "trying every subset would take too long, so stepwise replaces it"));
        MS_TRY(rewrite(list, self, "stepwise", "direction=forward", model));
        return ms_line_up_fit_budget(list, model, is_kept);
    }
    /* Every other member is judged against the plain regressions, so they are the last to go. */
    const double limit = kind->argument ? MAX_OVERRUN * self->allowance : MAX_ALLOWANCE;
    if (kind->work(&self->load, kind->smallest) > limit)
        return skip(list, self, "it would take too long on this table", is_kept);
    if (!kind->argument || ms_argument_find(&self->statement, kind->argument))
        return MODSEL_OK;
    MS_TEXT(argument);
    ms_text_printf(&argument, "%s=%zu", kind->argument, largest_affordable(kind, self));
    MS_TRY(ms_text_finish(&argument, list->task));
    MS_TRY(ms_run_note(list->run, list->task, list->arena, "made_smaller",
                       "%s is limited to %s, since a larger one would take too long on this table",
                       kind->name, argument.bytes));
    return rewrite(list, self, kind->name, argument.bytes, model);
}

ms_status ms_line_up_fit_budget(line_up *list, ms_text *model, bool *is_kept)
{
    MS_SCRATCH(scratch);
    member self;
    const ms_likelihood *likelihood;
    *is_kept = true;
    ms_sources sources = {0}; /* several, where it lists families; the last is the costliest */
    MS_TRY(ms_sources_add(list->task, model->bytes, &scratch, &sources));
    MS_TRY(ms_statement_parse(list->task, &sources.items[sources.count - 1], &list->run->scope,
                              &scratch, &self.statement));
    if (!self.statement.terms || self.statement.terms->count == 0)
        return MODSEL_OK;
    MS_TRY(
        ms_run_candidate_likelihood(list->run, list->task, &self.statement, &scratch, &likelihood));
    const ms_status status = measure(list, likelihood, &self);
    if (status == MODSEL_ERROR_MEMORY || status == MODSEL_CANCELLED)
        return status;
    if (status != MODSEL_OK) /* The error is the candidate's, and its fit reports it. */
        return MODSEL_OK;

    const char *name = self.statement.kind->name;
    const bool is_path = strcmp(name, "ridge") == 0 || strcmp(name, "lasso") == 0;
    if (is_path && self.load.iterates && self.load.rows > LONG_ROWS &&
        self.load.rows >= AMPLE_ROWS_PER_COLUMN * self.load.columns)
        return skip(list, &self, "with so many rows for each column, a penalty gains nothing",
                    is_kept);
    if (is_path && ms_likelihood_free_count(likelihood) > 0 &&
        self.load.rows >= SEARCH_ROWS_PER_COLUMN * self.load.columns)
        return skip(list, &self, "it is slow under this family, and the columns are few", is_kept);
    self.allowance *= strcmp(name, "stepwise") == 0 ? STEPWISE_SHARE : 1;
    for (const member_kind *kind = KINDS; kind < KINDS + MS_COUNT_OF(KINDS); kind++)
        if (strcmp(name, kind->name) == 0)
            return limit_work(list, kind, &self, model, is_kept);
    return MODSEL_OK;
}
