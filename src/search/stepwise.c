/* Stepwise selection: forward, backward or in both directions. */
#include "search/searches.h"

#include "score/criteria.h"
#include "search/linear/moves.h"
#include "search/linear/shortlist.h"
#include "search/linear/size_limit.h"

#include <math.h>

static const double MAX_LEARNER_WORK = 30 * MS_WORK_PER_SECOND; /* beyond it, BIC is used */

/* The budget for steps that do not improve the score, where every neighbour needs a fit. */
static const double MAX_EXTRA_WORK = 2 * MS_WORK_PER_SECOND;
/* The same budget with QR updates or keep=all, and that for refitting the returned models. */
static const double MAX_PATH_WORK = 100 * MS_WORK_PER_SECOND;
enum { SIZES_SAMPLED = 20 };    /* of the sizes that are too costly to list in full */
enum { LOOK_AHEAD_STEPS = 20 }; /* past the best EBIC; enough for most of a sparse model to enter */

enum { DROP_SPEEDUP = 16 }; /* nominal: dropping a term refactors only part of the matrix */

typedef enum { FORWARD, BACKWARD, BOTH } direction;

typedef struct stepwise {
    ms_term_search search;
    int direction;
} stepwise;

/* Estimates the work of the whole path between the smallest and the largest model. */
static double walk_work(const ms_subset_problem *problem, direction heading)
{
    double terms = (double)problem->term_count, columns = (double)problem->full.columns;
    double steps = heading == BACKWARD ? terms : (double)problem->search->max_terms;
    steps = fmin(steps, (double)problem->row_count);
    if (ms_subset_uses_qr(problem))
        return steps * columns * (double)problem->full.rows *
               (heading == BACKWARD && problem->max_width > 1 ? columns / DROP_SPEEDUP : 2);
    return steps * terms / 2 * ms_subset_work(problem, 1 + steps / fmax(terms, 1) * columns / 2);
}

static bool drops_collinear(const ms_term_walker *walker, const ms_move *move)
{
    return walker->present[move->term] && move->fit.rank == walker->fit.rank;
}

/* Collinear terms leave first. In a tie, the earlier term enters and the later one leaves. */
static bool is_better(const ms_term_walker *walker, const ms_move *later, const ms_move *earlier)
{
    const ms_subset_fit *own = &later->fit, *other = &earlier->fit;
    if (drops_collinear(walker, later) || drops_collinear(walker, earlier))
        return drops_collinear(walker, later);
    if (isinf(own->score) && isinf(other->score))
        return own->deviance <= other->deviance;
    if (ms_scores_tie(walker->problem, own->score, other->score))
        return walker->present[later->term];
    return own->score < other->score;
}

/* An addition counts only if it raises the rank and has a finite score. */
static const ms_move *best_move(const ms_term_walker *walker)
{
    const ms_move *best = NULL;
    for (const ms_move *move = walker->moves; move < walker->moves + walker->move_count; move++) {
        bool gains = move->fit.rank > walker->fit.rank && !isinf(move->fit.score);
        if ((gains || walker->present[move->term]) && (!best || is_better(walker, move, best)))
            best = move;
    }
    return best;
}

static bool improves(const ms_term_walker *walker, const ms_move *move)
{
    const ms_subset_fit *now = &walker->fit;
    if (ms_scores_tie(walker->problem, move->fit.score, now->score))
        return drops_collinear(walker, move);
    return move->fit.score < now->score;
}

/* Held-out error often falls past BIC's minimum; AIC estimates that error (Stone 1977). */
static ms_status may_predict_better(const ms_term_walker *walker, const ms_move *move, bool *better)
{
    ms_subset_problem by_aic = *walker->problem;
    const ms_subset_fit *now = &walker->fit, *next = &move->fit;
    *better = false;
    if (by_aic.goal->criterion->scale != MS_SCALE_LOSS ||
        2 * next->rank > by_aic.request->rows.count)
        return MODSEL_OK;
    by_aic.criterion = &ms_criterion_aic;
    double before, after;
    MS_TRY(ms_subset_score(&by_aic, walker->task, now->deviance, now->rank, &before));
    MS_TRY(ms_subset_score(&by_aic, walker->task, next->deviance, next->rank, &after));
    *better = after < before;
    return MODSEL_OK;
}

