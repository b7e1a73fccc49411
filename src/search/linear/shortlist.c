#include "search/linear/shortlist.h"

#include "search/linear/model_sampler.h"
#include "search/linear/unlisted.h"

#include <stdlib.h>

static const double RELATIVE_TIE = 1e-11; /* allows for rounding in the QR updates */
static const double WEIGHT_TIE = 1e-9;    /* absolute, on a scale where differences are log odds */

ms_status ms_shortlist_init(ms_shortlist *list, ms_task *task, const ms_subset_problem *problem,
                            bool sees_all, ms_arena *arena)
{
    const ms_term_search *search = problem->search;
    *list = (ms_shortlist){.problem = problem,
                           .task = task,
                           .arena = arena,
                           .keep = problem->goal->best_of_size_only ? 0 : search->keep,
                           .sees_all = sees_all};
    MS_ALLOC(task, arena, list->of_size, search->max_terms + 1);
    return ms_subset_weights_init(&list->weights, task, problem, arena);
}

bool ms_scores_tie(const ms_subset_problem *problem, double a, double b)
{
    if (isinf(a) || isinf(b))
        return a == b;
    return fabs(a - b) <=
           RELATIVE_TIE * fabs(a) + (ms_criterion_has_weights(problem->criterion) ? WEIGHT_TIE : 0);
}

static bool is_better(const ms_shortlist *list, const ms_subset *a, const ms_subset *b)
{
    if (!ms_scores_tie(list->problem, a->fit.score, b->fit.score))
        return a->fit.score < b->fit.score;
    double exact = list->problem->min_deviance;
    double own = fmax(a->fit.deviance, exact), other = fmax(b->fit.deviance, exact);
    if (isinf(a->fit.score) && a->terms.count == b->terms.count && own != other)
        return own < other;
    return ms_term_list_compare(a->terms, b->terms) < 0;
}

ms_status ms_subset_set(ms_subset *slot, ms_task *task, ms_term_list terms, ms_subset_fit fit,
                        ms_arena *arena)
{
    if (!slot->set || slot->terms.capacity < terms.count) {
        MS_ALLOC(task, arena, slot->terms.items, terms.count);
        slot->terms.capacity = terms.count;
    }
    for (size_t i = 0; i < terms.count; i++)
        slot->terms.items[i] = terms.items[i];
    slot->terms.count = terms.count;
    slot->fit = fit;
    slot->set = true;
    return MODSEL_OK;
}

static ms_status store(const ms_shortlist *list, ms_subset *slot)
{
    return ms_subset_set(slot, list->task, list->offered.terms, list->offered.fit, list->arena);
}

static void swap(ms_subset *a, ms_subset *b)
{
    ms_subset held = *a;
    *a = *b;
    *b = held;
}

static ms_status offer_to_top(ms_shortlist *list)
{
    if (list->top.count < list->keep) {
        size_t at = list->top.count;
        MS_PUSH(list->task, list->arena, &list->top, (ms_subset){0});
        ms_subset *heap = list->top.items;
        MS_TRY(store(list, &heap[at]));
        for (; at > 0 && is_better(list, &heap[(at - 1) / 2], &heap[at]); at = (at - 1) / 2)
            swap(&heap[at], &heap[(at - 1) / 2]);
        return MODSEL_OK;
    }
    ms_subset *heap = list->top.items;
    if (list->keep == 0 || !is_better(list, &list->offered, heap))
        return MODSEL_OK;
    MS_TRY(store(list, heap));
    for (size_t at = 0, child; (child = 2 * at + 1) < list->top.count; at = child) {
        child += child + 1 < list->top.count && is_better(list, &heap[child], &heap[child + 1]);
        if (!is_better(list, &heap[at], &heap[child]))
            break;
        swap(&heap[at], &heap[child]);
    }
    return MODSEL_OK;
}

bool ms_shortlist_wants(const ms_shortlist *list, size_t size, double score)
{
    double cutoff = ms_shortlist_cutoff(list, size);
    return !(score > cutoff) || ms_scores_tie(list->problem, score, cutoff);
}

