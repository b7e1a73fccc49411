#include "search/linear/problem.h"

#include "likelihood/classes.h"
#include "score/criteria.h"

#include "likelihood/errors.h"

#include <math.h>
#include <stdio.h>

/* Repeated rotations accumulate more rounding than one fit, and error in one column spreads to the
 * others. A column whose relative residual norm exceeds the maximum is always independent. */
static const double MIN_RANK_TOLERANCE = 10 * MS_RANK_TOLERANCE;
static const double MAX_RANK_TOLERANCE = 1e-7;

/* Profile deviances are measured from this nll per row, so that none is negative: a density above
 * exp(745) overflows a double. */
static const double MIN_ROW_NLL = -745;

enum {
    MAX_ENTRIES = 1 << 27,  /* bounds the dense factor at 1 GiB */
    COPIED_COLUMNS = 64,    /* which stay in the cache while they are transposed */
    FIT_OVERHEAD = 20000,   /* the nominal work of setting up a fit */
    ROW_OVERHEAD = 100,     /* the same for each row */
    TYPICAL_ITERATIONS = 6, /* of Fisher scoring */
    PROFILE_POINTS = 12,    /* for each parameter of an error structure */
    CLOSED_FORM_FITS = 4,   /* the cost, in fits, of a criterion in closed form */
    ROUNDING_MARGIN = 4,    /* a safety factor on the worst column's rounding error */
    TYPICAL_DRAWS = 2000    /* the cost, in fits, of a criterion that integrates or samples */
};

static bool needs_only_deviance(const ms_subset_problem *problem, const ms_criterion *criterion)
{
    if (ms_criterion_has(criterion, MS_MARGINAL_LIKELIHOOD | MS_VC_BOUND))
        return problem->least_squares;
    return !ms_criterion_has(criterion, MS_READS_STRUCTURE) &&
           !(criterion->needs & ~(unsigned)MS_NEEDS_VARIANCE);
}

void ms_subset_problem_use_bic(ms_subset_problem *problem)
{
    problem->criterion = &ms_criterion_bic;
    problem->needs_learners = false;
}

/* BIC replaces a held-out loss, and any criterion that cannot score even the smallest model. */
static ms_status choose_criterion(ms_subset_problem *problem, ms_task *task)
{
    if (problem->criterion->scale == MS_SCALE_LOSS || problem->criterion->never_ranks) {
        ms_subset_problem_use_bic(problem);
        return MODSEL_OK;
    }
    problem->needs_learners = !needs_only_deviance(problem, problem->criterion);
    ms_subset_fit smallest;
    if (problem->needs_learners)
        MS_TRY(ms_subset_evaluate(problem, task, problem->search->forced_terms, NULL, NULL,
                                  &smallest));
    else
        MS_TRY(ms_subset_score(problem, task, problem->null_deviance, problem->intercept,
                               &smallest.score));
    if (!isfinite(smallest.score))
        ms_subset_problem_use_bic(problem);
    return MODSEL_OK;
}

/* Turns the columns' squared norms into their tolerances. */
static void scale_tolerances(ms_subset_problem *problem)
{
    const double *inflations = problem->working.inflations;
    double shared = MIN_RANK_TOLERANCE;
    for (size_t j = 0; j < problem->full.columns; j++)
        if (MS_ROUNDING_TOLERANCE * inflations[j] < 1)
            shared = fmax(shared, ROUNDING_MARGIN * MS_ROUNDING_TOLERANCE * inflations[j]);
    for (size_t j = 0; j < problem->full.columns; j++) {
        double share =
            fmax(fmin(shared, MAX_RANK_TOLERANCE), MS_ROUNDING_TOLERANCE * inflations[j]);
        problem->full.tolerances[j] *= share * share;
    }
}

/* Copies columns to the factor from `first` on, with their squared norms as tolerances. */
static void store_columns(ms_matrix columns, size_t first, bool is_triangle, ms_givens_qr *full)
{
    for (size_t i = 0; i < columns.rows; i++)
        for (size_t j = 0; j < columns.columns; j++)
            full->values[i * full->stride + first + j] = ms_matrix_column(columns, j)[i];
    for (size_t j = 0; j < columns.columns && first + j < full->columns; j++) {
        const double *column = ms_matrix_column(columns, j);
        full->heights[first + j] = (uint32_t)(is_triangle ? first + j + 1 : columns.rows);
        full->tolerances[first + j] = ms_dot(columns.rows, column, column);
    }
}

static ms_status store_reduced(ms_subset_problem *problem, ms_task *task, const double *response,
                               ms_arena *arena)
{
    MS_SCRATCH(scratch);
    ms_design_qr factor;
    MS_TRY(ms_design_qr_new(task, &problem->design, &scratch, &factor));
    MS_TRY(ms_design_reduce(task, &problem->design, problem->target.weights, response, &factor));
    const ms_matrix reduced = factor.qr.a;
    MS_TRY(ms_givens_new(task, reduced.rows, reduced.columns - 1, arena, &problem->full));
    store_columns(reduced, 0, factor.part_count > 0, &problem->full);
    return MODSEL_OK;
}

