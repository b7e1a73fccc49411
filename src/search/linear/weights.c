#include "search/linear/weights.h"

#include "score/criteria.h"

#include <math.h>
#include <stdlib.h>

static const double DUPLICATE_TOLERANCE = 1e-10; /* relative; deviances equal but for rounding */
/* Relative to the best subset, millions of such weights together change no average. */
static const double LOG_NEVER_AVERAGED = -40;

ms_status ms_subset_weights_init(ms_subset_weights *weights, ms_task *task,
                                 const ms_subset_problem *problem, ms_arena *arena)
{
    const size_t count = problem->term_count, sizes = problem->search->max_terms + 1;
    const size_t forced = problem->search->base.min_size;
    *weights = (ms_subset_weights){problem, .scale = -INFINITY,
                                   .sample = ms_subset_sample_of(problem->sample_limit)};
    weights->criterion =
        ms_criterion_has_weights(problem->criterion) ? problem->criterion : &ms_criterion_bic;
    MS_ALLOC(task, arena, weights->log_priors, sizes);
    MS_ALLOC(task, arena, weights->by_term, count);
    for (size_t size = forced; size < sizes; size++)
        weights->log_priors[size] = ms_criterion_log_prior(weights->criterion, task->options,
                                                           size - forced, count - forced);
    return MODSEL_OK;
}

static double log_weight(const ms_subset_weights *weights, const ms_subset *subset)
{
    return ms_criterion_log_weight(weights->criterion, subset->fit.score) +
           weights->log_priors[subset->terms.count];
}

static double relative_weight(const ms_subset_weights *weights, const ms_subset *subset)
{
    return exp(log_weight(weights, subset) - weights->scale);
}

static void accumulate(ms_subset_weights *weights, ms_term_list terms, double weight)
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
    for (size_t t = 0; t < weights->problem->term_count; t++)
        weights->by_term[t] *= shrink;
    weights->scale = scale;
}

static ms_status rescore(const ms_subset_weights *weights, ms_task *task, ms_subset_fit *fit)
{
    if (weights->criterion == weights->problem->criterion)
        return MODSEL_OK;
    ms_subset_problem by_bic = *weights->problem;
    ms_subset_problem_use_bic(&by_bic);
    return ms_subset_score(&by_bic, task, fit->deviance, fit->rank, &fit->score);
}

ms_status ms_subset_log_weight(const ms_subset_weights *weights, ms_task *task, size_t size,
                               ms_subset_fit fit, double *value)
{
    MS_TRY(rescore(weights, task, &fit));
    *value = log_weight(weights, &(ms_subset){fit, {.count = size}, false});
    return MODSEL_OK;
}

static bool may_have_duplicates(const ms_subset_weights *weights, ms_subset_fit fit)
{
    const ms_subset_problem *problem = weights->problem;
    if (problem->collinear)
        return !isnan(fit.deviance);
    /* Exact fits are duplicates too, but with many terms there may be too many to store. */
    return fit.deviance <= ms_subset_exact_deviance(problem) &&
           ldexp(1, (int)problem->term_count) <= MS_MAX_MEMBERS;
}

ms_status ms_subset_weights_add(ms_subset_weights *weights, ms_task *task, ms_term_list terms,
                                ms_subset_fit fit, ms_arena *arena)
{
    MS_TRY(rescore(weights, task, &fit));
    ms_subset subset = {fit, terms, false};
    double own = log_weight(weights, &subset);
    weights->count++;
    if (!isfinite(own))
        return MODSEL_OK;
    raise_scale(weights, own);
    if (!may_have_duplicates(weights, fit)) {
        accumulate(weights, terms, exp(own - weights->scale));
        if (own - weights->scale < LOG_NEVER_AVERAGED)
            return MODSEL_OK;
        return ms_subset_sample_offer(task, &weights->sample, terms, own, 0, arena);
    }
    subset.terms.items = ms_arena_copy(arena, terms.items, terms.count, sizeof *terms.items);
    MS_NEED(task, subset.terms.items);
    MS_PUSH(task, arena, &weights->stored, subset);
    return MODSEL_OK;
}

ms_status ms_subset_weights_add_remainder(ms_subset_weights *weights, ms_task *task,
                                          const ms_subset *members, size_t count, double log_total,
                                          const double *inclusion)
{
    const size_t term_count = weights->problem->term_count;
    MS_SCRATCH(scratch);
    double rest = 1, *rest_by_term;
    MS_NEED(task, rest_by_term = ms_arena_copy(&scratch, inclusion, term_count, sizeof(double)));
    for (const ms_subset *member = members; member < members + count; member++) {
        double own;
        MS_TRY(ms_subset_log_weight(weights, task, member->terms.count, member->fit, &own));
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
    for (size_t t = 0; t < weights->problem->term_count; t++)
        weights->by_term[t] += shrink * more->by_term[t];
    for (size_t i = 0; i < more->stored.count; i++)
        MS_PUSH(task, arena, &weights->stored, more->stored.items[i]);
    return ms_subset_sample_merge(task, &weights->sample, &more->sample, arena);
}

/* A stored subset or, if `returned` is set, a record that cancels one that is a member. */
typedef struct duplicate {
    const ms_subset *subset;
    ms_weighted_member *returned;
    double share; /* of the weight of its class */
} duplicate;

static int compare_fits(const void *left, const void *right)
{
    const ms_subset_fit *a = &((const duplicate *)left)->subset->fit,
                        *b = &((const duplicate *)right)->subset->fit;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->deviance > b->deviance) - (a->deviance < b->deviance);
}

