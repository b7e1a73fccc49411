/* Starts come from a scan over orders of magnitude, so that units do not matter. Fisher scoring
 * then regresses (z^2 - 1)/2 on the slopes of ln sigma, where z is the standardised residual
 * (Harvey 1976, Econometrica 44, 461). */
#include "likelihood/sigma_estimate.h"

#include "numeric/qr.h"
#include "numeric/step_halving.h"

#include <float.h>

enum {
    MAX_STEPS = 100,  /* scoring converges linearly, and slowly on few rows */
    SCAN_ROWS = 100,  /* enough to find an order of magnitude */
    SCAN_DECADES = 15 /* each way, besides what the sizes of the inputs call for */
};

static const double TOLERANCE = 1e-15;      /* on the predicted fall in nll for each row */
static const double STALL_TOLERANCE = 1e-9; /* the same, where rounding hides any actual fall */
/* A slope within this fraction of a combination of the others is redundant. */
static const double RANK_TOLERANCE = 1e-10;

typedef struct problem {
    ms_task *task;
    ms_sigma_rows *at;
    const double *residuals;
} problem;

static ms_status evaluate(const problem *p, bool with_slopes, ms_sigma_estimate *point)
{
    MS_TRY(ms_sigma_rows_evaluate(p->task, p->at, point->values, with_slopes));
    double nll = 0;
    for (size_t i = 0; i < p->at->count; i++) {
        double z = p->residuals[i] / p->at->sigmas[i];
        nll += log(p->at->sigmas[i]) + z * z / 2;
    }
    /* A negative number has whole powers, but the exponent cannot be estimated there. */
    for (size_t i = 0; with_slopes && i < p->at->count * p->at->slopes.columns; i++)
        nll = isnan(p->at->slopes.values[i]) ? NAN : nll;
    point->nll = isnan(nll) ? INFINITY : nll;
    return MODSEL_OK;
}

static double clamp(const ms_errors *errors, size_t j, double value)
{
    return fmin(fmax(value, errors->lower[j]), errors->upper[j]);
}

static ms_status keep_if_better(const problem *p, ms_sigma_estimate trial, ms_sigma_estimate *best)
{
    const ms_errors *errors = &p->at->function->errors;
    for (size_t j = 0; j < errors->count; j++)
        trial.values[j] = clamp(errors, j, trial.values[j]);
    MS_TRY(evaluate(p, false, &trial));
    if (trial.nll < best->nll)
        *best = trial;
    return MODSEL_OK;
}

static ms_status solve_step(const problem *p, const bool *allowed, ms_qr *qr, double *step)
{
    const size_t rows = p->at->count, count = p->at->function->errors.count;
    double scales[MS_MAX_SIGMA_PARAMETERS], inflations[MS_MAX_SIGMA_PARAMETERS];
    for (size_t j = 0; j < count; j++) {
        scales[j] = ms_sigma_rows_scaled_slopes(p->at, j, ms_matrix_column(qr->a, j));
        inflations[j] = RANK_TOLERANCE / MS_ROUNDING_TOLERANCE;
    }
    for (size_t i = 0; i < rows; i++) {
        double z = p->residuals[i] / p->at->sigmas[i];
        ms_matrix_column(qr->a, count)[i] = (z * z - 1) / 2;
    }
    MS_TRY(ms_qr_factor(p->task, qr, inflations, allowed));
    ms_qr_solve(qr, step);
    for (size_t j = 0; j < count; j++)
        step[j] /= scales[j];
    return MODSEL_OK;
}

/* Finds the scoring step. A parameter at a bound is held there if the step would cross it. */
static ms_status find_step(const problem *p, ms_qr *qr, ms_sigma_estimate *point, double *step)
{
    const ms_errors *errors = &p->at->function->errors;
    bool allowed[MS_MAX_SIGMA_PARAMETERS];
    MS_TRY(solve_step(p, NULL, qr, step));
    point->rank = qr->rank > point->rank ? qr->rank : point->rank;
    bool changed = false;
    for (size_t j = 0; j < errors->count; j++) {
        double score = 0;
        for (size_t i = 0; i < p->at->count; i++) {
            double z = p->residuals[i] / p->at->sigmas[i];
            score += ms_matrix_column(p->at->slopes, j)[i] * (z * z - 1);
        }
        allowed[j] =
            score < 0 ? point->values[j] > errors->lower[j] : point->values[j] < errors->upper[j];
        changed |= !allowed[j];
    }
    do {
        if (changed)
            MS_TRY(solve_step(p, allowed, qr, step));
        changed = false;
        for (size_t j = 0; j < errors->count; j++) {
            const double *bounds = step[j] < 0 ? errors->lower : errors->upper;
            if (allowed[j] && step[j] != 0 && point->values[j] == bounds[j]) {
                allowed[j] = false;
                changed = true;
            }
        }
    } while (changed);
    return MODSEL_OK;
}

