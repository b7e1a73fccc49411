/* Forward selection by orthogonal matching pursuit, once for the residuals and once for the logs of
 * their sizes. A product of variables that are centred on 0 is uncorrelated with each of them, but
 * is found as a pair in the first pass or as a sum of logs in the second. */
#include "search/discover/screen.h"

#include "expr/evaluate.h"
#include "numeric/matrix.h"
#include "numeric/sort.h"
#include "numeric/summary.h"

#include <math.h>
#include <string.h>

enum {
    /* A variable's features are itself, the log of its size and this many cosines of its rank. */
    COSINES = 4,
    FEATURES = 2 + COSINES,
    MAX_STEPS = 24,
    MIN_VARIABLES = 6 /* a shorter list is filled up, for effects that no feature shows */
};
/* The chance that a step admits a variable that plays no part, by Bonferroni's bound. */
static const double LEVEL = 0.05;
/* Sizes are raised by this share of their geometric mean, so that one near 0 is no outlier. */
static const double SIZE_FLOOR = 0.05;
static const double COLLINEAR = 1e-8; /* the share of a feature's square that must remain */

typedef struct screen {
    size_t rows, variables;
    const double *weights;
    ms_matrix features; /* standardised; feature f of variable v is column f*variables + v */
    /* What a variable may be multiplied by: each variable, and then each selected feature. */
    ms_matrix parents, parent_squares;
    ms_matrix basis; /* of the selected features, orthonormal under the weights */
    ms_matrix scaled, products, variances; /* workspace */
    double *residuals;
    /* The largest statistic with which each variable entered, or 0. */
    double *strengths;
} screen;

typedef struct candidate {
    double statistic;
    size_t feature;
    size_t parent; /* SIZE_MAX for none */
} candidate;

static double weighted_dot(const screen *s, const double *a, const double *b)
{
    double sum = 0;
    for (size_t i = 0; i < s->rows; i++)
        sum += s->weights[i] * a[i] * b[i];
    return sum;
}

static void standardise(const screen *s, double *values)
{
    double mean = ms_weighted_mean(s->rows, values, s->weights);
    ms_range range = ms_range_of(s->rows, values);
    for (size_t i = 0; i < s->rows; i++)
        values[i] = range.low < range.high ? (values[i] - mean) / (range.high - range.low) : 0;
    double norm = sqrt(weighted_dot(s, values, values));
    for (size_t i = 0; norm > 0 && i < s->rows; i++)
        values[i] /= norm;
}

static void log_sizes(size_t rows, const double *values, double *logs)
{
    double least = SIZE_FLOOR * ms_geometric_distance(rows, values, NULL);
    for (size_t i = 0; i < rows; i++)
        logs[i] = least > 0 ? log(fabs(values[i]) + least) : 0;
}

static size_t count_below(size_t count, const double *sorted, double value)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (sorted[middle] < value)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static void make_features(const screen *s, size_t variable, const double *values)
{
    double *own[FEATURES];
    for (size_t f = 0; f < FEATURES; f++)
        own[f] = ms_matrix_column(s->features, f * s->variables + variable);
    double *sorted = s->residuals;
    memcpy(own[0], values, s->rows * sizeof *values);
    memcpy(sorted, values, s->rows * sizeof *values);
    ms_sort_doubles(s->rows, sorted);
    log_sizes(s->rows, values, own[1]);
    for (size_t i = 0; i < s->rows; i++) {
        double angle = M_PI * (double)count_below(s->rows, sorted, values[i]) / (double)s->rows;
        for (size_t k = 1; k <= COSINES; k++)
            own[1 + k][i] = cos((double)k * angle);
    }
    for (size_t f = 0; f < FEATURES; f++)
        standardise(s, own[f]);
}

static void set_parent(const screen *s, size_t parent, const double *values)
{
    for (size_t i = 0; i < s->rows; i++) {
        ms_matrix_column(s->parents, parent)[i] = values[i];
        ms_matrix_column(s->parent_squares, parent)[i] = values[i] * values[i];
    }
}

/* A statistic is a squared score over its sandwich variance, which is at most the number of rows
 * that contribute to it. So heavy tails and unequal noise admit no variable. */