/* Gives each class of duplicate fits its largest weight, less the shares of returned members.
 * Returns the weight of the classes that have no returned member. */
static double split_duplicates(ms_subset_weights *weights, duplicate *all, size_t count)
{
    double left_out = 0;
    if (count > 1)
        qsort(all, count, sizeof *all, compare_fits);
    for (size_t first = 0, last = 0; first < count; first = last) {
        const ms_subset_fit *lowest = &all[first].subset->fit;
        double max_deviance = fmax(lowest->deviance, ms_subset_exact_deviance(weights->problem)) *
                              (1 + DUPLICATE_TOLERANCE);
        double max_weight = 0, total = 0, returned = 0;
        for (; last < count && all[last].subset->fit.rank == lowest->rank &&
               all[last].subset->fit.deviance <= max_deviance;
             last++) {
            double own = relative_weight(weights, all[last].subset);
            max_weight = fmax(max_weight, own);
            *(all[last].returned ? &returned : &total) += own;
        }
        for (size_t i = first; i < last && total > 0; i++) {
            double share = relative_weight(weights, all[i].subset) / total * max_weight;
            accumulate(weights, all[i].subset->terms, all[i].returned ? -share : share);
            all[i].share = share;
            if (all[i].returned)
                all[i].returned->returned_share = returned / total;
        }
        left_out += returned > 0 ? 0 : max_weight;
    }
    return left_out;
}

/* Subtracts the members from the sums. `*left_out` also excludes their duplicates. */
static ms_status subtract_members(ms_subset_weights *weights, ms_task *task,
                                  const ms_subset *members, size_t count, ms_arena *arena,
                                  ms_weighted_member *counted, double *left_out)
{
    MS_SCRATCH(scratch);
    ms_subset *own;
    duplicate *duplicates;
    size_t stored = weights->stored.count;
    MS_ALLOC(task, &scratch, own, count);
    MS_ALLOC(task, &scratch, duplicates, stored + count);
    for (size_t i = 0; i < stored; i++)
        duplicates[i].subset = &weights->stored.items[i];
    for (size_t m = 0; m < count; m++) {
        own[m] = members[m];
        MS_TRY(rescore(weights, task, &own[m].fit));
        const ms_term_list terms = own[m].terms;
        counted[m] = (ms_weighted_member){
            ms_arena_copy(arena, terms.items, terms.count, sizeof *terms.items),
            own[m].fit.rank * weights->problem->predictor_count,
            own[m].fit.score,
            weights->log_priors[terms.count],
            -INFINITY,
            1};
        MS_NEED(task, counted[m].terms);
        if (!isfinite(log_weight(weights, &own[m])))
            continue;
        counted[m].log_weight = log_weight(weights, &own[m]);
        if (may_have_duplicates(weights, own[m].fit))
            duplicates[stored++] = (duplicate){&own[m], &counted[m], 0};
        else
            accumulate(weights, terms, -relative_weight(weights, &own[m]));
    }
    *left_out = weights->total;
    *left_out += split_duplicates(weights, duplicates, stored);
    for (const duplicate *one = duplicates; one < duplicates + stored; one++) {
        const double shared = weights->scale + log(one->share);
        if (one->returned)
            one->returned->log_weight = shared;
        else
            MS_TRY(ms_subset_sample_offer(task, &weights->sample, one->subset->terms, shared, 0,
                                          arena));
    }
    return MODSEL_OK;
}

ms_status ms_subset_weights_finish(ms_subset_weights *weights, ms_task *task,
                                   const ms_subset *members, ms_arena *arena,
                                   ms_search_result *result)
{
    const ms_terms *terms = weights->problem->search->base.terms;
    ms_inclusion_weights *summary;
    ms_weighted_member *counted;
    double *inclusion, left_out;
    MS_ALLOC(task, arena, summary, 1);
    MS_ALLOC(task, arena, counted, result->count);
    MS_ALLOC(task, arena, inclusion, terms->count);
    MS_TRY(subtract_members(weights, task, members, result->count, arena, counted, &left_out));
    *summary = (ms_inclusion_weights){terms, weights->criterion, counted, -INFINITY, inclusion};
    result->inclusion = summary;
    if (weights->count == result->count || !(weights->total > 0))
        return MODSEL_OK;
    summary->log_remainder = weights->scale + log(weights->total);
    for (size_t t = 0; t < terms->count; t++)
        inclusion[t] = fmax(weights->by_term[t] / weights->total, 0);
    if (weights->criterion == weights->problem->criterion && left_out > 0)
        result->log_weight_left_out = weights->scale + log(left_out);
    return MODSEL_OK;
}