/* Omitted true terms inflate the residual variance, so that none may beat EBIC's penalty alone
 * although together they do. A fixed dispersion has no such masking. */
static bool looks_ahead(const ms_term_walker *walker, const ms_move *move, size_t best_size)
{
    const ms_subset_problem *problem = walker->problem;
    return ms_criterion_has(problem->criterion, MS_PENALISES_SEARCH) &&
           ms_data_estimates_variance(problem->request->data) &&
           walker->model.count < best_size + LOOK_AHEAD_STEPS &&
           !ms_is_wide(move->fit.rank, problem->row_count);
}

static bool becomes_wide(const ms_subset_problem *problem)
{
    size_t columns = 1 + problem->search->max_terms * problem->max_width;
    columns = columns < problem->full.columns ? columns : problem->full.columns;
    return ms_is_wide(columns, problem->row_count);
}

/* Returns why forward selection may stop early, or NULL if it must reach the largest size. */
static const char *reason_to_stop(const ms_subset_problem *problem)
{
    if (becomes_wide(problem))
        return "larger models would fit so few rows by chance";
    bool large_budget = ms_subset_uses_qr(problem) || problem->search->keep == SIZE_MAX;
    return walk_work(problem, FORWARD) > (large_budget ? MAX_PATH_WORK : MAX_EXTRA_WORK)
               ? "the rest would be slow"
               : NULL;
}

/* Steps that do not improve the score are taken only with `to_the_end`. `*cut_short` tells whether
 * a step was still possible. */
static ms_status walk(ms_term_walker *walker, direction heading, bool to_the_end,
                      ms_shortlist *list, bool *cut_short)
{
    const size_t max_size = walker->problem->search->max_terms;
    double best_score = INFINITY;
    for (size_t best_size = 0;;) {
        if (walker->fit.score < best_score) {
            best_score = walker->fit.score;
            best_size = walker->model.count;
        }
        if (walker->model.count <= max_size)
            MS_TRY(ms_shortlist_offer(list, walker->model, walker->fit));
        MS_TRY(ms_term_walker_score_moves(walker, heading != BACKWARD, heading != FORWARD));
        const ms_move *move = best_move(walker);
        bool goes_on = move && (to_the_end || improves(walker, move));
        goes_on |= move && heading == FORWARD && looks_ahead(walker, move, best_size);
        if (move && !goes_on && heading == FORWARD)
            MS_TRY(may_predict_better(walker, move, &goes_on));
        *cut_short = move && !goes_on;
        if (!goes_on)
            return MODSEL_OK;
        MS_TRY(ms_term_walker_take(walker, *move));
    }
}

/* Each returned model is fitted afresh, which for thousands of sizes would take hours. A fold fits
 * only the sizes that the search on all the rows returned. */
static ms_status thin_sizes(ms_shortlist *list, ms_arena *arena, ms_search_result *result)
{
    const ms_subset_problem *problem = list->problem;
    if (list->keep == SIZE_MAX || problem->goal->best_of_size_only)
        return MODSEL_OK;
    size_t complete = 0, largest = 0;
    double work = 0, best = INFINITY;
    for (size_t size = 0; size <= problem->search->max_terms; size++) {
        if (!list->of_size[size].set)
            continue;
        const ms_subset_fit *fit = &list->of_size[largest = size].fit;
        work += ms_subset_work(problem, (double)fit->rank);
        complete = work <= MAX_PATH_WORK || fit->score <= best ? size : complete;
        best = fmin(best, fit->score);
    }
    const size_t stride = (largest - complete + SIZES_SAMPLED - 1) / SIZES_SAMPLED;
    if (stride < 2)
        return MODSEL_OK;
    for (size_t size = complete + 1; size < largest; size++)
        if ((largest - size) % stride != 0)
            list->of_size[size] = (ms_subset){0};
    return ms_warn(list->task, arena, &result->warnings, "truncated",
                   "beyond size %zu, where %s is worse, stepwise lists only one size in %zu, since "
                   "all would be slow to fit; keep=all lists them",
                   complete, problem->criterion->name, stride);
}

