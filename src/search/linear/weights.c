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

static ms_status rescore(const ms_subset_weights *weights, ms_task *task, ms_verdict *verdict)
{
    if (weights->criterion == weights->problem->criterion)
        return MODSEL_OK;
    ms_subset_problem by_bic = *weights->problem;
    ms_subset_problem_simplify(&by_bic);
    return ms_subset_score(&by_bic, task, verdict->deviance, verdict->rank, &verdict->score);
}

ms_status ms_subset_log_weight(const ms_subset_weights *weights, ms_task *task, size_t size,
                               ms_verdict verdict, double *value)
{
    MS_TRY(rescore(weights, task, &verdict));
    *value = log_weight(weights, &(ms_listed){verdict, {.count = size}, false});
    return MODSEL_OK;
}

static bool may_have_twins(const ms_subset_weights *weights, ms_verdict verdict)
{
    const ms_subset_problem *problem = weights->problem;
    if (problem->collinear)
        return !isnan(verdict.deviance);
    /* Exact fits are twins too, but among many terms there may be too many to hold. */
    return verdict.deviance <= ms_subset_exact_deviance(problem) &&
           ldexp(1, (int)problem->search->base.terms->count) <= MS_MAX_MEMBERS;
}

ms_status ms_subset_weights_add(ms_subset_weights *weights, ms_task *task, ms_term_list terms,
                                ms_verdict verdict, ms_arena *arena)
{
    MS_TRY(rescore(weights, task, &verdict));
    ms_listed subset = {verdict, terms, false};
    double own = log_weight(weights, &subset);
    weights->count++;
    if (!isfinite(own))
        return MODSEL_OK;
    raise_scale(weights, own);
    if (!may_have_twins(weights, verdict)) {
        credit(weights, terms, exp(own - weights->scale));
        return MODSEL_OK;
    }
    subset.terms.items = ms_arena_copy(arena, terms.items, terms.count, sizeof *terms.items);
    MS_NEED(task, subset.terms.items);
    MS_PUSH(task, arena, &weights->held, subset);
    return MODSEL_OK;
}

ms_status ms_subset_weights_add_remainder(ms_subset_weights *weights, ms_task *task,
                                          const ms_listed *members, size_t count, double log_total,
                                          const double *inclusion)
{
    const size_t term_count = weights->problem->search->base.terms->count;
    MS_SCRATCH(scratch);
    double rest = 1, *rest_by_term;
    MS_NEED(task, rest_by_term = ms_arena_copy(&scratch, inclusion, term_count, sizeof(double)));
    for (const ms_listed *member = members; member < members + count; member++) {
        double own;
        MS_TRY(ms_subset_log_weight(weights, task, member->terms.count, member->verdict, &own));
        double share = isfinite(own) ? exp(own - log_total) : 0;
        rest -= share;
        for (size_t i = 0; i < member->terms.count; i++)
            rest_by_term[member->terms.items[i]] -= share;
    }
    if (!(rest > 0))
        return MODSEL_OK;
    raise_scale(weights, log_total);
    const double total = exp(log_total - weights->scale);
    weights->count++;
    weights->total += total * rest;
    for (size_t t = 0; t < term_count; t++)
        weights->by_term[t] += total * fmin(fmax(rest_by_term[t], 0), rest);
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

/* A subset that was held; or, with `returned`, a mark on one that is among the members. */
typedef struct claimant {
    const ms_listed *subset;
    ms_counted_member *returned;
} claimant;

static int compare_fits(const void *left, const void *right)
{
    const ms_verdict *a = &((const claimant *)left)->subset->verdict,
                     *b = &((const claimant *)right)->subset->verdict;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->deviance > b->deviance) - (a->deviance < b->deviance);
}

/* Credits each family of twins with its heaviest member's weight, less the returned ones' shares.
 * Gives the weight of the families of which none is returned. */
static double share_among_twins(ms_subset_weights *weights, claimant *all, size_t count)
{
    double left_out = 0;
    if (count > 1)
        qsort(all, count, sizeof *all, compare_fits);
    for (size_t first = 0, last = 0; first < count; first = last) {
        const ms_verdict *founder = &all[first].subset->verdict;
        double reach = fmax(founder->deviance, ms_subset_exact_deviance(weights->problem)) *
                       (1 + TWIN_TOLERANCE);
        double heaviest = 0, claims = 0, returned = 0;
        for (; last < count && all[last].subset->verdict.rank == founder->rank &&
               all[last].subset->verdict.deviance <= reach;
             last++) {
            double own = relative_weight(weights, all[last].subset);
            heaviest = fmax(heaviest, own);
            *(all[last].returned ? &returned : &claims) += own;
        }
        for (size_t i = first; i < last && claims > 0; i++) {
            double share = relative_weight(weights, all[i].subset) / claims * heaviest;
            credit(weights, all[i].subset->terms, all[i].returned ? -share : share);
            if (all[i].returned)
                all[i].returned->returned_share = returned / claims;
        }
        left_out += returned > 0 ? 0 : heaviest;
    }
    return left_out;
}

/* Takes the members out of the sums. `*left_out` lacks their twins' weight too. */
static ms_status withdraw(ms_subset_weights *weights, ms_task *task, const ms_listed *members,
                          size_t count, ms_arena *arena, ms_counted_member *counted,
                          double *left_out)
{
    MS_SCRATCH(scratch);
    ms_listed *own;
    claimant *claimants;
    size_t held = weights->held.count;
    MS_ALLOC(task, &scratch, own, count);
    MS_ALLOC(task, &scratch, claimants, held + count);
    for (size_t i = 0; i < held; i++)
        claimants[i].subset = &weights->held.items[i];
    for (size_t m = 0; m < count; m++) {
        own[m] = members[m];
        MS_TRY(rescore(weights, task, &own[m].verdict));
        const ms_term_list terms = own[m].terms;
        counted[m] = (ms_counted_member){
            ms_arena_copy(arena, terms.items, terms.count, sizeof *terms.items),
            own[m].verdict.rank, own[m].verdict.score, weights->log_priors[terms.count], 1};
        MS_NEED(task, counted[m].terms);
        if (!isfinite(log_weight(weights, &own[m])))
            continue;
        if (may_have_twins(weights, own[m].verdict))
            claimants[held++] = (claimant){&own[m], &counted[m]};
        else
            credit(weights, terms, -relative_weight(weights, &own[m]));
    }
    *left_out = weights->total;
    *left_out += share_among_twins(weights, claimants, held);
    return MODSEL_OK;
}

ms_status ms_subset_weights_finish(ms_subset_weights *weights, ms_task *task,
                                   const ms_listed *members, ms_arena *arena, ms_findings *findings)
{
    const ms_terms *terms = weights->problem->search->base.terms;
    ms_census *census;
    ms_counted_member *counted;
    double *holding, left_out;
    MS_ALLOC(task, arena, census, 1);
    MS_ALLOC(task, arena, counted, findings->count);
    MS_ALLOC(task, arena, holding, terms->count);
    MS_TRY(withdraw(weights, task, members, findings->count, arena, counted, &left_out));
    *census = (ms_census){terms, weights->criterion, counted, -INFINITY, holding};
    findings->census = census;
    if (weights->count == findings->count || !(weights->total > 0))
        return MODSEL_OK;
    census->log_rest = weights->scale + log(weights->total);
    for (size_t t = 0; t < terms->count; t++)
        holding[t] = fmax(weights->by_term[t] / weights->total, 0);
    if (weights->criterion == weights->problem->criterion && left_out > 0)
        findings->log_weight_left_out = weights->scale + log(left_out);
    return MODSEL_OK;
}
