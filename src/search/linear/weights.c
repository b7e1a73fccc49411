#include "search/linear/weights.h"

#include "score/criteria.h"

#include <math.h>
#include <stdlib.h>

static const double TWIN_TOLERANCE = 1e-10;

ms_status ms_subset_weights_init(ms_subset_weights *weights, ms_task *task,
                                 const ms_subset_problem *problem, ms_arena *arena)
{
    const size_t count = problem->search->base.terms->count,
                 sizes = problem->search->most_terms + 1;
    const size_t forced = problem->search->base.least_size;
    *weights = (ms_subset_weights){problem, .scale = -INFINITY};
    weights->criterion =
        ms_criterion_has_weights(problem->criterion) ? problem->criterion : &ms_criterion_bic;
    MS_ALLOC(task, arena, weights->log_priors, sizes);
    MS_ALLOC(task, arena, weights->by_term, count);
    for (size_t size = forced; size < sizes; size++)
        weights->log_priors[size] = ms_criterion_log_prior(weights->criterion, task->options,
                                                           size - forced, count - forced);
    return MODSEL_OK;
}

static double log_weight(const ms_subset_weights *weights, const ms_listed *subset)
{
    return ms_criterion_log_weight(weights->criterion, subset->verdict.score) +
           weights->log_priors[subset->terms.count];
}

static double relative_weight(const ms_subset_weights *weights, const ms_listed *subset)
{
    return exp(log_weight(weights, subset) - weights->scale);
}

static void credit(ms_subset_weights *weights, ms_term_list terms, double weight)
{
    weights->total += weight;
    for (size_t i = 0; i < terms.count; i++)
        weights->by_term[terms.items[i]] += weight;
}

static void raise_scale(ms_subset_weights *weights, double scale)
{
    if (scale <= weights->scale)
        return;
    double shrink = exp(weights->scale - scale);
    weights->total *= shrink;
    for (size_t t = 0; t < weights->problem->search->base.terms->count; t++)
        weights->by_term[t] *= shrink;
    weights->scale = scale;
}

ms_status ms_subset_weights_add(ms_subset_weights *weights, ms_task *task, ms_term_list terms,
                                ms_verdict verdict, ms_arena *arena)
{
    if (weights->criterion != weights->problem->criterion) {
        ms_subset_problem by_bic = *weights->problem;
        ms_subset_problem_simplify(&by_bic);
        MS_TRY(ms_subset_score(&by_bic, task, verdict.deviance, verdict.rank, &verdict.score));
    }
    ms_listed subset = {verdict, terms, false};
    double own = log_weight(weights, &subset);
    weights->count++;
    if (!isfinite(own))
        return MODSEL_OK;
    raise_scale(weights, own);
    if (!weights->problem->collinear || isnan(verdict.deviance)) {
        credit(weights, terms, exp(own - weights->scale));
        return MODSEL_OK;
    }
    subset.terms.items = ms_arena_copy(arena, terms.items, terms.count, sizeof *terms.items);
    MS_NEED(task, subset.terms.items);
    MS_PUSH(task, arena, &weights->held, subset);
    return MODSEL_OK;
}

ms_status ms_subset_weights_merge(ms_subset_weights *weights, ms_task *task,
                                  const ms_subset_weights *more, ms_arena *arena)
{
    weights->count += more->count;
    if (more->scale == -INFINITY)
        return MODSEL_OK;
    raise_scale(weights, more->scale);
    double shrink = exp(more->scale - weights->scale);
    weights->total += shrink * more->total;
    for (size_t t = 0; t < weights->problem->search->base.terms->count; t++)
        weights->by_term[t] += shrink * more->by_term[t];
    for (size_t i = 0; i < more->held.count; i++)
        MS_PUSH(task, arena, &weights->held, more->held.items[i]);
    return MODSEL_OK;
}

static int compare_fits(const void *left, const void *right)
{
    const ms_verdict *a = &((const ms_listed *)left)->verdict,
                     *b = &((const ms_listed *)right)->verdict;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->deviance > b->deviance) - (a->deviance < b->deviance);
}

/* Credits each family of twins with its heaviest member's weight. Those that are `set` only mark a
 * family as returned. */
static double share_among_twins(ms_subset_weights *weights)
{
    ms_listed *held = weights->held.items;
    const size_t count = weights->held.count;
    double left_out = 0;
    if (count > 1)
        qsort(held, count, sizeof *held, compare_fits);
    for (size_t first = 0, last = 0; first < count; first = last) {
        double reach = fmax(held[first].verdict.deviance, weights->problem->least_deviance) *
                       (1 + TWIN_TOLERANCE);
        double heaviest = 0, claims = 0;
        bool returned = false;
        for (; last < count && held[last].verdict.rank == held[first].verdict.rank &&
               held[last].verdict.deviance <= reach;
             last++) {
            double own = held[last].set ? 0 : relative_weight(weights, &held[last]);
            heaviest = fmax(heaviest, own);
            claims += own;
            returned |= held[last].set;
        }
        for (size_t i = first; i < last && claims > 0; i++)
            if (!held[i].set)
                credit(weights, held[i].terms,
                       relative_weight(weights, &held[i]) / claims * heaviest);
        left_out += returned ? 0 : heaviest;
    }
    return left_out;
}

ms_status ms_subset_weights_finish(ms_subset_weights *weights, ms_task *task,
                                   const ms_listed *members, ms_arena *arena, ms_findings *findings)
{
    const ms_terms *terms = weights->problem->search->base.terms;
    MS_SCRATCH(scratch);
    double left_out = weights->total;
    bool ranks = weights->criterion == weights->problem->criterion;
    for (const ms_listed *member = members; ranks && member < members + findings->count; member++) {
        if (weights->problem->collinear && !isnan(member->verdict.deviance))
            MS_PUSH(task, &scratch, &weights->held, *member);
        else
            left_out -= relative_weight(weights, member);
    }
    left_out += share_among_twins(weights);
    if (!(weights->total > 0))
        return MODSEL_OK;
    if (ranks && weights->count > findings->count && left_out > 0)
        findings->log_weight_left_out = weights->scale + log(left_out);

    ms_importance *importance;
    MS_ALLOC(task, arena, importance, terms->count);
    for (size_t t = 0; t < terms->count; t++) {
        const ms_term *term = &terms->items[t];
        bool quoted = term->atom_count == 1 && term->text[0] == '`';
        importance[t] = (ms_importance){quoted ? term->atoms->label : term->text,
                                        fmin(weights->by_term[t] / weights->total, 1)};
    }
    findings->importance = importance;
    findings->importance_count = terms->count;
    return MODSEL_OK;
}
