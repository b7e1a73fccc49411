#include "search/discover/sums/model.h"

#include "expr/kernels/kernels.h"

#include <math.h>
#include <string.h>

enum {
    MAX_ITERATIONS = 10,
    SECANT_ITERATIONS = 2,
    MAX_HALVINGS = 4,
    FUNCTION_WORK = 20 /* a factor costs about this many passes over a column */
};

/* A relative fall in RSS that is worth under a nat on a full sample. */
static const double CONVERGED = 2e-3;
/* The normal equations cannot resolve a smaller share of a column's sum of squares. */
static const double DEPENDENT = 1e-12;

/* A larger power of Q is an exponential in disguise, and its constants overflow. */
static const double MAX_POWER = 12;

size_t ms_sum_model_leader(const ms_sum_model *model, size_t t)
{
    size_t leader = t < model->outer_count ? 0 : model->outer_count;
    while (leader < t && !ms_sum_terms_share_factors(&model->terms[leader], &model->terms[t]))
        leader++;
    return leader;
}

size_t ms_sum_model_parameters(const ms_sum_model *model)
{
    size_t count = model->count - (ms_sum_form_halves(model->form) != 0);
    for (size_t t = 0; t < model->count; t++)
        for (size_t f = 0; f < model->terms[t].factor_count && ms_sum_model_leader(model, t) == t;
             f++)
            count += (size_t)model->terms[t].factors[f].has_rate +
                     (size_t)model->terms[t].factors[f].has_phase;
    return count;
}

void ms_sum_model_add(ms_sum_model *model, ms_sum_term term, bool is_inner)
{
    size_t at = is_inner ? model->count : model->outer_count++;
    memmove(&model->terms[at + 1], &model->terms[at], (model->count++ - at) * sizeof term);
    model->terms[at] = term;
}

void ms_sum_model_remove(ms_sum_model *model, size_t term)
{
    model->outer_count -= term < model->outer_count;
    memmove(&model->terms[term], &model->terms[term + 1],
            (--model->count - term) * sizeof *model->terms);
}

double ms_sum_regress(ms_sum_fitter *fitter, size_t count, double *coefficients)
{
    const size_t size = count + 1;
    const double *columns[MS_SUM_MAX_COLUMNS + 1];
    double gram[(MS_SUM_MAX_COLUMNS + 1) * (MS_SUM_MAX_COLUMNS + 1)];
    for (size_t j = 0; j < size; j++)
        columns[j] = j < count ? fitter->columns[j] : fitter->residuals;
    memset(gram, 0, size * size * sizeof *gram);
    ms_kernels_at(0)->gram(fitter->table->padded, size, columns, gram);
    fitter->work += (double)(size * size) / 4;
    /* The Cholesky factor, in place. A dependent column has a row of zeros. */
    double explained = 0;
    for (size_t j = 0; j < size; j++) {
        double *column = gram + j * size;
        explained = 0;
        for (size_t i = 0; i < j; i++) {
            const double *earlier = gram + i * size;
            for (size_t k = 0; k < i; k++)
                column[i] -= earlier[k] * column[k];
            column[i] = earlier[i] > 0 ? column[i] / earlier[i] : 0;
            explained += column[i] * column[i];
        }
        column[j] = column[j] - explained > DEPENDENT * column[j] ? sqrt(column[j] - explained) : 0;
    }
    for (size_t j = count; j-- > 0;) {
        double sum = gram[count * size + j];
        for (size_t k = j + 1; k < count; k++)
            sum -= gram[k * size + j] * coefficients[k];
        coefficients[j] = gram[j * size + j] > 0 ? sum / gram[j * size + j] : 0;
    }
    return explained;
}

static void sum_terms(const ms_sum_fitter *fitter, const ms_sum_model *model, size_t first,
                      size_t end, double *restrict sum)
{
    const size_t n = fitter->table->padded;
    memset(sum, 0, n * sizeof *sum);
    for (size_t t = first; t < end; t++)
        for (size_t i = 0; i < n; i++)
            sum[i] += model->terms[t].coefficient * fitter->terms[t][i];
}

/* Writes g(Q) and the relative slope. */
static bool apply_form(ms_sum_fitter *fitter, const ms_sum_model *model, const double *q,
                       double *restrict g)
{
    const ms_sum_form form = model->form;
    const size_t n = fitter->table->padded;
    const int halves = ms_sum_form_halves(form);
    double *slope = fitter->relative_slope;
    if (form == MS_SUM_PRODUCT) {
        memcpy(g, q, n * sizeof *g);
    } else if (form == MS_SUM_POWER) {
        if (fabs(model->exponent) > MAX_POWER)
            return false;
        ms_kernels_map(MS_OP_LOG, n, q, fitter->log_inner);
        for (size_t i = 0; i < n; i++) {
            g[i] = model->exponent * fitter->log_inner[i];
            slope[i] = model->exponent / q[i];
        }
        ms_kernels_map(MS_OP_EXP, n, g, g);
    } else if (halves) {
        for (size_t i = 0; i < n; i++)
            if (!(q[i] > 0))
                return false;
        ms_kernels_map(MS_OP_INV, n, q, g);
        for (size_t i = 0; i < n; i++)
            slope[i] = halves / 2.0 * g[i];
        if (form != MS_SUM_RATIO)
            ms_kernels_map(halves % 2 ? MS_OP_SQRT : MS_OP_SQUARE, n, halves > 0 ? q : g, g);
    } else {
        ms_kernels_map(MS_OP_EXP, n, q, g);
        for (size_t i = 0; form == MS_SUM_LOGISTIC && i < n; i++)
            g[i] = 1 / (1 + g[i]);
        for (size_t i = 0; i < n; i++)
            slope[i] = form == MS_SUM_LOGISTIC ? g[i] - 1 : 1;
    }
    return true;
}