static candidate best_feature(const screen *s)
{
    candidate best = {0, 0, SIZE_MAX};
    for (size_t f = 0; f < s->features.columns; f++) {
        const double *values = ms_matrix_column(s->features, f);
        double score = 0, variance = 0;
        for (size_t i = 0; i < s->rows; i++) {
            double term = s->weights[i] * s->residuals[i] * values[i];
            score += term;
            variance += term * term;
        }
        if (score * score > best.statistic * variance)
            best = (candidate){score * score / variance, f, SIZE_MAX};
    }
    return best;
}

static candidate best_product(const screen *s, size_t parent_count)
{
    ms_matrix products = ms_matrix_part(s->products, 0, s->variables, 0, parent_count);
    ms_matrix variances = ms_matrix_part(s->variances, 0, s->variables, 0, parent_count);
    for (size_t v = 0; v < s->variables; v++)
        for (size_t i = 0; i < s->rows; i++)
            ms_matrix_column(s->scaled, v)[i] =
                s->weights[i] * s->residuals[i] * ms_matrix_column(s->features, v)[i];
    ms_matrix_multiply(1, s->scaled, MS_TRANSPOSED,
                       ms_matrix_part(s->parents, 0, s->rows, 0, parent_count), MS_PLAIN, 0,
                       products);
    for (size_t v = 0; v < s->variables; v++)
        for (size_t i = 0; i < s->rows; i++)
            ms_matrix_column(s->scaled, v)[i] *= ms_matrix_column(s->scaled, v)[i];
    ms_matrix_multiply(1, s->scaled, MS_TRANSPOSED,
                       ms_matrix_part(s->parent_squares, 0, s->rows, 0, parent_count), MS_PLAIN, 0,
                       variances);
    candidate best = {0};
    for (size_t p = 0; p < parent_count; p++)
        for (size_t v = 0; v < s->variables; v++) {
            double score = ms_matrix_column(products, p)[v];
            double variance = ms_matrix_column(variances, p)[v];
            if (variance > 0 && score * score > best.statistic * variance)
                best = (candidate){score * score / variance, v, p};
        }
    return best;
}

/* Projects a feature out of the residuals. Returns false if it adds nothing to the basis. */
static bool select_feature(const screen *s, size_t step, candidate chosen)
{
    double *column = ms_matrix_column(s->basis, step);
    for (size_t i = 0; i < s->rows; i++)
        column[i] =
            ms_matrix_column(s->features, chosen.feature)[i] *
            (chosen.parent == SIZE_MAX ? 1 : ms_matrix_column(s->parents, chosen.parent)[i]);
    standardise(s, column);
    set_parent(s, s->variables + step, column);
    for (size_t earlier = 0; earlier < step; earlier++) {
        const double *other = ms_matrix_column(s->basis, earlier);
        ms_axpy(s->rows, -weighted_dot(s, column, other), other, column);
    }
    if (!(weighted_dot(s, column, column) > COLLINEAR))
        return false;
    standardise(s, column);
    ms_axpy(s->rows, -weighted_dot(s, column, s->residuals), column, s->residuals);
    return true;
}

/* The margin by which a chi-squared statistic passes the largest of `count` under no effect. */
static double margin(candidate best, size_t count)
{
    return best.statistic - 2 * log((double)count / LEVEL) + log(M_PI * log((double)count / LEVEL));
}

static ms_status pursue(const screen *s, ms_task *task, bool with_products)
{
    standardise(s, s->residuals);
    for (size_t step = 0; step < MAX_STEPS; step++) {
        candidate chosen = best_feature(s);
        double lead = margin(chosen, s->features.columns);
        if (with_products) {
            candidate product = best_product(s, s->variables + step);
            double product_lead = margin(product, s->variables * (s->variables / 2 + step));
            chosen = product_lead > lead ? product : chosen;
            lead = fmax(lead, product_lead);
        }
        if (!(lead > 0) || !select_feature(s, step, chosen))
            break;
        double *own = &s->strengths[chosen.feature % s->variables];
        *own = fmax(*own, chosen.statistic);
        if (chosen.parent < s->variables)
            s->strengths[chosen.parent] = fmax(s->strengths[chosen.parent], chosen.statistic);
        MS_TRY(ms_task_poll(task));
    }
    return MODSEL_OK;
}

