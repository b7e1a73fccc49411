#include "likelihood/likelihood.h"

#include "likelihood/errors.h"
#include "table/rows.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { BLOCK = MS_LIKELIHOOD_BLOCK };

/* Under this information, a mean at the end of its range is there by clamping or underflow. */
static const double SATURATED_INFORMATION = 1e-7;

ms_likelihood ms_likelihood_of(const ms_family *family)
{
    ms_likelihood likelihood = {.family = family, .link = family->default_link};
    for (size_t j = 0; j < family->noise_count; j++)
        likelihood.noise[j] = family->noise[j].neutral;
    return likelihood;
}

bool ms_likelihood_is_convex(const ms_likelihood *likelihood)
{
    const ms_link *const *link = likelihood->family->convex_links;
    while (*link && *link != likelihood->link)
        link++;
    return *link;
}

size_t ms_likelihood_free_count(const ms_likelihood *likelihood)
{
    size_t count = likelihood->errors ? likelihood->errors->count : 0;
    for (size_t j = 0; j < likelihood->family->noise_count; j++)
        count += !likelihood->fixed[j];
    return count;
}

const char *ms_likelihood_limit(const ms_likelihood *likelihood, size_t j)
{
    const ms_noise_parameter *parameter = &likelihood->family->noise[j];
    return likelihood->noise[j] >= parameter->upper ? parameter->limit : NULL;
}

bool ms_likelihood_is_saturated(const ms_likelihood *likelihood, double y, double mean,
                                double distance)
{
    const ms_family *family = likelihood->family;
    return family->is_discrete && (y == family->min_mean || y == family->max_mean) &&
           fabs(y - mean) <= distance;
}

double ms_likelihood_variance(const ms_likelihood *likelihood, double mean)
{
    if (likelihood->family->response_variance)
        return likelihood->family->response_variance(likelihood->noise);
    double variance;
    likelihood->family->variance(&(ms_observations){1, NULL, &mean, likelihood->noise}, &variance);
    return variance;
}

double ms_likelihood_score(const ms_likelihood *likelihood, double y, double mean)
{
    if (!likelihood->family->score_weights)
        return (y - mean) / ms_likelihood_variance(likelihood, mean);
    double weight;
    likelihood->family->score_weights(&(ms_observations){1, &y, &mean, likelihood->noise}, &weight);
    return weight * (y - mean);
}

double ms_likelihood_draw(const ms_likelihood *likelihood, ms_random *random, double mean,
                          double weight, double dispersion)
{
    return likelihood->family->draw(
        &(ms_response_distribution){mean, weight, dispersion, .noise = likelihood->noise}, random);
}

/* Partial sums allow vectorisation. */
static double sum_of(size_t count, const double *terms)
{
    enum { SUMS = 8 };
    double sums[SUMS] = {0};
    size_t whole = count / SUMS * SUMS;
    for (size_t i = 0; i < whole; i += SUMS)
        for (size_t k = 0; k < SUMS; k++)
            sums[k] += terms[i + k];
    for (size_t i = whole; i < count; i++)
        sums[0] += terms[i];
    return ((sums[0] + sums[4]) + (sums[1] + sums[5])) +
           ((sums[2] + sums[6]) + (sums[3] + sums[7]));
}

/* Unless `eta` is NULL, this restores the deviance that is lost where a probability is clamped or
 * rounded near 0 or 1 and the outcome is the opposite. */
static double block_deviance(const ms_likelihood *likelihood, const ms_observations *rows,
                             const double *weights, const double *eta, double *each)
{
    const ms_link *link = likelihood->link;
    likelihood->family->unit_deviances(rows, each);
    for (size_t i = 0; eta && link->log_tail && likelihood->family->is_binary && i < rows->count;
         i++)
        if (fabs(eta[i]) > link->tail) {
            double opposite = eta[i] > 0 ? 1 - rows->y[i] : rows->y[i];
            double clamped = fmin(rows->mean[i], 1 - rows->mean[i]);
            if (opposite != 0)
                each[i] += 2 * opposite * (log(clamped) - link->log_tail(fabs(eta[i])));
        }
    /* A held-out row has no weight, and may have no mean at all. */
    for (size_t i = 0; weights && i < rows->count; i++)
        each[i] = weights[i] == 0 ? 0 : weights[i] * each[i];
    return sum_of(rows->count, each);
}

/* One of `means` and `eta` is given. */
static double total_deviance(const ms_likelihood *likelihood, size_t count, const double *y,
                             const double *weights, const double *means, const double *eta,
                             double *each)
{
    double buffer[BLOCK], terms[BLOCK], sum = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        const ms_observations rows = {ms_min_size(count - first, BLOCK), y + first,
                                      means ? means + first : buffer, likelihood->noise};
        if (!means)
            likelihood->link->invert(rows.count, eta + first, buffer, NULL);
        sum += block_deviance(likelihood, &rows, ms_from_row(weights, first),
                              ms_from_row(eta, first), terms);
        if (each)
            memcpy(each + first, terms, rows.count * sizeof *each);
    }
    return sum;
}