/* With `is_repeat`, only terms with inner constants can have changed since the last call. */
static bool evaluate(ms_sum_fitter *fitter, ms_sum_model *model, bool is_repeat)
{
    const ms_power_table *table = fitter->table;
    const size_t n = table->padded;
    for (size_t t = 0; t < model->count; t++) {
        const ms_sum_term *term = &model->terms[t];
        bool is_stale = !is_repeat;
        for (size_t f = 0; f < term->factor_count; f++)
            is_stale |= term->factors[f].has_rate || term->factors[f].has_phase;
        if (is_stale && !ms_sum_term_evaluate(table, term, fitter->terms[t]))
            return false;
        fitter->work += 3 + (is_stale ? 4 + FUNCTION_WORK * (double)term->factor_count : 0);
    }
    ms_sum_column q, p, g;
    if (model->form == MS_SUM_PLAIN) {
        memcpy(fitter->outer_slope, table->root_weights, n * sizeof(double));
    } else {
        fitter->work += FUNCTION_WORK;
        sum_terms(fitter, model, model->outer_count, model->count, q);
        if (!apply_form(fitter, model, q, g))
            return false;
        for (size_t i = 0; i < n; i++)
            fitter->outer_slope[i] = table->root_weights[i] * g[i];
    }
    for (size_t t = 0; t < model->outer_count; t++)
        for (size_t i = 0; i < n; i++)
            fitter->columns[t][i] = fitter->outer_slope[i] * fitter->terms[t][i];
    double coefficients[MS_SUM_MAX_TERMS];
    memcpy(fitter->residuals, table->y, n * sizeof(double));
    ms_sum_regress(fitter, model->outer_count, coefficients);
    for (size_t t = 0; t < model->outer_count; t++)
        model->terms[t].coefficient = coefficients[t];
    sum_terms(fitter, model, 0, model->outer_count, p);
    for (size_t i = 0; i < n; i++) {
        double fitted = p[i] * fitter->outer_slope[i];
        fitter->residuals[i] -= fitted;
        fitter->inner_slope[i] = model->form == MS_SUM_PRODUCT ? p[i] * table->root_weights[i]
                                                               : fitted * fitter->relative_slope[i];
    }
    model->rss = ms_kernels_at(0)->dot(n, fitter->residuals, fitter->residuals);
    return isfinite(model->rss);
}

bool ms_sum_evaluate(ms_sum_fitter *fitter, ms_sum_model *model)
{
    return evaluate(fitter, model, false);
}

/* The constant that each column of a Jacobian belongs to. */
typedef struct jacobian {
    size_t count;
    double *constants[MS_SUM_MAX_PARAMETERS];
    double means[MS_SUM_MAX_PARAMETERS]; /* of the relative change in g, in secant columns */
} jacobian;

/* Appends the column of a constant by which P or Q has the derivative `change`. */
static void add_column(ms_sum_fitter *fitter, bool is_inner, bool is_secant, const double *change,
                       double *constant, jacobian *j)
{
    const size_t n = fitter->table->padded;
    const double *slope = is_inner ? fitter->inner_slope : fitter->outer_slope;
    double *column = fitter->columns[j->count];
    for (size_t i = 0; i < n; i++)
        column[i] = slope[i] * change[i];
    if (is_inner && is_secant) {
        double mean = ms_kernels_at(0)->dot(n, fitter->relative_slope, change) / (double)n;
        for (size_t i = 0; i < n; i++)
            column[i] += fitter->residuals[i] * (fitter->relative_slope[i] * change[i] - mean);
        j->means[j->count] = mean;
    }
    j->constants[j->count++] = constant;
    fitter->work += 4;
}

/* Under a power, the coefficient of Q's largest term is held. */
static size_t held_term(const ms_sum_fitter *fitter, const ms_sum_model *model)
{
    size_t held = model->count;
    double largest = -1;
    for (size_t t = model->outer_count; ms_sum_form_is_power(model->form) && t < model->count;
         t++) {
        const double *values = fitter->terms[t];
        double size = fabs(model->terms[t].coefficient) *
                      sqrt(ms_kernels_at(0)->dot(fitter->table->padded, values, values));
        if (!(size <= largest)) {
            largest = size;
            held = t;
        }
    }
    return held;
}

