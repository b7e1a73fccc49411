/* Branch and bound in rounds. In each, every walk does a counted amount of work against the
 * shortlist as it stood when the round began. Between rounds their finds are listed in order, and
 * idle walks take over branches. So nothing depends on the number of threads, not even the cuts. */
#include "search/linear/branch.h"

#include "search/linear/forecast.h"
#include "search/linear/walk.h"

#include <math.h>

static const double FIRST_REVIEW = 1 * MS_WORK_PER_SECOND;
static const double WORTH_A_NOTE = 20 * MS_WORK_PER_SECOND;
static const double FORECAST_SHARE = 0.125; /* of the work so far */

/* Rounds are short while the shortlist still improves quickly. */
static const double ROUND_SHARE = 0.25; /* of the work so far */
static const double LONGEST_TURN = 0.002 * MS_WORK_PER_SECOND;

enum { FEWEST_WALKS = 4, MOST_WALKS = 64, MOST_HELD = 1 << 25 /* numbers, in all their nodes */ };

typedef struct lane {
    _Alignas(128) ms_subset_walk walk; /* so that no two threads write to one cache line */
    double work;                       /* in its last turn */
} lane;

typedef struct branching {
    ms_shortlist *list;
    ms_worker caller;
    ms_subset_tree **trees; /* for each thread; the first serves between rounds too */
    size_t lane_count;
    lane lanes[MOST_WALKS];
    size_t busy_count;
    lane *busy[MOST_WALKS];
    double turn;

    double work;
    double next_review;
    double expected;
    bool noted;
} branching;

static ms_status review(branching *b)
{
    ms_task *task = b->caller.task;
    if (b->work >= b->next_review) {
        MS_TRY(ms_subsets_forecast(b->list, task, FORECAST_SHARE * b->work, &b->expected));
        b->expected = fmax(b->expected, b->work);
        b->next_review = fmax(3 * b->work, b->expected < WORTH_A_NOTE ? 2 * b->expected : 0);
        b->next_review = fmax(b->next_review, FIRST_REVIEW);
        if (b->expected > MS_MAX_SEARCH_WORK)
            return ms_subset_refuse(b->list->problem, task, b->expected, MS_SUBSETS_ADVICE);
        if (b->expected > WORTH_A_NOTE && !b->noted) {
            char time[64];
            ms_work_describe(b->expected, time, sizeof time);
            ms_task_note(
                task, "subsets may take %s on one thread; to be quicker, " MS_SUBSETS_ADVICE, time);
            b->noted = true;
        }
    }
    if (task->depth > 0 || b->expected == 0)
        return MODSEL_OK;
    return ms_task_progress(task, "searching subsets", fmin(b->work / b->expected, 0.99));
}

/* As many as can each do a few large nodes in a round, and as memory allows. */
static size_t walks_wanted(const ms_subset_problem *problem, double round)
{
    double cells = (double)(problem->whole.rows * problem->whole.columns), least_turn = 32 * cells;
    if (!problem->least_squares) {
        least_turn = ms_subset_work(problem, (double)problem->whole.columns);
        cells += (double)problem->request->rows.count;
    }
    double affordable = MOST_HELD / (cells * (double)(problem->search->most_terms + 1));
    return (size_t)fmin(fmin(1 + round / least_turn, fmax(affordable, FEWEST_WALKS)), MOST_WALKS);
}

static lane *richest(branching *b)
{
    lane *found = NULL;
    for (size_t i = 0, most = 0; i < b->lane_count; i++) {
        size_t surplus = ms_subset_walk_surplus(&b->lanes[i].walk);
        found = surplus > most ? &b->lanes[i] : found;
        most = surplus > most ? surplus : most;
    }
    return found;
}

static ms_status plan_round(branching *b)
{
    const ms_subset_problem *problem = b->list->problem;
    const double round = ROUND_SHARE * b->work;
    for (size_t wanted = walks_wanted(problem, round); b->lane_count < wanted; b->lane_count++)
        MS_TRY(ms_subset_walk_init(&b->lanes[b->lane_count].walk, b->caller.task, problem,
                                   b->caller.arena));
    b->turn = fmin(round / (double)b->lane_count, LONGEST_TURN);
    b->trees[0]->worker = &b->caller;
    b->busy_count = 0;
    for (lane *own = b->lanes; own < b->lanes + b->lane_count; own++) {
        lane *giver = own->walk.depth == 0 ? richest(b) : NULL;
        if (giver)
            MS_TRY(ms_subset_walk_divide(&giver->walk, b->trees[0], &own->walk));
        if (own->walk.depth > 0)
            b->busy[b->busy_count++] = own;
    }
    return MODSEL_OK;
}

static ms_status take_turn(const ms_worker *worker, size_t item, void *state)
{
    const branching *b = state;
    if (!b->trees[worker->index])
        MS_TRY(ms_subset_tree_new(worker, b->list, &b->trees[worker->index]));
    ms_subset_tree *tree = b->trees[worker->index];
    tree->worker = worker;
    tree->work = 0;
    MS_TRY(ms_subset_walk_advance(&b->busy[item]->walk, tree, b->turn));
    b->busy[item]->work = tree->work;
    return MODSEL_OK;
}

static ms_status collect(branching *b, lane *own)
{
    const ms_listed *finds = own->walk.finds.items;
    for (size_t i = 0; i < own->walk.fresh; i++)
        MS_TRY(ms_shortlist_offer(b->list, finds[i].terms, finds[i].verdict));
    own->walk.fresh = 0;
    b->work += own->work;
    return MODSEL_OK;
}

ms_status ms_subsets_branch(ms_shortlist *list)
{
    MS_SCRATCH(scratch);
    ms_task *task = list->task;
    branching b = {list, {task, 0, &scratch}, .lane_count = 1, .next_review = FIRST_REVIEW};
    if (list->problem->search->base.terms->count > MS_MAX_TERMS_TO_PROBE) {
        b.next_review = 0;
        MS_TRY(review(&b));
    }
    MS_ALLOC(task, &scratch, b.trees, MOST_WALKS);
    MS_TRY(ms_subset_tree_new(&b.caller, list, b.trees));
    MS_TRY(ms_subset_walk_init(&b.lanes->walk, task, list->problem, &scratch));
    MS_TRY(ms_subset_walk_start(&b.lanes->walk, b.trees[0]));
    b.lanes->work = b.trees[0]->work;
    MS_TRY(collect(&b, b.lanes));
    do {
        MS_TRY(review(&b));
        MS_TRY(plan_round(&b));
        MS_TRY(ms_parallel_for(task, &(ms_loop){b.busy_count, take_turn, &b, .arena = &scratch}));
        for (size_t i = 0; i < b.busy_count; i++)
            MS_TRY(collect(&b, b.busy[i]));
    } while (b.busy_count > 0);
    for (size_t i = 0; i < b.lane_count; i++)
        MS_TRY(
            ms_subset_weights_merge(&list->weights, task, &b.lanes[i].walk.weights, list->arena));
    ms_arena_adopt(list->arena, &scratch); /* the weights may point into it */
    return MODSEL_OK;
}