/* A wide design has no smaller factor, so it is copied, a few columns at a time. */
static ms_status store_wide(ms_subset_problem *problem, ms_task *task, const double *response,
                            ms_arena *arena)
{
    MS_SCRATCH(scratch);
    const size_t rows = problem->row_count, columns = problem->design.column_count;
    ms_matrix block;
    double *roots;
    MS_TRY(ms_givens_new(task, rows, columns, arena, &problem->full));
    MS_TRY(ms_matrix_new(task, &scratch, rows, COPIED_COLUMNS, &block));
    MS_ALLOC(task, &scratch, roots, rows);
    for (size_t i = 0; i < rows; i++) {
        roots[i] = sqrt(ms_weight(problem->target.weights, i));
        problem->full.values[i * problem->full.stride + columns] = roots[i] * response[i];
    }
    for (size_t first = 0; first < columns; first += COPIED_COLUMNS) {
        block.columns = ms_min_size(COPIED_COLUMNS, columns - first);
        MS_TRY(ms_design_copy(task, &problem->design, ms_rows_all(rows), first, block));
        for (size_t j = 0; problem->target.weights && j < block.columns; j++)
            for (size_t i = 0; i < rows; i++)
                ms_matrix_column(block, j)[i] *= roots[i];
        store_columns(block, first, false, &problem->full);
    }
    return MODSEL_OK;
}

static ms_status factor_full(ms_subset_problem *problem, ms_task *task, ms_arena *arena)
{
    MS_SCRATCH(scratch);
    const ms_target *target = &problem->target;
    double *response;
    MS_ALLOC(task, &scratch, response, target->rows.count);
    for (size_t i = 0; i < target->rows.count; i++)
        response[i] =
            target->y[i] - (target->offset && problem->least_squares ? target->offset[i] : 0);
    const bool is_wide = problem->design.column_count > problem->row_count;
    MS_TRY((is_wide ? store_wide : store_reduced)(problem, task, response, arena));
    scale_tolerances(problem);
    ms_givens_qr *full = &problem->full;
    size_t intercept = problem->intercept;
    ms_givens_reduce(full, intercept);
    problem->null_deviance = ms_givens_rss(full, intercept);
    return MODSEL_OK;
}

ms_status ms_subset_problem_make(ms_subset_problem *problem, ms_task *task,
                                 const ms_term_search *search, const ms_request *request,
                                 const ms_search_goal *goal, ms_arena *arena)
{
    const ms_terms *terms = search->base.terms;
    const ms_table *table = request->data->table;
    const ms_rows rows = request->rows;
    *problem = (ms_subset_problem){search,
                                   request,
                                   goal,
                                   goal->criterion,
                                   .row_count = rows.count,
                                   .term_count = terms->count,
                                   .predictor_count = 1,
                                   .intercept = terms->intercept,
                                   .least_squares =
                                       ms_likelihood_is_quadratic(&request->data->likelihood) &&
                                       !request->data->likelihood.errors};
    ms_basis raw;
    MS_TRY(ms_target_make(task, request->data, rows, &terms->transform, arena, &problem->target));
    MS_TRY(ms_basis_learn_separable(task, terms, table, rows, arena, &raw));
    MS_TRY(ms_working_basis_make(task, &raw, table, rows, MS_CENTRE_BY_MARGINS, arena,
                                 &problem->working));
    problem->invalid =
        problem->target.error || problem->working.nonfinite_column || rows.count == 0;
    if (problem->invalid)
        return MODSEL_OK;
    bool occurs[MS_MAX_CLASSES];
    if (request->data->likelihood.family->is_categorical)
        problem->predictor_count = ms_classes_occurring(rows.count, problem->target.y, occurs) - 1;
    if ((rows.count < raw.count ? rows.count : raw.count) * raw.count > MAX_ENTRIES)
        return ms_fail(task, MODSEL_ERROR_LIMIT,
                       "%s cannot take %zu columns on %zu rows; use lasso", search->kind, raw.count,
                       rows.count);

    MS_ALLOC(task, arena, problem->runs, terms->count);
    for (size_t t = 0, j = terms->intercept; t < terms->count; t++) {
        ms_column_run *run = &problem->runs[t];
        for (run->first = j; j < raw.count && raw.columns[j].term == t; j++)
            run->count++;
        problem->min_width =
            t == 0 || run->count < problem->min_width ? run->count : problem->min_width;
        problem->max_width = run->count > problem->max_width ? run->count : problem->max_width;
    }
    MS_TRY(ms_design_new(task, &problem->working.basis, table, rows, !problem->least_squares, arena,
                         &problem->design));
    MS_TRY(factor_full(problem, task, arena));

    const ms_likelihood *likelihood = &request->data->likelihood;
    if (likelihood->errors ? !ms_data_estimates_variance(request->data)
                           : ms_likelihood_free_count(likelihood) > 0)
        problem->target.constant =
            request->data->likelihood.family->is_discrete ? 0 : MIN_ROW_NLL * (double)rows.count;
    problem->min_deviance = (double)rows.count * problem->target.variance_floor;
    if (problem->least_squares)
        problem->marginal = ms_gaussian_marginal_of(&problem->target, terms->intercept);
    return choose_criterion(problem, task);
}