/* Writes the derivatives of a sum by the rate and phase of a factor that `leader` may share. */
static void differentiate(ms_sum_fitter *fitter, const ms_sum_model *model, size_t leader, size_t f,
                          double *by_rate, double *by_phase)
{
    const size_t n = fitter->table->padded;
    memset(by_rate, 0, n * sizeof *by_rate);
    memset(by_phase, 0, n * sizeof *by_phase);
    for (size_t t = leader; t < model->count; t++) {
        const ms_sum_term *term = &model->terms[t];
        if (ms_sum_model_leader(model, t) != leader)
            continue;
        ms_sum_column rate, phase;
        ms_sum_term_differentiate(fitter->table, term, f, rate, phase);
        for (size_t i = 0; i < n; i++) {
            by_rate[i] += term->coefficient * rate[i];
            by_phase[i] += term->coefficient * phase[i];
        }
        fitter->work += FUNCTION_WORK * (double)term->factor_count;
    }
}

static jacobian linearise(ms_sum_fitter *fitter, ms_sum_model *model, bool is_secant)
{
    jacobian j = {0};
    size_t held = held_term(fitter, model);
    is_secant &= ms_sum_form_halves(model->form) < 0;
    for (size_t t = 0; t < model->count; t++) {
        ms_sum_term *term = &model->terms[t];
        bool is_inner = t >= model->outer_count;
        if (t != held)
            add_column(fitter, is_inner, is_secant, fitter->terms[t], &term->coefficient, &j);
        for (size_t f = 0; f < term->factor_count; f++) {
            ms_sum_factor *factor = &term->factors[f];
            if ((!factor->has_rate && !factor->has_phase) || ms_sum_model_leader(model, t) != t)
                continue;
            ms_sum_column by_rate, by_phase;
            differentiate(fitter, model, t, f, by_rate, by_phase);
            if (factor->has_rate)
                add_column(fitter, is_inner, is_secant, by_rate, &factor->rate, &j);
            if (factor->has_phase)
                add_column(fitter, is_inner, is_secant, by_phase, &factor->phase, &j);
        }
    }
    if (model->form == MS_SUM_POWER) {
        for (size_t i = 0; i < fitter->table->padded; i++)
            fitter->columns[j.count][i] =
                (fitter->table->y[i] - fitter->residuals[i]) * fitter->log_inner[i];
        j.constants[j.count++] = &model->exponent;
    }
    return j;
}

size_t ms_sum_linearise(ms_sum_fitter *fitter, const ms_sum_model *model, bool is_secant)
{
    ms_sum_model copy = *model;
    return linearise(fitter, &copy, is_secant).count;
}

/* Takes a Gauss-Newton step, halved until the RSS falls, or else leaves the model as it was. */
static void step(ms_sum_fitter *fitter, ms_sum_model *model, bool is_secant)
{
    const ms_sum_model start = *model;
    const int halves = ms_sum_form_halves(model->form);
    jacobian j = linearise(fitter, model, is_secant);
    double changes[MS_SUM_MAX_PARAMETERS];
    if (ms_sum_regress(fitter, j.count, changes) < CONVERGED * start.rss)
        return;
    double drift = 0;
    for (size_t c = 0; halves && c < j.count; c++)
        drift += changes[c] * j.means[c] * 2 / halves;
    for (int halving = 0; halving <= MAX_HALVINGS; halving++) {
        double length = ldexp(1, -halving);
        for (size_t t = model->outer_count; t < model->count; t++)
            model->terms[t].coefficient *= 1 - length * drift;
        for (size_t c = 0; c < j.count; c++)
            *j.constants[c] += length * changes[c];
        for (size_t t = 0; t < model->count; t++)
            memmove(model->terms[t].factors, model->terms[ms_sum_model_leader(&start, t)].factors,
                    sizeof model->terms[t].factors);
        if (evaluate(fitter, model, true) && model->rss < start.rss)
            return;
        *model = start;
    }
    evaluate(fitter, model, true);
}

/* Starts Q from one of its terms alone. */
static bool restart(ms_sum_fitter *fitter, ms_sum_model *model)
{
    for (size_t kept = model->outer_count; kept < model->count; kept++) {
        for (size_t t = model->outer_count; t < model->count; t++)
            model->terms[t].coefficient = t == kept && ms_sum_form_is_power(model->form);
        if (evaluate(fitter, model, false))
            return true;
    }
    return false;
}

bool ms_sum_fit(ms_sum_fitter *fitter, ms_sum_model *model)
{
    if (!evaluate(fitter, model, false) && !restart(fitter, model))
        return false;
    if (ms_sum_model_parameters(model) == model->outer_count)
        return true;
    int secant_steps = ms_sum_form_halves(model->form) < 0 ? SECANT_ITERATIONS : 0;
    for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
        double before = model->rss;
        bool is_secant = iteration < secant_steps;
        step(fitter, model, is_secant);
        if (model->rss < (1 - CONVERGED) * before)
            continue;
        if (!is_secant)
            break;
        secant_steps = 0;
    }
    return true;
}
