/* Counts and enumerates all the subsets that respect marginality. */
#include "base/parallel.h"
#include "search/linear/branch.h"

#include <math.h>

typedef struct enumeration {
    const ms_term_search *search;
    const ms_subset_problem *problem; /* NULL where subsets are only counted */
    ms_task *task;
    ms_arena *arena;
    bool *present;
    ms_term_list chosen;
    double count;
    double max_count;
    ms_subset_array subsets;
} enumeration;

/* Records the chosen subset, and then each extension by terms from `next` on. */
static ms_status extend(enumeration *c, uint32_t next)
{
    c->count++;
    if (c->problem) {
        ms_subset listed = {.terms = c->chosen};
        MS_NEED(c->task, listed.terms.items = ms_arena_copy(c->arena, c->chosen.items,
                                                            c->chosen.count, sizeof next));
        MS_PUSH(c->task, c->arena, &c->subsets, listed);
    }
    for (; next < c->search->base.terms->count && c->chosen.count < c->search->max_terms &&
           c->count <= c->max_count;
         next++) {
        if (c->present[next] || !ms_term_search_supports(c->search, c->present, next))
            continue;
        c->present[next] = true;
        c->chosen.items[c->chosen.count++] = next;
        MS_TRY(extend(c, next + 1));
        c->chosen.count--;
        c->present[next] = false;
    }
    return MODSEL_OK;
}

static ms_status enumerate(enumeration *c)
{
    const ms_term_search *search = c->search;
    MS_NEED(c->task, c->present = ms_arena_copy(c->arena, search->forced, search->base.terms->count,
                                                sizeof(bool)));
    MS_ALLOC(c->task, c->arena, c->chosen.items, search->max_terms);
    for (; c->chosen.count < search->forced_terms.count; c->chosen.count++)
        c->chosen.items[c->chosen.count] = search->forced_terms.items[c->chosen.count];
    return extend(c, 0);
}

ms_status ms_subsets_count(const ms_term_search *search, ms_task *task, double max_count,
                           double *count)
{
    size_t unconditional = 0;
    for (size_t t = 0; t < search->base.terms->count; t++)
        unconditional += !search->forced[t] && search->margins[t].count == 0;
    double ways = *count = 1;
    for (size_t added = 1;
         added <= search->max_terms - search->forced_terms.count && added <= unconditional;
         added++) {
        ways = ways * (double)(unconditional + 1 - added) / (double)added;
        *count += ways;
    }
    if (!search->has_margins || *count > max_count)
        return MODSEL_OK;
    MS_SCRATCH(scratch);
    enumeration c = {.search = search, .task = task, .arena = &scratch, .max_count = max_count};
    MS_TRY(enumerate(&c));
    *count = c.count;
    return MODSEL_OK;
}

static ms_status evaluate(const ms_worker *worker, size_t item, void *state)
{
    const enumeration *c = state;
    ms_subset *listed = &c->subsets.items[item];
    return ms_subset_evaluate(c->problem, worker->task, listed->terms, NULL, NULL, &listed->fit);
}

ms_status ms_subsets_enumerate(ms_shortlist *list)
{
    MS_SCRATCH(scratch);
    enumeration c = {list->problem->search, list->problem, list->task, &scratch,
                     .max_count = INFINITY};
    MS_TRY(enumerate(&c));
    MS_TRY(ms_parallel_for(list->task, &(ms_loop){.count = c.subsets.count,
                                                  .body = evaluate,
                                                  .state = &c,
                                                  .stage = "searching subsets"}));
    for (const ms_subset *own = c.subsets.items; own < c.subsets.items + c.subsets.count; own++) {
        MS_TRY(
            ms_subset_weights_add(&list->weights, list->task, own->terms, own->fit, list->arena));
        MS_TRY(ms_shortlist_offer(list, own->terms, own->fit));
    }
    return MODSEL_OK;
}
