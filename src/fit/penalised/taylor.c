#include "fit/penalised/taylor.h"

#include "base/parallel.h"

#include <math.h>
#include <string.h>

enum {
    ORDER = MS_TAYLOR_ORDER,
    MAX_WIDTH = MS_TAYLOR_MAX_WIDTH,
    BLOCK = MS_LIKELIHOOD_BLOCK,
    STRIDE = BLOCK + 8, /* so that a block's columns map to different cache sets */
    MAX_SEGMENT_ROWS = 1 << 14,
    LOW_ORDERS = 3 /* 0, 1 and 2, which share one product */
};

/* Rows that train the same problems. */
typedef struct ms_taylor_segment {
    size_t first;
    size_t count;
    unsigned problems; /* a bit for each */
} segment;

/* A monomial in the changes of the coefficients. The index `width` stands for a factor of 1. */
typedef struct ms_taylor_term {
    uint8_t index[ORDER];
    double multiplier; /* of its moment; 0 for a moment that is not needed */
} term;

/* The number of pairs k <= l of `count` columns. */
static size_t pair_count(size_t count)
{
    return count * (count + 1) / 2;
}

/* `index` ascends. The multinomial coefficient over the order's factorial is the reciprocal of the
 * factorials of the powers. */
static term make_term(size_t width, size_t i, size_t j, size_t k, size_t l)
{
    term made = {{(uint8_t)i, (uint8_t)j, (uint8_t)k, (uint8_t)l}, 1};
    for (size_t at = 1, power = 1; at < ORDER; at++) {
        power = made.index[at] == made.index[at - 1] && made.index[at] < width ? power + 1 : 1;
        made.multiplier /= (double)power;
    }
    return made;
}

/* Lists the terms in the order in which add_moments() writes them. */
static ms_status list_terms(ms_task *task, ms_taylor *taylor, ms_arena *arena)
{
    const size_t n = taylor->width;
    taylor->term_count = LOW_ORDERS * pair_count(n);
    for (size_t j = 0; j < n; j++)
        taylor->term_count += (j + 2) * pair_count(n - j);
    MS_ALLOC(task, arena, taylor->terms, taylor->term_count);
    term *next = taylor->terms;
    for (size_t order = 0; order < LOW_ORDERS; order++)
        for (size_t k = 0; k < n; k++)
            for (size_t l = k; l < n; l++, next++)
                if ((order > 0 || k == n - 1) && (order > 1 || l == n - 1))
                    *next = make_term(n, order > 0 ? k : n, order > 1 ? l : n, n, n);
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i <= j + 1; i++)
            for (size_t k = j; k < n; k++)
                for (size_t l = k; l < n; l++)
                    *next++ = i <= j ? make_term(n, i, j, k, l) : make_term(n, j, k, l, n);
    return MODSEL_OK;
}

static void multiply(size_t count, const double *x, const double *y, double *restrict product)
{
    for (size_t i = 0; i < count; i++)
        product[i] = x[i] * y[i];
}

/* Adds the sums of each order's weights times every product of that many columns. The products of
 * two columns are formed once, and those whose first column is at least j lie together at the end.
 * `work` has a column for each pair, and `width` + LOW_ORDERS more. */
