#include "search/stepwise.h"

#include "score/criteria.h"
#include "search/linear/moves.h"
#include "search/linear/shortlist.h"
#include "search/linear/size_limit.h"

#include <math.h>

static const double MOST_LEARNER_WORK = 30 * MS_WORK_PER_SECOND; /* beyond it, BIC orders */

/* What steps that do not improve the score may cost, where each fits all its candidates. */
static const double SIGHTSEEING_WORK = 2 * MS_WORK_PER_SECOND;
/* The same for a walk by rotations, or with keep=all; and what the listed models' fits may cost. */
static const double PATIENT_WORK = 100 * MS_WORK_PER_SECOND;
enum { SIZES_SAMPLED = 20 };    /* of those that are too dear to list in full */
enum { LOOK_AHEAD_STEPS = 20 }; /* past the best EBIC; enough for most of a sparse model to enter */

typedef enum { FORWARD, BACKWARD, BOTH } direction;

typedef struct stepwise {
    ms_term_search search;
    int direction;
} stepwise;

/* Of a walk from end to end. */
static double walk_work(const ms_subset_problem *problem, direction way)
{
    double terms = (double)problem->search->base.terms->count,
           columns = (double)problem->whole.columns;
    double steps = way == BACKWARD ? terms : (double)problem->search->most_terms;
    steps = fmin(steps, (double)problem->request->rows.count);
    if (ms_subset_problem_rotates(problem))
        return steps * columns * (double)problem->whole.rows *
               (way == BACKWARD && problem->widest > 1 ? columns / 16 : 2);
    return steps * terms / 2 * ms_subset_work(problem, 1 + steps / fmax(terms, 1) * columns / 2);
}

static bool sheds_collinear(const ms_term_walker *walker, const ms_move *move)
{
    return walker->present[move->term] && move->verdict.rank == walker->verdict.rank;
}

/* Collinear terms leave first. Of equals, the earlier term enters and the later leaves. */
static bool outdoes(const ms_term_walker *walker, const ms_move *later, const ms_move *earlier)
{
    const ms_verdict *own = &later->verdict, *other = &earlier->verdict;
    if (sheds_collinear(walker, later) || sheds_collinear(walker, earlier))
        return sheds_collinear(walker, later);
    if (isinf(own->score) && isinf(other->score))
        return own->deviance <= other->deviance;
    if (ms_scores_tie(walker->problem, own->score, other->score))
        return walker->present[later->term];
    return own->score < other->score;
}

/* Adding a term that brings no column, or leaves no score, is no step. */
static const ms_move *best_move(const ms_term_walker *walker)
{
    const ms_move *best = NULL;
    for (const ms_move *move = walker->moves; move < walker->moves + walker->move_count; move++) {
        bool gains = move->verdict.rank > walker->verdict.rank && !isinf(move->verdict.score);
        if ((gains || walker->present[move->term]) && (!best || outdoes(walker, move, best)))
            best = move;
    }
    return best;
}

static bool improves(const ms_term_walker *walker, const ms_move *move)
{
    const ms_verdict *now = &walker->verdict;
    if (ms_scores_tie(walker->problem, move->verdict.score, now->score))
        return sheds_collinear(walker, move);
    return move->verdict.score < now->score;
}