ms_status ms_shortlist_offer(ms_shortlist *list, ms_term_list terms, ms_subset_fit fit)
{
    if (!ms_shortlist_wants(list, terms.count, fit.score))
        return MODSEL_OK;
    MS_TRY(ms_subset_set(&list->offered, list->task, terms, fit, list->arena));
    ms_term_list_sort(list->offered.terms);
    ms_subset *best = &list->of_size[terms.count];
    if (!best->set || is_better(list, &list->offered, best))
        MS_TRY(store(list, best));
    return offer_to_top(list);
}

static int compare_listed(const void *left, const void *right)
{
    const ms_subset *a = left, *b = right;
    return ms_term_list_compare(a->terms, b->terms);
}

/* Adds the members to the weights, with an MCMC estimate for the pruned subsets. */
static ms_status weigh_by_sampling(ms_shortlist *list, const ms_subset *members, ms_arena *arena,
                                   ms_search_result *result, bool *is_chain)
{
    ms_subset_weights *weights = &list->weights;
    const ms_subset *mode = NULL;
    double max_weight = -INFINITY, own;
    for (const ms_subset *member = members; member < members + result->count; member++) {
        MS_TRY(ms_subset_weights_add(weights, list->task, member->terms, member->fit, list->arena));
        MS_TRY(ms_subset_log_weight(weights, list->task, member->terms.count, member->fit, &own));
        mode = own > max_weight ? member : mode;
        max_weight = fmax(max_weight, own);
    }
    /* A subset that extends an exact fit duplicates the listed best of its size, and a run inside a
     * fold or a simulation reports only its winner. */
    if (!mode || mode->fit.deviance <= ms_subset_exact_deviance(list->problem) ||
        list->task->depth > 0)
        return MODSEL_OK;
    ms_sampled_weights sampled;
    MS_TRY(ms_sample_subsets(list->task, weights, mode, list->arena, &sampled));
    weights->sample = sampled.visited;
    *is_chain = true;
    MS_TRY(ms_subset_weights_add_remainder(weights, list->task, members, result->count,
                                           sampled.log_total, sampled.inclusion));
    return ms_warn(list->task, arena, &result->notes, "weights_sampled",
                   "there are too many subsets to weigh each one, so weights and importance are "
                   "estimated by sampling; the Monte Carlo error of importance is at most %.3f",
                   sampled.error);
}

ms_status ms_shortlist_finish(ms_shortlist *list, bool weighed, ms_arena *arena,
                              ms_search_result *result)
{
    const ms_subset_problem *problem = list->problem;
    for (size_t size = 0; size <= problem->search->max_terms; size++)
        if (list->of_size[size].set)
            MS_PUSH(list->task, list->arena, &list->top, list->of_size[size]);
    ms_subset *listed = list->top.items;
    if (list->top.count > 1)
        qsort(listed, list->top.count, sizeof *listed, compare_listed);
    size_t count = 0;
    for (size_t i = 0; i < list->top.count; i++)
        if (count == 0 || compare_listed(&listed[count - 1], &listed[i]) != 0)
            listed[count++] = listed[i];

    ms_member *members;
    MS_ALLOC(list->task, arena, members, count);
    for (size_t m = 0; m < count; m++) {
        MS_TRY(ms_term_search_member(problem->search, list->task, problem->request->data,
                                     listed[m].terms, arena, &members[m]));
        members[m].best_of_size = compare_listed(&listed[m], &list->of_size[members[m].size]) == 0;
    }
    result->members = members;
    result->count = count;
    const bool averages = ms_subset_wants_average(problem, list->task);
    if (!weighed && !averages)
        return MODSEL_OK;
    bool is_chain = false;
    if (weighed && !list->sees_all)
        MS_TRY(weigh_by_sampling(list, listed, arena, result, &is_chain));
    for (size_t m = 0; !weighed && m < count; m++)
        MS_TRY(ms_subset_weights_add(&list->weights, list->task, listed[m].terms, listed[m].fit,
                                     list->arena));
    MS_TRY(ms_subset_weights_finish(&list->weights, list->task, listed, arena, result));
    if (averages)
        MS_TRY(ms_unlisted_average(list->task, &list->weights, result->inclusion, listed, is_chain,
                                   arena, result));
    if (!weighed)
        result->inclusion = NULL;
    return MODSEL_OK;
}
