/* Parallel branch and bound in rounds. In each, every traversal does a fixed amount of work against
 * the shortlist as it was at the start. Between rounds their candidates are merged in order and
 * idle traversals take over branches, so not even the pruning depends on the number of threads. */
#include "search/linear/branch.h"

#include "search/linear/walk.h"
#include "search/linear/work_estimate.h"

#include <math.h>

static const double FIRST_ESTIMATE = 1 * MS_WORK_PER_SECOND; /* short searches need no estimate */
static const double ESTIMATE_GROWTH = 3;     /* geometric spacing keeps the estimates cheap */
static const double MAX_PROGRESS = 0.99;     /* the estimate may be too low */
static const double MIN_QUANTUM_PASSES = 32; /* over the QR factor, to amortise a round */
static const double MIN_WORK_TO_NOTE = 20 * MS_WORK_PER_SECOND;
static const double ESTIMATE_FRACTION = 0.125; /* of the work so far, spent on each estimate */

/* Rounds are short while the shortlist improves fast. Each traversal does one quantum of work. */
static const double ROUND_FRACTION = 0.25; /* of the work so far, done in each round */
static const double MAX_QUANTUM = 0.002 * MS_WORK_PER_SECOND;

enum { MIN_WALKS = 4, MAX_WALKS = 64, MAX_ENTRIES = 1 << 25 /* matrix entries in all nodes */ };

typedef struct slot {
    _Alignas(128) ms_subset_walk walk; /* so that no two threads write to one cache line */
    double work;                       /* in the last round */
} slot;

typedef struct scheduler {
    ms_shortlist *list;
    ms_worker caller;
    ms_tree_workspace **trees; /* for each thread; the first serves between rounds too */
    size_t slot_count;
    slot slots[MAX_WALKS];
    size_t busy_count;
    slot *busy[MAX_WALKS];
    double quantum;

    double work;
    double next_estimate;
    double expected;
    bool noted;
} scheduler;

static ms_status update_estimate(scheduler *b)
{
    ms_task *task = b->caller.task;
    if (b->work >= b->next_estimate) {
        MS_TRY(ms_subsets_estimate_work(b->list, task, ESTIMATE_FRACTION * b->work, &b->expected));
        b->expected = fmax(b->expected, b->work);
        b->next_estimate =
            fmax(ESTIMATE_GROWTH * b->work, b->expected < MIN_WORK_TO_NOTE ? 2 * b->expected : 0);
        b->next_estimate = fmax(b->next_estimate, FIRST_ESTIMATE);
        if (b->expected > MS_MAX_SEARCH_WORK)
            return ms_subset_refuse(b->list->problem, task, b->expected, MS_SUBSETS_ADVICE);
        if (b->expected > MIN_WORK_TO_NOTE && !b->noted) {
            char time[64];
            ms_work_describe(b->expected, time, sizeof time);
            ms_task_note(
                task, "subsets may take %s on one thread; to be quicker, " MS_SUBSETS_ADVICE, time);
            b->noted = true;
        }
    }
    if (task->depth > 0 || b->expected == 0)
        return MODSEL_OK;
    return ms_task_progress(task, "searching subsets", fmin(b->work / b->expected, MAX_PROGRESS));
}

/* Uses as many traversals as fit in memory, while each still gets a few large nodes a round. */
static size_t walks_wanted(const ms_subset_problem *problem, double round)
{
    double entries = (double)(problem->full.rows * problem->full.columns),
           min_quantum = MIN_QUANTUM_PASSES * entries;
    if (!problem->least_squares) {
        min_quantum = ms_subset_work(problem, (double)problem->full.columns);
        entries += (double)problem->row_count;
    }
    double affordable = MAX_ENTRIES / (entries * (double)(problem->search->max_terms + 1));
    return (size_t)fmin(fmin(1 + round / min_quantum, fmax(affordable, MIN_WALKS)), MAX_WALKS);
}