/* Halves the step for as long as that helps, since scoring can overshoot twofold and oscillate.
 * Each length is also tried on the logarithms of all but the exponents, which follows the curved
 * valley of s*x^p. */
static ms_status take_step(const problem *p, const double *step, ms_sigma_estimate *point)
{
    const ms_variance_function *function = p->at->function;
    const size_t count = function->errors.count;
    const ms_sigma_estimate from = *point;
    ms_sigma_estimate trial = from;
    for (int halvings = 0; ms_halved_step(halvings, count, from.values, step, trial.values);
         halvings++) {
        const double before = point->nll;
        MS_TRY(keep_if_better(p, trial, point));
        for (size_t j = 0; j < count; j++)
            if (!function->is_exponent[j] && from.values[j] != 0)
                trial.values[j] = from.values[j] * exp(ldexp(step[j], -halvings) / from.values[j]);
        MS_TRY(keep_if_better(p, trial, point));
        if (point->nll == before && before < from.nll)
            break;
    }
    return MODSEL_OK;
}

/* A squared parameter that is too small to matter is put at its bound, where it is reported. */
static ms_status drop_negligible(const problem *p, ms_sigma_estimate *point)
{
    const ms_variance_function *function = p->at->function;
    for (size_t j = 0; j < function->errors.count; j++) {
        if (!function->is_squared[j] || point->values[j] == function->errors.lower[j])
            continue;
        ms_sigma_estimate trial = *point;
        trial.values[j] = function->errors.lower[j];
        MS_TRY(evaluate(p, false, &trial));
        if (isfinite(trial.nll) && trial.nll <= point->nll + TOLERANCE * (double)p->at->count)
            *point = trial;
    }
    return MODSEL_OK;
}

ms_status ms_sigma_refine(ms_task *task, ms_sigma_rows *at, const double *residuals,
                          ms_sigma_estimate *estimate)
{
    MS_SCRATCH(scratch);
    const problem p = {task, at, residuals};
    const size_t count = at->function->errors.count;
    ms_qr qr;
    MS_TRY(ms_qr_new(task, at->count, count, &scratch, &qr));
    MS_TRY(evaluate(&p, true, estimate));
    estimate->converged = count == 0;
    for (int steps = 0; count > 0 && isfinite(estimate->nll) && steps < MAX_STEPS; steps++) {
        double step[MS_MAX_SIGMA_PARAMETERS];
        MS_TRY(ms_task_poll(task));
        MS_TRY(find_step(&p, &qr, estimate, step));
        double fall = ms_dot(qr.rank, qr.projected, qr.projected) / (double)at->count;
        double before = estimate->nll;
        if (fall > TOLERANCE) {
            MS_TRY(take_step(&p, step, estimate));
            MS_TRY(evaluate(&p, true, estimate));
        }
        if (estimate->nll == before) {
            estimate->converged = fall <= STALL_TOLERANCE;
            break;
        }
    }
    return drop_negligible(&p, estimate);
}

static double decades_of(size_t count, const double *values)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[i]));
    return largest > 0 ? fabs(log10(largest)) : 0;
}

