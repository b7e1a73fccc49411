/* The outcome is a reduction, in a fixed order, of results that each depend on one function alone.
 * So neither threads, processes, the length of rounds nor a restart can change it. */
#include "search/formulas/sweep.h"

#include "base/work.h"
#include "search/formulas/checkpoint.h"
#include "search/formulas/scorer.h"
#include "search/formulas/space.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    ROWS_PER_ITEM = 512, /* rows times functions, to amortise scheduling */
    MAX_FUNCTIONS_PER_ITEM = 16,
    ITEMS_PER_THREAD = 32, /* in a round, to balance the load */
    ITEMS_PER_SHARED_ROUND = 2048
};
static const double SECONDS_BETWEEN_SAVES = 1;
static const double CHECKPOINT_TIME_FRACTION = 0.02; /* bounds the cost of checkpoints */
static const double MIN_SECONDS_TO_NOTE = 5;

static const char *const STAGES[MS_TREE_MAX_SIZE] = {
    "size 1",  "size 2",  "size 3",  "size 4",  "size 5",  "size 6",  "size 7",  "size 8",
    "size 9",  "size 10", "size 11", "size 12", "size 13", "size 14", "size 15", "size 16",
    "size 17", "size 18", "size 19", "size 20", "size 21", "size 22", "size 23"};

typedef struct sweeper {
    const ms_search_plan *plan;
    ms_sweep *sweep;
    ms_space space;
    ms_tree_scorer scorer;
    ms_checkpoint checkpoint;
    ms_search_position position;
    const ms_tree_class *functions; /* those of the batch that are yet to be fitted */
    size_t function_count;
    size_t functions_per_item;
    /* Only notes and the times of saving depend on these. */
    double next_save;
    double seconds_per_function;
    double listed[MS_TREE_MAX_SIZE + 1];
} sweeper;

static ms_status save(sweeper *s, ms_task *task)
{
    ms_saved_search *saved = s->checkpoint.own;
    if (!saved)
        return MODSEL_OK;
    double began = ms_seconds();
    saved->position = s->position;
    saved->items = s->sweep->best.items;
    saved->count = s->sweep->best.count;
    memcpy(saved->fitted, s->sweep->fitted, sizeof saved->fitted);
    memcpy(saved->left_out, s->sweep->best.left_out, sizeof saved->left_out);
    MS_TRY(ms_checkpoint_save(&s->checkpoint, task));
    s->next_save =
        began + fmax(SECONDS_BETWEEN_SAVES, (ms_seconds() - began) / CHECKPOINT_TIME_FRACTION);
    return MODSEL_OK;
}

static ms_status restore(sweeper *s, ms_task *task)
{
    const ms_saved_search *saved = s->checkpoint.own;
    ms_best_trees *best = &s->sweep->best;
    s->position = saved->position;
    memcpy(s->sweep->fitted, saved->fitted, sizeof saved->fitted);
    memcpy(best->left_out, saved->left_out, sizeof saved->left_out);
    for (size_t i = 0; i < saved->count; i++) {
        ms_scored_tree scored = saved->items[i];
        MS_TRY(ms_tree_score(&s->scorer, task, &scored));
        if (isfinite(scored.score))
            MS_PUSH(task, best->arena, best, scored);
    }
    if (s->position.size > s->plan->size)
        ms_task_note(task, "%s holds the whole search", s->checkpoint.path);
    else
        ms_task_note(task, "resuming the search from %s, at size %zu", s->checkpoint.path,
                     s->position.size);
    return MODSEL_OK;
}

/* Also restarts a size whose checkpointed position refers to another release's enumeration. */
static void start_size(sweeper *s, uint64_t digest)
{
    size_t size = s->position.size;
    ms_best_trees *best = &s->sweep->best;
    size_t kept = 0;
    for (size_t i = 0; i < best->count; i++)
        if (best->items[i].tree.size < size)
            best->items[kept++] = best->items[i];
    best->count = kept;
    best->left_out[size] = -INFINITY;
    s->sweep->fitted[size] = 0;
    s->position = (ms_search_position){.size = size, .digest = digest};
}

static size_t functions_in(const sweeper *s, size_t item)
{
    size_t left = s->function_count - item * s->functions_per_item;
    return left < s->functions_per_item ? left : s->functions_per_item;
}