static void add_moments(ms_matrix block, double weights[ORDER + 1][BLOCK], double *work,
                        double *moments)
{
    const size_t rows = block.rows, n = block.columns;
    const ms_matrix pairs = {work, rows, pair_count(n), STRIDE};
    ms_matrix weighted = {ms_matrix_column(pairs, pairs.columns), rows, 0, STRIDE};
    for (size_t k = 0, pair = 0; k < n; k++)
        for (size_t l = k; l < n; l++)
            multiply(rows, ms_matrix_column(block, k), ms_matrix_column(block, l),
                     ms_matrix_column(pairs, pair++));
    ms_matrix_multiply(1, pairs, MS_TRANSPOSED, (ms_matrix){weights[0], rows, LOW_ORDERS, BLOCK},
                       MS_PLAIN, 1, (ms_matrix){moments, pairs.columns, LOW_ORDERS, pairs.columns});
    moments += LOW_ORDERS * pairs.columns;
    for (size_t j = 0; j < n; j++) {
        const size_t later = pair_count(n - j);
        weighted.columns = j + 2;
        for (size_t i = 0; i <= j; i++)
            multiply(rows, weights[4],
                     ms_matrix_column(pairs, pairs.columns - pair_count(n - i) + j - i),
                     ms_matrix_column(weighted, i));
        multiply(rows, weights[3], ms_matrix_column(block, j), ms_matrix_column(weighted, j + 1));
        ms_matrix_multiply(1, ms_matrix_part(pairs, 0, rows, pairs.columns - later, later),
                           MS_TRANSPOSED, weighted, MS_PLAIN, 1,
                           (ms_matrix){moments, later, weighted.columns, later});
        moments += later * weighted.columns;
    }
}

typedef struct pass {
    const ms_taylor *taylor;
    ms_matrix whitening; /* the inverse of the metric's factor, when the remainder is wanted */
} pass;

/* A row adds at most its length, times the bound on the next derivative, times the fourth power of
 * the change in its linear predictor over 4!, to the error of the gradient. */
static void weigh_remainder(const pass *job, ms_matrix block, double bound, double *work,
                            double *weights)
{
    const ms_matrix whitened = {work, block.rows, block.columns, STRIDE};
    ms_matrix_multiply(1, block, MS_PLAIN, job->whitening, MS_PLAIN, 0, whitened);
    for (size_t j = 0; j < block.columns; j++)
        for (size_t i = 0; i < block.rows; i++)
            weights[i] += work[j * STRIDE + i] * work[j * STRIDE + i];
    for (size_t i = 0; i < block.rows; i++)
        weights[i] = bound * sqrt(weights[i]);
}

static ms_status measure_segment(const ms_worker *worker, size_t item, void *state)
{
    MS_SCRATCH(scratch);
    const pass *job = state;
    const ms_taylor *taylor = job->taylor;
    const ms_family *family = taylor->problems[0]->regression->likelihood.family;
    const segment *rows = &taylor->segments.items[item];
    double *work, *moments = ms_matrix_column(taylor->moments, item);
    MS_ALLOC(worker->task, &scratch, work,
             STRIDE * (pair_count(taylor->width) + taylor->width + LOW_ORDERS));
    memset(moments, 0, taylor->term_count * sizeof *moments);
    for (size_t first = rows->first; first < rows->first + rows->count; first += BLOCK) {
        const size_t count = ms_min_size(rows->first + rows->count - first, BLOCK);
        const ms_matrix block = ms_matrix_part(taylor->columns, first, count, 0, taylor->width);
        double weights[ORDER + 1][BLOCK], eta[BLOCK];
        if (job->whitening.values) {
            memset(weights, 0, sizeof weights);
            weigh_remainder(job, block, family->max_next_derivative, work, weights[ORDER]);
        } else {
            ms_matrix_apply(1, block, MS_PLAIN, taylor->point, 0, eta);
            family->canonical_derivatives(count, taylor->y + first, eta, weights);
        }
        for (size_t order = 0; taylor->weights && order <= ORDER; order++)
            for (size_t i = 0; i < count; i++)
                weights[order][i] *= taylor->weights[first + i];
        add_moments(block, weights, work, moments);
    }
    return ms_task_poll(worker->task);
}

