#include "select/duplicates.h"

#include "base/random.h"

#include <math.h>
#include <stdlib.h>

/* A fingerprint is a random projection of the residuals on at most this many rows. Fits that differ
 * only on other rows are told apart by their likelihoods. */
enum { PROBE_ROWS = 128 };

/* These tolerances are relative to the norms of the residuals and of the response. An optimiser
 * that converges to 1e-10 in the rss determines the curve to 1e-5 of the residuals. */
static const double CURVE_TOLERANCE = 1e-4;
static const double ROUNDING_TOLERANCE = 1e-12;
static const double NLL_TOLERANCE = 1e-4, DF_TOLERANCE = 1e-6; /* above convergence error */
/* Separated fits reach the response only in the limit, and stop at various distances from it. */
static const double SEPARATION_TOLERANCE = 1e-8;

ms_status ms_fingerprint_take(ms_task *task, const ms_request *request,
                              const ms_predictor *predictor, ms_fingerprint *fingerprint)
{
    size_t count = request->rows.count < PROBE_ROWS ? request->rows.count : PROBE_ROWS;
    uint32_t probes[PROBE_ROWS];
    double means[PROBE_ROWS];
    for (size_t i = 0; i < count; i++)
        probes[i] = (uint32_t)ms_rows_at(request->rows, i * request->rows.count / count);
    MS_TRY(
        ms_predict_for_scoring(task, predictor, request->data, (ms_rows){probes, 0, count}, means));

    *fingerprint = (ms_fingerprint){0};
    ms_random random = ms_random_stream(0, "fingerprint", 0);
    double residual_squares = 0;
    double response_squares = 0;
    for (size_t i = 0; i < count; i++) {
        /* Of a class, the prediction is the probability of the one observed. */
        double y = predictor->class_count > 0 ? 1 : request->data->y[probes[i]];
        means[i] = predictor->class_count > 0 ? fabs(means[i]) : means[i];
        residual_squares += (y - means[i]) * (y - means[i]);
        response_squares += y * y;
        uint64_t bits = ms_random_bits(&random);
        for (size_t j = 0; j < MS_COUNT_OF(fingerprint->projections); j++, bits >>= 16)
            fingerprint->projections[j] += (y - means[i]) * ((double)(bits & 0xffff) / 0x8000 - 1);
    }
    double tolerance =
        request->data->likelihood.family->is_quadratic ? ROUNDING_TOLERANCE : SEPARATION_TOLERANCE;
    fingerprint->scale =
        CURVE_TOLERANCE * sqrt(residual_squares) + tolerance * sqrt(response_squares);
    return MODSEL_OK;
}

static bool are_duplicates(const ms_ranking_row *a, const ms_ranking_row *b)
{
    return ms_fingerprints_match(&a->fingerprint, &b->fingerprint) &&
           ms_likelihood_same_noise(a->likelihood, b->likelihood) &&
           fabs(a->df - b->df) < DF_TOLERANCE && fabs(a->nll - b->nll) <= NLL_TOLERANCE;
}

static int by_projection(const void *left, const void *right)
{
    const ms_ranking_row *a = *(const ms_ranking_row *const *)left;
    const ms_ranking_row *b = *(const ms_ranking_row *const *)right;
    if (a->fingerprint.projections[0] != b->fingerprint.projections[0])
        return a->fingerprint.projections[0] < b->fingerprint.projections[0] ? -1 : 1;
    return (a > b) - (a < b);
}

ms_status ms_duplicates_find(ms_task *task, const ms_ranking_row *rows, size_t count,
                             size_t *originals)
{
    MS_SCRATCH(scratch);
    const ms_ranking_row **sorted;
    size_t *first_of; /* the first row of each representative's equivalence class */
    MS_ALLOC(task, &scratch, sorted, count);
    MS_ALLOC(task, &scratch, first_of, count);
    size_t comparable = 0;
    for (size_t i = 0; i < count; i++) {
        originals[i] = first_of[i] = i;
        if (isfinite(rows[i].fingerprint.scale))
            sorted[comparable++] = &rows[i];
    }
    qsort((void *)sorted, comparable, sizeof(const ms_ranking_row *), by_projection);

    /* Each row is compared with nearby class representatives, kept at the front of `sorted`. */
    size_t representative_count = 0;
    for (size_t i = 0; i < comparable; i++) {
        const ms_ranking_row *row = sorted[i];
        double lowest = row->fingerprint.projections[0] - row->fingerprint.scale;
        const ms_ranking_row *representative = NULL;
        for (size_t f = representative_count;
             f-- > 0 && !representative && sorted[f]->fingerprint.projections[0] >= lowest;)
            representative = are_duplicates(row, sorted[f]) ? sorted[f] : NULL;
        if (!representative)
            sorted[representative_count++] = representative = row;
        size_t index = (size_t)(row - rows);
        originals[index] = (size_t)(representative - rows);
        if (index < first_of[originals[index]])
            first_of[originals[index]] = index;
    }
    for (size_t i = 0; i < count; i++)
        originals[i] = first_of[originals[i]];
    return MODSEL_OK;
}