ms_status ms_subset_problem_find_collinear(ms_subset_problem *problem, ms_task *task)
{
    MS_SCRATCH(scratch);
    const ms_givens_qr *full = &problem->full;
    const size_t leading = full->columns < full->rows ? full->columns : full->rows;
    ms_givens_qr copy;
    MS_TRY(ms_givens_new(task, full->rows, leading, &scratch, &copy));
    ms_givens_select(full, 0, &(ms_column_run){0, leading}, 1, &copy);
    ms_givens_reduce(&copy, leading);
    problem->collinear = copy.rows < leading;
    return MODSEL_OK;
}

double ms_subset_work(const ms_subset_problem *problem, double columns)
{
    const ms_criterion *criterion = problem->criterion;
    double rows = (double)problem->row_count;
    double predictors = (double)problem->predictor_count, pairs = predictors * (predictors + 1) / 2;
    const ms_errors *errors = problem->request->data->likelihood.errors;
    double iterations = (problem->least_squares ? 1 : TYPICAL_ITERATIONS) +
                        (errors ? PROFILE_POINTS * (double)errors->count : 0);
    double fit = FIT_OVERHEAD +
                 rows * (pairs * columns * columns / 2 + predictors * ROW_OVERHEAD) * iterations;
    if (!problem->needs_learners)
        return fit;
    bool direct = ms_criterion_has(criterion, MS_READS_STRUCTURE | MS_VC_BOUND);
    return (direct ? CLOSED_FORM_FITS : TYPICAL_DRAWS) * fit;
}

ms_status ms_subset_problem_begin_result(const ms_subset_problem *problem, ms_task *task,
                                         ms_arena *arena, ms_search_result *result)
{
    const ms_search *search = &problem->search->base;
    const ms_criterion *wanted = problem->goal->criterion;
    *result =
        (ms_search_result){.ordered_by = problem->criterion, .log_weight_left_out = -INFINITY};
    if (problem->invalid) {
        ms_term_list all = {.count = search->terms->count};
        ms_member *member;
        MS_ALLOC(task, arena, all.items, all.count);
        MS_ALLOC(task, arena, member, 1);
        for (uint32_t t = 0; t < all.count; t++)
            all.items[t] = t;
        result->members = member;
        result->count = 1;
        return ms_term_search_member(problem->search, task, problem->request->data, all, arena,
                                     member);
    }
    bool penalises_search =
        ms_criterion_has(wanted, MS_PENALISES_SEARCH) || wanted->scale == MS_SCALE_LOSS;
    if (problem->full.columns >= problem->row_count && !penalises_search)
        MS_TRY(ms_warn(task, arena, &result->notes, "wide_search",
                       "with as many columns as rows, some fit by chance and %s takes them for "
                       "real; rank --by ebic or --by cv",
                       wanted->name));
    if (problem->criterion == wanted || wanted->scale == MS_SCALE_LOSS)
        return MODSEL_OK;
    return ms_warn(task, arena, &result->warnings, "truncated",
                   "%s could not score every model by %s, so it kept the best by bic, and the best "
                   "by %s may not be among them%s",
                   problem->search->kind, wanted->name, wanted->name,
                   problem->search->base.covers_all_subsets ? "; importance too is by bic" : "");
}

void ms_subset_select(const ms_subset_problem *problem, ms_term_list subset, ms_column_run *runs,
                      ms_givens_qr *qr)
{
    size_t count = 1;
    runs[0] = (ms_column_run){0, problem->intercept};
    for (size_t i = 0; i < subset.count; i++) {
        ms_column_run run = problem->runs[subset.items[i]];
        if (run.first == runs[count - 1].first + runs[count - 1].count)
            runs[count - 1].count += run.count;
        else
            runs[count++] = run;
    }
    ms_givens_select(&problem->full, 0, runs, count, qr);
}

void ms_work_describe(double work, char *text, size_t size)
{
    static const struct {
        const char *name;
        double seconds;
    } UNITS[] = {
        {"years", 3.15e7}, {"days", 86400}, {"hours", 3600}, {"minutes", 60}, {"seconds", 1}};
    double seconds = work / MS_WORK_PER_SECOND;
    size_t unit = 0;
    while (unit + 1 < MS_COUNT_OF(UNITS) && seconds < 1.5 * UNITS[unit].seconds)
        unit++;
    if (seconds < 1000 * UNITS[0].seconds)
        snprintf(text, size, "about %.0f %s", seconds / UNITS[unit].seconds, UNITS[unit].name);
    else
        snprintf(text, size, "over 1000 years");
}

ms_status ms_subset_refuse(const ms_subset_problem *problem, ms_task *task, double work,
                           const char *advice)
{
    char time[64];
    ms_work_describe(work, time, sizeof time);
    return ms_fail(task, MODSEL_ERROR_LIMIT, "%s over %zu terms would take too long, %s; %s",
                   problem->search->kind, problem->term_count, time, advice);
}