/* Tries the chosen parameters together at each power of 10, with either sign. */
static ms_status scan(const problem *p, const bool *chosen, ms_sigma_estimate *best)
{
    const ms_variance_function *function = p->at->function;
    double decades = decades_of(p->at->count, p->residuals);
    for (size_t c = 0; c < p->at->table.column_count; c++)
        decades += decades_of(p->at->count, p->at->table.columns[c].values);
    const int reach = (int)fmin(SCAN_DECADES + 2 * decades, DBL_MAX_10_EXP);
    ms_sigma_estimate trial = *best;
    for (int sign = 1; sign >= -1; sign -= 2)
        for (int decade = -reach; decade <= reach; decade++) {
            double value = sign * pow(10, decade);
            for (size_t j = 0; j < function->errors.count; j++)
                if (chosen[j])
                    trial.values[j] = function->is_squared[j] ? value * fabs(value) : value;
            MS_TRY(keep_if_better(p, trial, best));
        }
    return MODSEL_OK;
}

/* A move that the sample finds is kept only if it suits all the rows. */
static ms_status scan_sample(const problem *p, const problem *sample, const bool *chosen,
                             ms_sigma_estimate *best)
{
    ms_sigma_estimate trial = *best;
    trial.nll = INFINITY;
    MS_TRY(scan(sample, chosen, &trial));
    MS_TRY(keep_if_better(p, trial, best));
    return isinf(best->nll) && sample != p ? scan(p, chosen, best) : MODSEL_OK;
}

/* Starts the exponents at `exponent`, and scans the other parameters together and then singly. */
static ms_status find_start(const problem *p, const problem *sample, double exponent,
                            ms_sigma_estimate *start)
{
    const ms_variance_function *function = p->at->function;
    const size_t count = function->errors.count;
    bool scales[MS_MAX_SIGMA_PARAMETERS];
    *start = (ms_sigma_estimate){0};
    for (size_t j = 0; j < count; j++) {
        double value = function->parameters[j].start;
        scales[j] = isnan(value) && !function->is_exponent[j];
        value = scales[j] ? 1 : isnan(value) ? exponent : value;
        start->values[j] =
            clamp(&function->errors, j, function->is_squared[j] ? value * value : value);
    }
    MS_TRY(evaluate(p, false, start));
    MS_TRY(scan_sample(p, sample, scales, start));
    for (size_t j = 0; j < count; j++) {
        bool alone[MS_MAX_SIGMA_PARAMETERS] = {false};
        alone[j] = true;
        bool wanted = exponent != 0 && count > 1 && isnan(function->parameters[j].start);
        if (wanted || isinf(start->nll))
            MS_TRY(scan_sample(p, sample, alone, start));
    }
    return MODSEL_OK;
}

static ms_status make_sample(const problem *p, ms_arena *arena, problem *sample)
{
    uint32_t *index;
    double *residuals;
    MS_ALLOC(p->task, arena, index, SCAN_ROWS);
    MS_ALLOC(p->task, arena, residuals, SCAN_ROWS);
    MS_ALLOC(p->task, arena, sample->at, 1);
    for (size_t i = 0; i < SCAN_ROWS; i++)
        index[i] = (uint32_t)(i * (p->at->count - 1) / (SCAN_ROWS - 1));
    const ms_rows rows = {index, 0, SCAN_ROWS};
    sample->residuals = ms_rows_gather(rows, p->residuals, residuals);
    return ms_sigma_rows_pick(p->task, p->at, rows, arena, sample->at);
}

ms_status ms_sigma_search(ms_task *task, ms_sigma_rows *at, const double *residuals,
                          ms_sigma_estimate *estimate)
{
    MS_SCRATCH(scratch);
    const problem p = {task, at, residuals};
    problem sample = p;
    const size_t count = at->function->errors.count;
    if (at->count > SCAN_ROWS)
        MS_TRY(make_sample(&p, &scratch, &sample));
    size_t rank = 0;
    *estimate = (ms_sigma_estimate){.nll = INFINITY, .converged = true};
    for (int exponent = 0; count > 0 && exponent <= (count > 1); exponent++) {
        ms_sigma_estimate next;
        MS_TRY(find_start(&p, at->count > SCAN_ROWS ? &sample : &p, exponent, &next));
        MS_TRY(ms_sigma_refine(task, at, residuals, &next));
        rank = next.rank > rank ? next.rank : rank;
        /* The first start is the plainer, so it wins a tie. */
        if (exponent == 0 || next.nll < estimate->nll - STALL_TOLERANCE * (double)at->count)
            *estimate = next;
    }
    estimate->rank = rank;
    return count == 0 ? evaluate(&p, false, estimate) : MODSEL_OK;
}