double ms_deviance_of_means(const ms_likelihood *likelihood, size_t count, const double *y,
                            const double *weights, const double *means, double *each)
{
    return total_deviance(likelihood, count, y, weights, means, NULL, each);
}

double ms_deviance(const ms_likelihood *likelihood, size_t count, const double *y,
                   const double *weights, const double *eta, double *each)
{
    const double *means = likelihood->link == &ms_link_identity ? eta : NULL;
    return total_deviance(likelihood, count, y, weights, means, eta, each);
}

/* The gamma functions are computed once for each small count, or once for a continuous family. */
double ms_saturated_nll(const ms_likelihood *likelihood, size_t count, const double *y,
                        const double *weights, double *each)
{
    enum { CACHED = 256 };
    const ms_family *family = likelihood->family;
    const bool is_scale_family = !family->is_discrete && family->min_mean == 0;
    double sum = 0, cached_weights[CACHED] = {0}, cached[CACHED];
    for (size_t i = 0; i < count; i++) {
        const double weight = ms_weight(weights, i), at = family->is_discrete ? y[i] : 1;
        const int slot = at >= 0 && at < CACHED - 1 && at == (int)at ? (int)at : CACHED - 1;
        if (slot == CACHED - 1 || cached_weights[slot] != weight || weight == 0)
            cached[slot] = family->saturated_nll(at, weight, likelihood->noise);
        cached_weights[slot] = weight;
        const double value = cached[slot] + (is_scale_family ? log(y[i]) : 0);
        if (each)
            each[i] = value;
        sum += value;
    }
    return sum;
}

static double quadratic_terms(size_t count, const double *y, const double *weights,
                              const double *eta, const ms_working_terms *terms)
{
    for (size_t i = 0; i < count; i++)
        terms->residuals[i] = y[i] - eta[i];
    for (size_t i = 0; i < count; i++)
        terms->weights[i] = ms_weight(weights, i);
    if (terms->means)
        memcpy(terms->means, eta, count * sizeof *eta);
    return 0;
}

static double block_terms(const ms_likelihood *likelihood, size_t count, const double *y,
                          const double *weights, const double *eta, const ms_working_terms *terms,
                          bool wants_deviance)
{
    const ms_family *family = likelihood->family;
    if (family->canonical_terms && ms_likelihood_is_canonical(likelihood) && weights &&
        wants_deviance && !terms->means)
        return family->canonical_terms(count, y, weights, eta, terms);
    if (ms_likelihood_is_quadratic(likelihood) && !wants_deviance)
        return quadratic_terms(count, y, weights, eta, terms);
    double mean[BLOCK], slope[BLOCK], work[BLOCK];
    const ms_observations rows = {count, y, mean, likelihood->noise};
    likelihood->link->invert(count, eta, mean, slope);
    double deviance = wants_deviance ? block_deviance(likelihood, &rows, weights, eta, work) : 0;
    double score_weights[BLOCK];
    family->variance(&rows, work);
    if (family->score_weights)
        family->score_weights(&rows, score_weights);
    for (size_t i = 0; family->score_weights && terms->majorises && i < count; i++)
        work[i] = 1 / score_weights[i];
    for (size_t i = 0; i < count; i++) {
        double information = slope[i] * (slope[i] / work[i]), weight = ms_weight(weights, i);
        bool informs = weight > 0 && information > 0 && information < INFINITY &&
                       (!terms->drops_saturated || information >= SATURATED_INFORMATION ||
                        !ms_likelihood_is_saturated(likelihood, y[i], mean[i], DBL_EPSILON));
        terms->weights[i] = informs ? information * weight : 0;
        terms->residuals[i] = informs ? (y[i] - mean[i]) / slope[i] : 0;
    }
    for (size_t i = 0; family->score_weights && !terms->majorises && i < count; i++)
        terms->residuals[i] *= score_weights[i] * work[i];
    if (terms->means)
        memcpy(terms->means, mean, count * sizeof *mean);
    return deviance;
}

void ms_working_terms_at(const ms_likelihood *likelihood, size_t count, const double *y,
                         const double *weights, const double *eta, const ms_working_terms *terms,
                         double *deviance)
{
    double unwanted[BLOCK], sum = 0;
    for (size_t first = 0; first < count; first += BLOCK) {
        const ms_working_terms block = {
            terms->weights + first, terms->residuals ? terms->residuals + first : unwanted,
            terms->means ? terms->means + first : NULL, terms->drops_saturated, terms->majorises};
        sum += block_terms(likelihood, ms_min_size(count - first, BLOCK), y + first,
                           ms_from_row(weights, first), eta + first, &block, deviance);
    }
    if (deviance)
        *deviance = sum;
}

double ms_boundary_information_ratio(const ms_likelihood *likelihood, double y, double mean)
{
    return likelihood->family->is_binary ? y * (1 - mean) / mean + (1 - y) * mean / (1 - mean)
                                         : y / mean;
}