static ms_status screen_new(const ms_discovery *problem, ms_task *task, const double *weights,
                            ms_arena *arena, screen *s)
{
    size_t rows = problem->request.rows.count, count = problem->variable_count;
    *s = (screen){.rows = rows, .variables = count, .weights = weights};
    MS_TRY(ms_matrix_new(task, arena, rows, FEATURES * count, &s->features));
    MS_TRY(ms_matrix_new(task, arena, rows, count + MAX_STEPS, &s->parents));
    MS_TRY(ms_matrix_new(task, arena, rows, count + MAX_STEPS, &s->parent_squares));
    MS_TRY(ms_matrix_new(task, arena, rows, MAX_STEPS, &s->basis));
    MS_TRY(ms_matrix_new(task, arena, rows, count, &s->scaled));
    MS_TRY(ms_matrix_new(task, arena, count, count + MAX_STEPS, &s->products));
    MS_TRY(ms_matrix_new(task, arena, count, count + MAX_STEPS, &s->variances));
    MS_ALLOC(task, arena, s->residuals, rows);
    MS_ALLOC(task, arena, s->strengths, count);
    for (size_t v = 0; v < count; v++) {
        make_features(s, v, problem->table.columns[v].values);
        set_parent(s, v, ms_matrix_column(s->features, v));
    }
    return MODSEL_OK;
}

static ms_status measure(const ms_discovery *problem, ms_task *task, const screen *s,
                         const double *y, const ms_draft *best)
{
    if (best) {
        double values[MS_DRAFT_MAX_PARAMETERS];
        ms_draft_values(best, values);
        MS_TRY(ms_expr_evaluate(task, ms_draft_expr(best), values, &problem->table,
                                problem->request.rows, s->residuals));
    }
    for (size_t i = 0; i < s->rows; i++)
        s->residuals[i] = y[i] - (best ? s->residuals[i] : 0);
    MS_TRY(pursue(s, task, true));
    log_sizes(s->rows, y, s->residuals);
    MS_TRY(pursue(s, task, false));
    for (size_t i = 0; best && i < best->size; i++)
        if (best->nodes[i].op == MS_OP_VARIABLE)
            s->strengths[best->nodes[i].index] = INFINITY;
    return MODSEL_OK;
}

/* Keeps the strongest variables, and fills a short list with the next ones in rotation. */
static void choose(const screen *s, uint64_t turn, ms_variable_choice *choice)
{
    bool taken[MS_DISCOVERY_MAX_VARIABLES] = {0};
    size_t count = 0;
    for (; count < MS_SAMPLE_MAX_VARIABLES; count++) {
        size_t best = SIZE_MAX;
        for (size_t v = 0; v < s->variables; v++)
            if (!taken[v] && s->strengths[v] > (best == SIZE_MAX ? 0 : s->strengths[best]))
                best = v;
        if (best == SIZE_MAX)
            break;
        taken[best] = true;
    }
    for (size_t next = count < MIN_VARIABLES ? turn * (MIN_VARIABLES - count) : 0;
         count < MIN_VARIABLES; next++) {
        count += !taken[next % s->variables];
        taken[next % s->variables] = true;
    }
    for (size_t v = 0; v < s->variables; v++)
        if (taken[v])
            choice->variables[choice->count++] = v;
}

ms_status ms_screen_variables(const ms_discovery *problem, ms_task *task,
                              const ms_working_response *response, const ms_draft *best,
                              uint64_t turn, ms_variable_choice *choice)
{
    *choice = (ms_variable_choice){0};
    if (problem->variable_count <= MS_SAMPLE_MAX_VARIABLES) {
        for (; choice->count < problem->variable_count; choice->count++)
            choice->variables[choice->count] = choice->count;
        return MODSEL_OK;
    }
    MS_SCRATCH(scratch);
    screen s;
    MS_TRY(screen_new(problem, task, response->weights, &scratch, &s));
    MS_TRY(measure(problem, task, &s, response->y, best));
    choose(&s, turn, choice);
    return MODSEL_OK;
}