static ms_status fit_some(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    const sweeper *s = state;
    for (size_t i = 0; i < functions_in(s, item); i++) {
        const ms_tree_class *function = &s->functions[item * s->functions_per_item + i];
        ms_scored_tree scored;
        MS_TRY(ms_tree_fit(&s->scorer, task, function->trees, function->count, &scored));
        if (isfinite(scored.score))
            ms_text_append(bytes, &scored, sizeof scored);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

static ms_status take_fits(ms_task *task, size_t item, void *state, const void *bytes, size_t size)
{
    sweeper *s = state;
    for (size_t at = 0; at < size; at += sizeof(ms_scored_tree)) {
        ms_scored_tree scored;
        memcpy(&scored, (const char *)bytes + at, sizeof scored);
        MS_TRY(ms_best_trees_add(&s->sweep->best, task, &scored));
    }
    s->position.functions += functions_in(s, item);
    s->sweep->fitted[s->position.size] += functions_in(s, item);
    return ms_seconds() >= s->next_save ? save(s, task) : MODSEL_OK;
}

static ms_status fit_batch(sweeper *s, ms_task *task, const ms_function_batch *batch)
{
    size_t done = s->position.functions < batch->count ? s->position.functions : batch->count;
    s->functions = batch->functions + done;
    s->function_count = batch->count - done;
    bool shared = task->runtime->callbacks.executor.claim;
    ms_work work = {
        .count = (s->function_count + s->functions_per_item - 1) / s->functions_per_item,
        .produce = fit_some,
        .consume = take_fits,
        .state = s,
        .stage = STAGES[s->position.size - 1],
        .round_size = shared ? ITEMS_PER_SHARED_ROUND : ITEMS_PER_THREAD * (size_t)task->threads,
    };
    double began = ms_seconds();
    MS_TRY(ms_work_run(task, &work));
    if (s->function_count > 0)
        s->seconds_per_function = (ms_seconds() - began) / (double)s->function_count;
    s->position.batch++;
    s->position.functions = 0;
    return MODSEL_OK;
}

typedef struct duration {
    char text[32];
} duration;

static duration duration_of(double seconds)
{
    duration d;
    if (seconds < 120)
        snprintf(d.text, sizeof d.text, "%.0f s", ceil(seconds));
    else if (seconds < 2 * 3600)
        snprintf(d.text, sizeof d.text, "%.0f minutes", seconds / 60);
    else
        snprintf(d.text, sizeof d.text, "%.0f hours", seconds / 3600);
    return d;
}

/* Counts alternate between odd and even sizes, so they are extrapolated two sizes at a time. Over
 * two sizes, the fraction of trees that are distinct functions about halves. */
static void note_remaining_time(const sweeper *s, ms_task *task, size_t size)
{
    if (size < 3)
        return;
    const ms_grammar *grammar = s->plan->grammar;
    double functions[MS_TREE_MAX_SIZE + 1];
    memcpy(functions, s->listed, sizeof functions);
    double left = functions[size];
    for (size_t next = size + 1; next <= s->plan->size; next++) {
        double growth = ms_grammar_candidates(grammar, next) /
                        fmax(ms_grammar_candidates(grammar, next - 2), 1);
        functions[next] = functions[next - 2] * growth / 2;
        left += functions[next];
    }
    if (functions[size] > 0 && left * s->seconds_per_function >= MIN_SECONDS_TO_NOTE)
        ms_task_note(task,
                     "size %zu of %zu: %.0f trees, %.0f functions to fit; about %s for this size, "
                     "and %s or more to the end",
                     size, s->plan->size, ms_grammar_trees(grammar, size), functions[size],
                     duration_of(functions[size] * s->seconds_per_function).text,
                     duration_of(left * s->seconds_per_function).text);
}

/* A checkpointed size is still enumerated, since its trees are subtrees of larger ones. */
static ms_status sweep_size(sweeper *s, ms_task *task, size_t size)
{
    size_t batch_count = ms_space_batches(&s->space, size);
    for (size_t index = 0; index < batch_count; index++) {
        MS_SCRATCH(scratch);
        ms_function_batch batch;
        MS_TRY(ms_space_list(&s->space, task, size, index, &scratch, &batch));
        s->listed[size] = (double)batch.count * (double)batch_count;
        if (size < s->position.size)
            continue;
        if (index == 0) {
            uint64_t digest = batch.digest + batch_count;
            if (digest != s->position.digest || s->position.batch > batch_count)
                start_size(s, digest);
            note_remaining_time(s, task, size);
        }
        if (index == s->position.batch)
            MS_TRY(fit_batch(s, task, &batch));
    }
    if (size == s->position.size)
        s->position = (ms_search_position){.size = size + 1};
    return MODSEL_OK;
}

static ms_status sweep_sizes(sweeper *s, ms_task *task)
{
    ms_status status = MODSEL_OK;
    size_t largest = s->plan->size;
    for (size_t size = 1; s->position.size <= largest && status == MODSEL_OK; size++)
        status = sweep_size(s, task, size);
    if (status != MODSEL_OK && (status != MODSEL_CANCELLED || task->depth > 0))
        return status;
    if (status == MODSEL_CANCELLED)
        ms_task_resume(task);
    s->sweep->complete = s->position.size - 1;
    return save(s, task);
}

ms_status ms_sweep_run(ms_task *task, const ms_search_plan *plan, ms_arena *arena, ms_sweep *sweep)
{
    *sweep = (ms_sweep){.best = ms_best_trees_new(plan->criterion, plan->keep, arena)};
    const ms_request *request = plan->request;
    size_t per_item = ROWS_PER_ITEM / (request->rows.count + 1) + 1;
    sweeper s = {
        .plan = plan,
        .sweep = sweep,
        .position.size = 1,
        .functions_per_item = per_item < MAX_FUNCTIONS_PER_ITEM ? per_item : MAX_FUNCTIONS_PER_ITEM,
    };
    MS_SCRATCH(scratch);
    MS_TRY(ms_tree_scorer_init(&s.scorer, task, plan, &scratch));
    if (s.scorer.target.error) {
        sweep->complete = plan->size;
        return MODSEL_OK;
    }
    MS_TRY(ms_checkpoint_open(&s.checkpoint, task, plan, &scratch));
    /* Saving at once reveals an unwritable path before any work is lost. */
    MS_TRY(s.checkpoint.resumed ? restore(&s, task) : save(&s, task));
    MS_TRY(ms_space_init(&s.space, task, plan->grammar, request->data, request->rows, plan->size,
                         &scratch));
    ms_status status = sweep_sizes(&s, task);
    ms_space_free(&s.space);
    return status;
}