static slot *largest_donor(scheduler *b)
{
    slot *found = NULL;
    for (size_t i = 0, largest = 0; i < b->slot_count; i++) {
        size_t surplus = ms_subset_walk_surplus(&b->slots[i].walk);
        found = surplus > largest ? &b->slots[i] : found;
        largest = surplus > largest ? surplus : largest;
    }
    return found;
}

static ms_status plan_round(scheduler *b)
{
    const ms_subset_problem *problem = b->list->problem;
    const double round = ROUND_FRACTION * b->work;
    for (size_t wanted = walks_wanted(problem, round); b->slot_count < wanted; b->slot_count++)
        MS_TRY(ms_subset_walk_init(&b->slots[b->slot_count].walk, b->caller.task, problem,
                                   b->caller.arena));
    b->quantum = fmin(round / (double)b->slot_count, MAX_QUANTUM);
    b->trees[0]->worker = &b->caller;
    b->busy_count = 0;
    for (slot *own = b->slots; own < b->slots + b->slot_count; own++) {
        slot *donor = own->walk.depth == 0 ? largest_donor(b) : NULL;
        if (donor)
            MS_TRY(ms_subset_walk_divide(&donor->walk, b->trees[0], &own->walk));
        if (own->walk.depth > 0)
            b->busy[b->busy_count++] = own;
    }
    return MODSEL_OK;
}

static ms_status run_quantum(const ms_worker *worker, size_t item, void *state)
{
    const scheduler *b = state;
    if (!b->trees[worker->index])
        MS_TRY(ms_tree_workspace_new(worker, b->list, &b->trees[worker->index]));
    ms_tree_workspace *tree = b->trees[worker->index];
    tree->worker = worker;
    tree->work = 0;
    MS_TRY(ms_subset_walk_advance(&b->busy[item]->walk, tree, b->quantum));
    b->busy[item]->work = tree->work;
    return MODSEL_OK;
}

static ms_status collect(scheduler *b, slot *own)
{
    const ms_subset *candidates = own->walk.candidates.items;
    for (size_t i = 0; i < own->walk.pending; i++)
        MS_TRY(ms_shortlist_offer(b->list, candidates[i].terms, candidates[i].fit));
    own->walk.pending = 0;
    b->work += own->work;
    return MODSEL_OK;
}

ms_status ms_subsets_branch_and_bound(ms_shortlist *list)
{
    MS_SCRATCH(scratch);
    ms_task *task = list->task;
    scheduler b = {list, {task, 0, &scratch}, .slot_count = 1, .next_estimate = FIRST_ESTIMATE};
    if (list->problem->term_count > MS_MAX_TERMS_TO_PROBE) {
        b.next_estimate = 0;
        MS_TRY(update_estimate(&b));
    }
    MS_ALLOC(task, &scratch, b.trees, MAX_WALKS);
    MS_TRY(ms_tree_workspace_new(&b.caller, list, b.trees));
    MS_TRY(ms_subset_walk_init(&b.slots->walk, task, list->problem, &scratch));
    MS_TRY(ms_subset_walk_start(&b.slots->walk, b.trees[0]));
    b.slots->work = b.trees[0]->work;
    MS_TRY(collect(&b, b.slots));
    do {
        MS_TRY(update_estimate(&b));
        MS_TRY(plan_round(&b));
        MS_TRY(ms_parallel_for(task, &(ms_loop){b.busy_count, run_quantum, &b, .arena = &scratch}));
        for (size_t i = 0; i < b.busy_count; i++)
            MS_TRY(collect(&b, b.busy[i]));
    } while (b.busy_count > 0);
    for (size_t i = 0; i < b.slot_count; i++)
        MS_TRY(
            ms_subset_weights_merge(&list->weights, task, &b.slots[i].walk.weights, list->arena));
    ms_arena_adopt(list->arena, &scratch); /* the weights may point into it */
    return MODSEL_OK;
}