static ms_status run(const ms_search *base, ms_task *task, const ms_request *request,
                     const ms_search_goal *goal, ms_arena *arena, ms_search_result *result)
{
    MS_SCRATCH(scratch);
    const stepwise *own = (const stepwise *)base;
    const direction heading = (direction)own->direction;
    ms_term_search search = own->search;
    ms_subset_problem problem;
    MS_TRY(ms_subset_problem_make(&problem, task, &search, request, goal, &scratch));
    if (problem.needs_learners && walk_work(&problem, heading) > MAX_LEARNER_WORK)
        ms_subset_problem_use_bic(&problem);
    MS_TRY(ms_subset_problem_begin_result(&problem, task, arena, result));
    if (problem.invalid)
        return MODSEL_OK;
    if (heading == BACKWARD && walk_work(&problem, heading) > MS_MAX_SEARCH_WORK)
        return ms_subset_refuse(&problem, task, walk_work(&problem, heading),
                                "use direction=forward, or lasso");

    ms_term_walker walker;
    ms_shortlist list;
    MS_TRY(ms_term_walker_init(&walker, task, &problem, heading == BACKWARD, &scratch));
    walker.is_greedy = true;
    /* In a fold nothing can be reported, so collinear terms are dropped until a score exists. */
    if (heading == BACKWARD && task->depth == 0 && walker.fit.rank >= request->rows.count &&
        !goal->best_of_size_only)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "stepwise cannot go backward from %zu columns on %zu rows, which they fit "
                       "exactly; use direction=forward, or lasso",
                       problem.full.columns, request->rows.count);
    MS_TRY(ms_shortlist_init(&list, task, &problem, false, &scratch));
    /* In a fold the path must reach each returned size, or a smaller model would replace it. */
    const char *reason = NULL;
    if (heading == FORWARD && goal->best_of_size_only && goal->largest_size < search.max_terms)
        search.max_terms = goal->largest_size;
    if (heading == FORWARD && !goal->best_of_size_only)
        reason = reason_to_stop(&problem);
    /* A two-way search stops at its first local optimum, or it would cycle. */
    bool cut_short = false;
    MS_TRY(walk(&walker, heading, heading != BOTH && !reason, &list, &cut_short));
    const size_t limit = ms_significant_size(&list);
    if (limit < search.max_terms) {
        stepwise smaller = *own;
        smaller.search.max_terms = limit;
        MS_TRY(run(&smaller.search.base, task, request, goal, arena, result));
        return ms_note_size_limit(task, &smaller.search, arena, result);
    }
    if (reason && cut_short)
        MS_TRY(
            ms_warn(task, arena, &result->notes, "stopped_early",
                    "stepwise stopped at size %zu, where %s no longer improved, since %s; with a "
                    "small enough max= it walks to that size",
                    walker.model.count, problem.criterion->name, reason));
    MS_TRY(thin_sizes(&list, arena, result));
    return ms_shortlist_finish(&list, false, arena, result);
}

ms_status ms_stepwise_build(ms_task *task, const ms_statement *statement, const ms_data *data,
                            ms_arena *arena, const ms_search **search)
{
    (void)data;
    stepwise *made;
    MS_ALLOC(task, arena, made, 1);
    MS_TRY(ms_arguments_allow(task, statement, "direction keep max always"));
    MS_TRY(ms_term_search_init(&made->search, task, statement, arena));
    MS_TRY(
        ms_argument_word(task, statement, "direction", "forward backward both", &made->direction));
    made->search.base.run = run;
    *search = &made->search.base;
    return MODSEL_OK;
}
