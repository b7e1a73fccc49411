#include "search/stepwise.h"

#include "search/linear/moves.h"
#include "search/linear/shortlist.h"

#include <math.h>

/* Beyond these, a walk orders by BIC, or stops at its first best model. */
static const double MOST_LEARNER_WORK = 30 * MS_WORK_PER_SECOND;
static const double MOST_SIGHTSEEING_WORK = 2 * MS_WORK_PER_SECOND;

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
    if (problem->least_squares && !problem->needs_learners)
        return steps * columns * (double)problem->whole.rows * (way == BACKWARD ? columns / 16 : 2);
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

/* Why a forward walk ends at its first best model; NULL where it goes on, so that each size has one
 * to compare. */
static const char *reason_to_stop(const ms_subset_problem *problem)
{
    const ms_term_search *search = problem->search;
    size_t columns = 1 + search->most_terms * problem->widest;
    columns = columns < problem->whole.columns ? columns : problem->whole.columns;
    if (2 * columns > problem->request->rows.count)
        return "larger models would fit so few rows by chance";
    return walk_work(problem, FORWARD) > MOST_SIGHTSEEING_WORK ? "the rest would be slow" : NULL;
}

/* Leaves `*cut_short` false where no step was left to take. */
static ms_status walk(ms_term_walker *walker, direction way, bool goes_on, ms_shortlist *list,
                      bool *cut_short)
{
    const size_t most = walker->problem->search->most_terms;
    for (;;) {
        if (walker->model.count <= most)
            MS_TRY(ms_shortlist_offer(list, walker->model, walker->verdict));
        MS_TRY(ms_term_walker_survey(walker, way != BACKWARD, way != FORWARD));
        const ms_move *move = best_move(walker);
        *cut_short = move && !goes_on && !improves(walker, move);
        if (!move || *cut_short)
            return MODSEL_OK;
        MS_TRY(ms_term_walker_take(walker, *move));
    }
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
    ms_subset_problem problem;
    MS_TRY(ms_subset_problem_make(&problem, task, &own->search, request, goal, &scratch));
    if (problem.needs_learners && walk_work(&problem, way) > MOST_LEARNER_WORK)
        ms_subset_problem_simplify(&problem);
    MS_TRY(ms_subset_problem_begin_findings(&problem, task, arena, findings));
    if (problem.unfit)
        return MODSEL_OK;
    if (way == BACKWARD && walk_work(&problem, way) > MS_MOST_SEARCH_WORK)
        return ms_subset_refuse(&problem, task, walk_work(&problem, way),
                                "use direction=forward, or lasso");

    ms_term_walker walker;
    ms_shortlist list;
    MS_TRY(ms_term_walker_init(&walker, task, &problem, way == BACKWARD, &scratch));
    if (way == BACKWARD)
        MS_TRY(check_backward(&problem, task, &walker));
    MS_TRY(ms_shortlist_init(&list, task, &problem, false, &scratch));
    const char *reason = way == FORWARD ? reason_to_stop(&problem) : NULL;
    bool cut_short; /* a walk both ways must be, or it would go round */
    MS_TRY(walk(&walker, way, way != BOTH && !reason, &list, &cut_short));
    if (reason && cut_short)
        MS_TRY(
            ms_warn(task, arena, &findings->notes, "stopped_early",
                    "stepwise stopped at size %zu, where %s no longer improved, since %s; with a "
                    "small enough max= it walks to that size",
                    walker.model.count, problem.criterion->name, reason));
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
