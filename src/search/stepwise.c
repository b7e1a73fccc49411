#include "search/stepwise.h"

#include "search/linear/moves.h"
#include "search/linear/shortlist.h"

#include <math.h>

static const double MOST_LEARNER_WORK = 30 * MS_WORK_PER_SECOND; /* beyond it, BIC orders */

/* What may be spent on sizes beyond the best model's: the larger of a time and of so many fits. */
static const double SIGHTSEEING_WORK = 2 * MS_WORK_PER_SECOND;
static const double SIGHTSEEING_WORK_FOR_ALL = 100 * MS_WORK_PER_SECOND; /* with keep=all */
static const double SIGHTSEEING_FITS = 20;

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

/* Each listed model is fitted afresh, which for hundreds of sizes would dwarf the walk. */
static size_t largest_affordable(const ms_subset_problem *problem, direction way)
{
    const ms_term_search *search = problem->search;
    const double terms = (double)search->base.terms->count,
                 columns = (double)problem->whole.columns;
    const bool fits_moves = way == FORWARD && !ms_subset_problem_rotates(problem);
    double left = fmax(search->keep == SIZE_MAX ? SIGHTSEEING_WORK_FOR_ALL : SIGHTSEEING_WORK,
                       SIGHTSEEING_FITS * ms_subset_work(problem, columns));
    if (fits_moves && walk_work(problem, way) > left)
        return 0;
    size_t size = search->forced_terms.count;
    for (; size < search->most_terms; size++) {
        left -= ms_subset_work(problem, (double)(size + 1) * columns / terms);
        if (left < 0)
            break;
    }
    return size;
}

static bool outgrows_rows(const ms_subset_problem *problem)
{
    size_t columns = 1 + problem->search->most_terms * problem->widest;
    columns = columns < problem->whole.columns ? columns : problem->whole.columns;
    return 2 * columns > problem->request->rows.count;
}

/* Steps that do not improve the score are taken while the model is smaller than `goes_on_to`.
 * Leaves `*cut_short` false where no step was left to take. */
static ms_status walk(ms_term_walker *walker, direction way, size_t goes_on_to, ms_shortlist *list,
                      bool *cut_short)
{
    const size_t most = walker->problem->search->most_terms;
    for (;;) {
        if (walker->model.count <= most)
            MS_TRY(ms_shortlist_offer(list, walker->model, walker->verdict));
        MS_TRY(ms_term_walker_survey(walker, way != BACKWARD, way != FORWARD));
        const ms_move *move = best_move(walker);
        *cut_short = move && walker->model.count >= goes_on_to && !improves(walker, move);
        if (!move || *cut_short)
            return MODSEL_OK;
        MS_TRY(ms_term_walker_take(walker, *move));
    }
}

static ms_status walk_forward(ms_term_walker *walker, ms_shortlist *list, ms_arena *arena,
                              ms_findings *findings)
{
    const ms_subset_problem *problem = walker->problem;
    bool crowded = outgrows_rows(problem), cut_short;
    MS_TRY(walk(walker, FORWARD, crowded ? 0 : largest_affordable(problem, FORWARD), list,
                &cut_short));
    if (!cut_short)
        return MODSEL_OK;
    return ms_warn(list->task, arena, &findings->notes, "stopped_early",
                   "stepwise stopped at size %zu, where %s was not improving, since %s",
                   walker->model.count, problem->criterion->name,
                   crowded ? "larger models would fit so few rows by chance; with a small enough "
                             "max= it walks to that size"
                           : "the rest would be slow; with keep=all it goes further");
}

static ms_status walk_backward(ms_term_walker *walker, ms_shortlist *list, ms_arena *arena,
                               ms_findings *findings)
{
    const size_t most = walker->problem->search->most_terms;
    bool cut_short;
    MS_TRY(walk(walker, BACKWARD, SIZE_MAX, list, &cut_short));
    size_t largest = largest_affordable(walker->problem, BACKWARD);
    for (size_t size = largest + 1; size <= most; size++)
        if (list->of_size[size].verdict.score <= list->of_size[largest].verdict.score)
            largest = size;
    if (largest == most || list->keep == SIZE_MAX)
        return MODSEL_OK;
    for (size_t size = largest + 1; size <= most; size++)
        list->of_size[size] = (ms_listed){0};
    return ms_warn(list->task, arena, &findings->notes, "stopped_early",
                   "stepwise lists each size only up to %zu, since larger models were worse by %s "
                   "and would be slow to list; keep=all lists them",
                   largest, walker->problem->criterion->name);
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
    bool cut_short;
    MS_TRY(way == FORWARD    ? walk_forward(&walker, &list, arena, findings)
           : way == BACKWARD ? walk_backward(&walker, &list, arena, findings)
                             : walk(&walker, BOTH, 0, &list, &cut_short));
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