/* Held-out error often goes on falling where BIC has turned; AIC estimates it (Stone 1977). */
static ms_status may_predict_better(const ms_term_walker *walker, const ms_move *move, bool *better)
{
    ms_subset_problem by_aic = *walker->problem;
    const ms_verdict *now = &walker->verdict, *next = &move->verdict;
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

/* While real terms are missing they swell the residual variance, so that none may pay EBIC's price
 * alone although together they do. A fixed dispersion has no such masking. */
static bool looks_ahead(const ms_term_walker *walker, const ms_move *move, size_t best_size)
{
    const ms_subset_problem *problem = walker->problem;
    return problem->criterion == &ms_criterion_ebic &&
           ms_data_estimates_variance(problem->request->data) &&
           walker->model.count < best_size + LOOK_AHEAD_STEPS &&
           !ms_is_wide(move->verdict.rank, problem->request->rows.count);
}

static bool outgrows_rows(const ms_subset_problem *problem)
{
    size_t columns = 1 + problem->search->most_terms * problem->widest;
    columns = columns < problem->whole.columns ? columns : problem->whole.columns;
    return ms_is_wide(columns, problem->request->rows.count);
}

/* Why a forward walk ends once it stops gaining; NULL where it goes on to the largest size. */
static const char *reason_to_stop(const ms_subset_problem *problem)
{
    if (outgrows_rows(problem))
        return "larger models would fit so few rows by chance";
    bool patient = ms_subset_problem_rotates(problem) || problem->search->keep == SIZE_MAX;
    return walk_work(problem, FORWARD) > (patient ? PATIENT_WORK : SIGHTSEEING_WORK)
               ? "the rest would be slow"
               : NULL;
}

/* Steps that gain nothing are taken only `to_the_end`. Leaves `*cut_short` false where no step was
 * left to take. */
static ms_status walk(ms_term_walker *walker, direction way, bool to_the_end, ms_shortlist *list,
                      bool *cut_short)
{
    const size_t most = walker->problem->search->most_terms;
    double best_score = INFINITY;
    for (size_t best_size = 0;;) {
        if (walker->verdict.score < best_score) {
            best_score = walker->verdict.score;
            best_size = walker->model.count;
        }
        if (walker->model.count <= most)
            MS_TRY(ms_shortlist_offer(list, walker->model, walker->verdict));
        MS_TRY(ms_term_walker_survey(walker, way != BACKWARD, way != FORWARD));
        const ms_move *move = best_move(walker);
        bool goes_on = move && (to_the_end || improves(walker, move));
        goes_on |= move && way == FORWARD && looks_ahead(walker, move, best_size);
        if (move && !goes_on && way == FORWARD)
            MS_TRY(may_predict_better(walker, move, &goes_on));
        *cut_short = move && !goes_on;
        if (!goes_on)
            return MODSEL_OK;
        MS_TRY(ms_term_walker_take(walker, *move));
    }
}

/* Each listed model is fitted afresh, which for thousands of sizes would take hours. Inside a fold
 * only the sizes that were listed outside it are fitted. */
static ms_status thin_sizes(ms_shortlist *list, ms_arena *arena, ms_findings *findings)
{
    const ms_subset_problem *problem = list->problem;
    if (list->keep == SIZE_MAX || problem->goal->best_of_size_only)
        return MODSEL_OK;
    size_t whole = 0, largest = 0;
    double work = 0, best = INFINITY;
    for (size_t size = 0; size <= problem->search->most_terms; size++) {
        if (!list->of_size[size].set)
            continue;
        const ms_verdict *verdict = &list->of_size[largest = size].verdict;
        work += ms_subset_work(problem, (double)verdict->rank);
        whole = work <= PATIENT_WORK || verdict->score <= best ? size : whole;
        best = fmin(best, verdict->score);
    }
    const size_t stride = (largest - whole + SIZES_SAMPLED - 1) / SIZES_SAMPLED;
    if (stride < 2)
        return MODSEL_OK;
    for (size_t size = whole + 1; size < largest; size++)
        if ((largest - size) % stride != 0)
            list->of_size[size] = (ms_listed){0};
    return ms_warn(list->task, arena, &findings->warnings, "truncated",
                   "beyond size %zu, where %s is worse, stepwise lists only one size in %zu, since "
                   "all would be slow to fit; keep=all lists them",
                   whole, problem->criterion->name, stride);
}

static ms_status check_backward(const ms_subset_problem *problem, ms_task *task,
                                const ms_term_walker *walker)
{
    /* Inside a fold there is no one to tell, and the walk sheds collinear terms until it can score.
     */
    if (task->depth == 0 && walker->verdict.rank >= problem->request->rows.count &&
        !problem->goal->best_of_size_only)
        return ms_fail(task, MODSEL_ERROR_MODEL,
                       "stepwise cannot go backward from %zu columns on %zu rows, which they fit "
                       "exactly; use direction=forward, or lasso",
                       problem->whole.columns, problem->request->rows.count);
    return MODSEL_OK;
}

static ms_status run(const ms_search *base, ms_task *task, const ms_request *request,
                     const ms_search_goal *goal, ms_arena *arena, ms_findings *findings)
{
    MS_SCRATCH(scratch);
    const stepwise *own = (const stepwise *)base;
    const direction way = (direction)own->direction;
    ms_term_search search = own->search;
    ms_subset_problem problem;
    MS_TRY(ms_subset_problem_make(&problem, task, &search, request, goal, &scratch));
    if (problem.needs_learners && walk_work(&problem, way) > MOST_LEARNER_WORK)
        ms_subset_problem_simplify(&problem);
    MS_TRY(ms_subset_problem_begin_findings(&problem, task, arena, findings));
    if (problem.unfit)
        return MODSEL_OK;
    if (way == BACKWARD && walk_work(&problem, way) > MS_MAX_SEARCH_WORK)
        return ms_subset_refuse(&problem, task, walk_work(&problem, way),
                                "use direction=forward, or lasso");

    ms_term_walker walker;
    ms_shortlist list;
    MS_TRY(ms_term_walker_init(&walker, task, &problem, way == BACKWARD, &scratch));
    if (way == BACKWARD)
        MS_TRY(check_backward(&problem, task, &walker));
    MS_TRY(ms_shortlist_init(&list, task, &problem, false, &scratch));
    /* A fold's walk must reach each size that was listed, or a smaller model would be scored in its
     * name. */
    const char *reason = NULL;
    if (way == FORWARD && goal->best_of_size_only && goal->largest_size < search.most_terms)
        search.most_terms = goal->largest_size;
    if (way == FORWARD && !goal->best_of_size_only)
        reason = reason_to_stop(&problem);
    bool cut_short; /* a walk both ways must be, or it would go round */
    MS_TRY(walk(&walker, way, way != BOTH && !reason, &list, &cut_short));
    const size_t limit = ms_credible_size(&list);
    if (limit < search.most_terms) {
        stepwise smaller = *own;
        smaller.search.most_terms = limit;
        MS_TRY(run(&smaller.search.base, task, request, goal, arena, findings));
        return ms_note_size_limit(task, &smaller.search, arena, findings);
    }
    if (reason && cut_short)
        MS_TRY(
            ms_warn(task, arena, &findings->notes, "stopped_early",
                    "stepwise stopped at size %zu, where %s no longer improved, since %s; with a "
                    "small enough max= it walks to that size",
                    walker.model.count, problem.criterion->name, reason));
    MS_TRY(thin_sizes(&list, arena, findings));
    return ms_shortlist_finish(&list, false, arena, findings);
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