static ms_status run_pass(ms_task *task, pass job, ms_matrix polynomials)
{
    const ms_taylor *taylor = job.taylor;
    const ms_loop loop = {.count = taylor->segments.count, .body = measure_segment, .state = &job};
    MS_TRY(ms_parallel_for(task, &loop));
    ms_matrix_clear(polynomials);
    for (size_t p = 0; p < taylor->problem_count; p++) {
        double *coefficients = ms_matrix_column(polynomials, p);
        for (size_t s = 0; s < taylor->segments.count; s++)
            if (taylor->segments.items[s].problems >> p & 1)
                ms_axpy(taylor->term_count, 1, ms_matrix_column(taylor->moments, s), coefficients);
        for (size_t t = 0; t < taylor->term_count; t++)
            coefficients[t] *= taylor->terms[t].multiplier / taylor->problems[p]->weight;
    }
    return MODSEL_OK;
}

ms_status ms_taylor_expand(ms_task *task, ms_taylor *taylor)
{
    return run_pass(task, (pass){.taylor = taylor}, taylor->losses);
}

/* Orders the rows by the set of problems that they train, leaving out those that train none. */
static ms_status find_segments(ms_task *task, ms_taylor *taylor, ms_arena *arena, ms_arena *scratch,
                               ms_rows *order)
{
    const size_t rows = taylor->problems[0]->regression->design.row_count;
    const unsigned set_count = 1U << taylor->problem_count;
    uint16_t *sets;
    uint32_t *index;
    size_t *places, total = 0;
    MS_ALLOC(task, scratch, sets, rows);
    MS_ALLOC(task, scratch, index, rows);
    MS_ALLOC(task, scratch, places, set_count);
    for (size_t p = 0; p < taylor->problem_count; p++)
        for (size_t i = 0; i < taylor->problems[p]->rows.count; i++)
            sets[ms_rows_at(taylor->problems[p]->rows, i)] |= (uint16_t)(1U << p);
    for (size_t row = 0; row < rows; row++)
        places[sets[row]]++;
    for (unsigned set = 1; set < set_count; set++) {
        const size_t count = places[set];
        for (size_t first = 0; first < count; first += MAX_SEGMENT_ROWS)
            MS_PUSH(task, arena, &taylor->segments,
                    ((segment){total + first, ms_min_size(count - first, MAX_SEGMENT_ROWS), set}));
        places[set] = total;
        total += count;
    }
    for (size_t row = 0; row < rows; row++)
        if (sets[row])
            index[places[sets[row]]++] = (uint32_t)row;
    *order = (ms_rows){.index = index, .count = total};
    return MODSEL_OK;
}

static ms_status gather_rows(ms_task *task, ms_taylor *taylor, ms_arena *arena)
{
    MS_SCRATCH(scratch);
    const ms_problem *first = taylor->problems[0];
    const ms_target *target = &first->regression->target;
    ms_rows order;
    MS_TRY(find_segments(task, taylor, arena, &scratch, &order));
    MS_TRY(ms_matrix_new(task, arena, order.count, taylor->width, &taylor->columns));
    for (size_t j = 0; j < taylor->width; j++) {
        taylor->centres[j] = first->centres[j];
        taylor->scales[j] = first->scales[j] > 0 ? first->scales[j] : 1;
        ms_design_gather(&first->regression->design, j, order, taylor->centres[j],
                         1 / taylor->scales[j], ms_matrix_column(taylor->columns, j));
    }
    MS_ALLOC(task, arena, taylor->y, order.count);
    ms_rows_gather(order, target->y, taylor->y);
    if (target->weights) {
        MS_ALLOC(task, arena, taylor->weights, order.count);
        ms_rows_gather(order, target->weights, taylor->weights);
    }
    return MODSEL_OK;
}

