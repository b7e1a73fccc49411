#include "search/linear/subset_sample.h"

#include "base/random.h"
#include "numeric/integrate/density.h"

#include <math.h>
#include <stdlib.h>

ms_subset_sample ms_subset_sample_of(size_t limit)
{
    return (ms_subset_sample){.limit = limit, .log_threshold = -INFINITY};
}

/* Depends on the subset alone, so that the sample is the same however the search is divided. */
static double uniform_of(uint64_t seed, ms_term_list terms, uint64_t visit)
{
    uint64_t key = visit;
    for (size_t i = 0; i < terms.count; i++)
        key += ms_hash(seed, &terms.items[i], sizeof *terms.items);
    return ((double)(ms_hash(seed, &key, sizeof key) >> 12) + 0.5) * 0x1p-52;
}

static ms_status insert(ms_task *task, ms_subset_sample *sample, ms_sampled_subset offered,
                        ms_arena *arena)
{
    ms_term_list room = {0};
    size_t at = sample->count;
    if (sample->count < sample->limit) {
        MS_PUSH(task, arena, sample, offered);
        for (; at > 0 && sample->items[(at - 1) / 2].log_priority > offered.log_priority;
             at = (at - 1) / 2)
            sample->items[at] = sample->items[(at - 1) / 2];
    } else {
        ms_sampled_subset *heap = sample->items;
        sample->log_threshold =
            fmax(sample->log_threshold, fmin(heap->log_priority, offered.log_priority));
        if (offered.log_priority <= heap->log_priority)
            return MODSEL_OK;
        room = heap->terms;
        at = 0;
        for (size_t child; (child = 2 * at + 1) < sample->count; at = child) {
            child += child + 1 < sample->count &&
                     heap[child + 1].log_priority < heap[child].log_priority;
            if (heap[child].log_priority >= offered.log_priority)
                break;
            heap[at] = heap[child];
        }
    }
    room.count = 0;
    for (size_t i = 0; i < offered.terms.count; i++)
        MS_PUSH(task, arena, &room, offered.terms.items[i]);
    offered.terms = room;
    sample->items[at] = offered;
    return MODSEL_OK;
}

ms_status ms_subset_sample_offer(ms_task *task, ms_subset_sample *sample, ms_term_list terms,
                                 double log_weight, uint64_t visit, ms_arena *arena)
{
    if (sample->limit == 0 || !isfinite(log_weight))
        return MODSEL_OK;
    const double uniform = uniform_of((uint64_t)task->options->seed, terms, visit);
    return insert(task, sample, (ms_sampled_subset){terms, log_weight, log_weight - log(uniform)},
                  arena);
}

ms_status ms_subset_sample_merge(ms_task *task, ms_subset_sample *sample,
                                 const ms_subset_sample *more, ms_arena *arena)
{
    sample->log_threshold = fmax(sample->log_threshold, more->log_threshold);
    for (size_t i = 0; i < more->count; i++)
        MS_TRY(insert(task, sample, more->items[i], arena));
    return MODSEL_OK;
}

static int compare_sampled(const void *left, const void *right)
{
    const ms_sampled_subset *a = left, *b = right;
    return ms_term_list_compare(a->terms, b->terms);
}

void ms_subset_sample_finish(ms_subset_sample *sample)
{
    ms_sampled_subset *all = sample->items;
    for (size_t i = 0; i < sample->count; i++) {
        ms_term_list_sort(all[i].terms);
        all[i].log_weight = fmax(all[i].log_weight, sample->log_threshold);
    }
    if (sample->count > 1)
        qsort(all, sample->count, sizeof *all, compare_sampled);
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++)
        if (count > 0 && compare_sampled(&all[count - 1], &all[i]) == 0)
            all[count - 1].log_weight = ms_log_add(all[count - 1].log_weight, all[i].log_weight);
        else
            all[count++] = all[i];
    sample->count = count;
}