static ms_status bound_remainders(ms_task *task, ms_taylor *taylor, bool *usable)
{
    const size_t n = taylor->width;
    double root[MAX_WIDTH * MAX_WIDTH], inverse[MAX_WIDTH * MAX_WIDTH] = {0};
    ms_taylor_value value;
    ms_taylor_evaluate(taylor, 0, taylor->point, &value);
    for (size_t j = 0; j < n; j++) {
        value.hessian[j][j] += MS_TAYLOR_JITTER;
        memcpy(ms_matrix_column(taylor->metric, j), value.hessian[j], n * sizeof(double));
        inverse[j * n + j] = 1;
    }
    memcpy(root, taylor->metric.values, n * n * sizeof *root);
    const ms_matrix factor = {root, n, n, n}, whitening = {inverse, n, n, n};
    *usable = ms_matrix_cholesky(factor);
    if (!*usable)
        return MODSEL_OK;
    ms_triangle_solve_many(factor, MS_PLAIN, whitening);
    return run_pass(task, (pass){taylor, whitening}, taylor->remainders);
}

ms_status ms_taylor_new(ms_task *task, size_t count, const ms_problem *const *problems,
                        double intercept, ms_arena *arena, ms_taylor *taylor, bool *usable)
{
    const size_t width = problems[0]->regression->count + 1;
    *taylor = (ms_taylor){.width = width, .problem_count = count, .problems = problems};
    taylor->point[width - 1] = intercept;
    MS_TRY(list_terms(task, taylor, arena));
    MS_TRY(gather_rows(task, taylor, arena));
    MS_TRY(ms_matrix_new(task, arena, width, width, &taylor->metric));
    MS_TRY(
        ms_matrix_new(task, arena, taylor->term_count, taylor->segments.count, &taylor->moments));
    MS_TRY(ms_matrix_new(task, arena, taylor->term_count, count, &taylor->losses));
    MS_TRY(ms_matrix_new(task, arena, taylor->term_count, count, &taylor->remainders));
    MS_TRY(ms_taylor_expand(task, taylor));
    return bound_remainders(task, taylor, usable);
}

static void find_changes(const ms_taylor *taylor, const double *coefficients, double *changes)
{
    for (size_t j = 0; j < taylor->width; j++)
        changes[j] = coefficients[j] - taylor->point[j];
    changes[taylor->width] = 1;
}

void ms_taylor_evaluate(const ms_taylor *taylor, size_t problem, const double *coefficients,
                        ms_taylor_value *value)
{
    const double *polynomial = ms_matrix_column(taylor->losses, problem);
    double x[MAX_WIDTH + 1], first[MAX_WIDTH + 1] = {0}, second[MAX_WIDTH + 1][MAX_WIDTH + 1] = {0};
    double loss = 0;
    find_changes(taylor, coefficients, x);
    for (size_t t = 0; t < taylor->term_count; t++) {
        const uint8_t *index = taylor->terms[t].index;
        const size_t i = index[0], j = index[1], k = index[2], l = index[3];
        const double c = polynomial[t], ij = c * x[i] * x[j], kl = c * x[k] * x[l];
        loss += ij * x[k] * x[l];
        first[i] += kl * x[j];
        first[j] += kl * x[i];
        first[k] += ij * x[l];
        first[l] += ij * x[k];
        second[i][j] += kl;
        second[k][l] += ij;
        second[i][k] += c * x[j] * x[l];
        second[i][l] += c * x[j] * x[k];
        second[j][k] += c * x[i] * x[l];
        second[j][l] += c * x[i] * x[k];
    }
    value->loss = loss;
    for (size_t j = 0; j < taylor->width; j++) {
        value->gradient[j] = first[j];
        for (size_t i = 0; i < taylor->width; i++)
            value->hessian[j][i] = second[i][j] + second[j][i];
    }
}

double ms_taylor_error(const ms_taylor *taylor, size_t problem, const double *coefficients)
{
    const double *polynomial = ms_matrix_column(taylor->remainders, problem);
    double x[MAX_WIDTH + 1], sum = 0;
    find_changes(taylor, coefficients, x);
    for (size_t t = 0; t < taylor->term_count; t++) {
        const uint8_t *index = taylor->terms[t].index;
        sum += polynomial[t] * (x[index[0]] * x[index[1]]) * (x[index[2]] * x[index[3]]);
    }
    return fabs(sum);
}
