/* Least squares for products of factors, and the rounding of their constants. */
#include "search/discover/products/product.h"

#include "numeric/cholesky.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The damping starts low, since logarithms of variables are collinear with the constant. */
static const double FIRST_DAMPING = 1e-6, LEAST_DAMPING = 1e-12, MOST_DAMPING = 10;
static const double DAMPING_RISE = 20, DAMPING_FALL = 10;
/* A fit ends when a step gains less than this many times the variance of the noise. */
static const double CONVERGED = 0.05;
/* Roughly the nats of description that a free constant costs. */
static const double CONSTANT_NATS = 4;

typedef enum { OFFSET, SCALE, COEFFICIENT, SHIFT, PHASE, EXPONENT, POWER, RATE } constant_role;

/* A free constant. */
typedef struct {
    ms_product_constant *constant;
    constant_role role;
    const ms_product_factor *factor; /* NULL outside the factors */
    size_t term, base;
} unknown;

typedef struct {
    size_t count;
    unknown items[MS_PRODUCT_MAX_FREE];
} unknowns;

typedef struct {
    double values[(MS_PRODUCT_MAX_FREE + 1) * (MS_PRODUCT_MAX_FREE + 1)];
} square;

static ms_matrix matrix_of(square *storage, size_t size)
{
    return (ms_matrix){storage->values, size, size, MS_PRODUCT_MAX_FREE + 1};
}

static bool has_free_exponent(const ms_product_factor *factor)
{
    for (const ms_product_term *term = factor->terms; term < factor->terms + factor->count; term++)
        for (size_t p = 0; p < term->count; p++)
            if (term->powers[p].exponent.is_free)
                return true;
    return false;
}

/* A constant that trades off against exponents is fitted through its logarithm. */
static bool is_logarithmic(const unknown *item)
{
    return item->role == SCALE || item->role == COEFFICIENT ||
           (item->role == RATE && has_free_exponent(item->factor));
}

static void add_unknown(unknowns *list, unknown item)
{
    if (item.constant->is_free && list->count < MS_PRODUCT_MAX_FREE)
        list->items[list->count++] = item;
}

static void add_term(unknowns *list, ms_product_term *term, constant_role role,
                     const ms_product_factor *factor, size_t index)
{
    add_unknown(list, (unknown){&term->coefficient, role, factor, index, 0});
    for (ms_product_power *power = term->powers; power < term->powers + term->count; power++)
        add_unknown(list, (unknown){&power->exponent, EXPONENT, factor, index, power->base});
}

static void list_unknowns(ms_product *product, unknowns *list)
{
    list->count = 0;
    add_term(list, &product->monomial, SCALE, NULL, 0);
    add_unknown(list, (unknown){.constant = &product->offset, .role = OFFSET});
    for (size_t k = 0; k < product->count; k++) {
        ms_product_factor *factor = &product->factors[k];
        ms_factor_kind kind = factor->kind;
        add_unknown(
            list, (unknown){&factor->power, ms_factor_is_power(kind) ? POWER : RATE, factor, 0, 0});
        for (size_t t = 0; t < factor->count; t++) {
            constant_role role = factor->terms[t].count > 0 || ms_factor_is_homogeneous(kind)
                                     ? COEFFICIENT
                                 : kind == MS_FACTOR_SINE ? PHASE
                                                          : SHIFT;
            add_term(list, &factor->terms[t], role, factor, t);
        }
    }
}

static void move(const unknown *item, double step)
{
    double *value = &item->constant->value;
    *value = is_logarithmic(item) ? *value * exp(step) : *value + step;
}

static void multiply(size_t rows, const double *a, const double *b, double *out)
{
    for (size_t i = 0; i < rows; i++)
        out[i] = a[i] * b[i];
}

static void rescale(size_t rows, double scale, double *values)
{
    for (size_t i = 0; i < rows; i++)
        values[i] *= scale;
}

ms_matrix ms_product_jacobian(ms_product_space *space, ms_product *product,
                              const double *root_weights)
{
    size_t rows = space->rows;
    unknowns list;
    list_unknowns(product, &list);
    ms_sample_column slopes[MS_PRODUCT_MAX_FACTORS];
    for (size_t k = 0; k < product->count; k++) {
        ms_factor_slopes(space, product->factors[k].kind, &space->factors[k], slopes[k]);
        multiply(rows, slopes[k], root_weights, slopes[k]);
        rescale(rows, product->factors[k].power.value, slopes[k]);
    }
    for (size_t j = 0; j < list.count; j++) {
        const unknown *item = &list.items[j];
        double *column = ms_matrix_column(space->jacobian, j);
        size_t k = item->factor ? (size_t)(item->factor - product->factors) : 0;
        if (item->role == OFFSET)
            multiply(rows, space->root_weights, space->signs, column);
        else if (!item->factor)
            memcpy(column, root_weights, rows * sizeof *column);
        else if (item->role == POWER || item->role == RATE)
            multiply(rows, root_weights, space->factors[k].h, column);
        else if (item->role == SHIFT || item->role == PHASE)
            memcpy(column, slopes[k], rows * sizeof *column);
        else
            multiply(rows, slopes[k], space->factors[k].terms[item->term], column);
        if (item->role == EXPONENT)
            multiply(rows, column, space->bases[item->base].logs, column);
        if (item->role == RATE && is_logarithmic(item))
            rescale(rows, item->constant->value, column);
    }
    space->work += 2 * (double)list.count;
    return ms_matrix_part(space->jacobian, 0, rows, 0, list.count);
}

void ms_product_linearise(const ms_product_space *space, bool about_data, ms_log_problem *problem)
{
    for (size_t i = 0; i < space->rows; i++) {
        double y = space->response[i];
        double at = about_data ? fmax(y, 0) : space->fitted[i];
        double response = at == 0 ? 0 : at * log(at) + y - at;
        problem->root_weights[i] = space->root_weights[i] * at;
        problem->response[i] = space->root_weights[i] * response;
    }
}

void ms_product_release(ms_product *product)
{
    product->monomial.coefficient.is_free = true;
    for (size_t v = 0; v < product->monomial.count; v++)
        product->monomial.powers[v].exponent.is_free = true;
    for (size_t k = 0; k < product->count; k++) {
        ms_product_factor *factor = &product->factors[k];
        factor->power.is_free = true;
        for (size_t t = 0; t < factor->count; t++)
            factor->terms[t].coefficient.is_free = t > 0 || !ms_factor_is_homogeneous(factor->kind);
    }
}

void ms_factor_release(const ms_product_space *space, ms_product_factor *factor, bool widens)
{
    for (ms_product_term *term = factor->terms; term < factor->terms + factor->count; term++) {
        /* The monomial outside a power of a sum makes one term's exponents redundant. */
        if (term->count == 0 || (factor->kind == MS_FACTOR_SUM && term == factor->terms))
            continue;
        bool is_present[MS_SAMPLE_MAX_VARIABLES] = {0};
        for (ms_product_power *power = term->powers; power < term->powers + term->count; power++) {
            power->exponent.is_free = !space->bases[power->base].has_negatives;
            if (power->base < space->variable_count)
                is_present[power->base] = true;
        }
        for (size_t v = 0; widens && v < space->variable_count; v++)
            if (!is_present[v] && !space->bases[v].has_negatives &&
                term->count < MS_TERM_MAX_POWERS)
                term->powers[term->count++] =
                    (ms_product_power){.base = v, .exponent.is_free = true};
    }
}

/* The normal equations of the Jacobian's first `count` columns, with the next as the response. */
static void cross_products(ms_product_space *space, size_t count, square *gram)
{
    ms_matrix columns = ms_matrix_part(space->jacobian, 0, space->rows, 0, count + 1);
    ms_matrix_gram(columns, MS_TRANSPOSED, 0, matrix_of(gram, count + 1));
    space->work += (double)(count * (count + 8)) / 2;
}

static bool factor_damped(square *gram, size_t count, double damping, square *root)
{
    for (size_t j = 0; j < count; j++) {
        double *column = ms_matrix_column(matrix_of(root, count), j);
        memcpy(column, ms_matrix_column(matrix_of(gram, count), j), (j + 1) * sizeof *column);
        column[j] = column[j] * (1 + damping) + DBL_MIN;
    }
    return ms_matrix_cholesky(matrix_of(root, count));
}

static bool solve_damped(square *gram, size_t count, double damping, double *solution)
{
    square root;
    if (!factor_damped(gram, count, damping, &root))
        return false;
    memcpy(solution, ms_matrix_column(matrix_of(gram, count), count), count * sizeof *solution);
    ms_cholesky_solve(matrix_of(&root, count), solution);
    return true;
}

void ms_product_start(ms_product_space *space, const ms_log_problem *problem, ms_product *product)
{
    size_t rows = space->rows, variables = space->variable_count;
    size_t count = 1 + variables + product->count;
    ms_matrix columns = space->jacobian;
    memcpy(columns.values, problem->root_weights, rows * sizeof *columns.values);
    for (size_t v = 0; v < variables; v++)
        multiply(rows, problem->root_weights, space->bases[v].logs,
                 ms_matrix_column(columns, 1 + v));
    double *response = ms_matrix_column(columns, count);
    memcpy(response, problem->response, rows * sizeof *response);
    for (size_t k = 0; k < product->count; k++) {
        const ms_product_factor *factor = &product->factors[k];
        double *column = ms_matrix_column(columns, 1 + variables + k);
        ms_factor_evaluate(space, factor, MS_SCREEN_FLOOR, &space->factors[k]);
        multiply(rows, problem->root_weights, space->factors[k].h, column);
        if (!factor->power.is_free) {
            ms_axpy(rows, -factor->power.value, column, response);
            memset(column, 0, rows * sizeof *column);
        }
    }
    square gram;
    double solution[MS_PRODUCT_MAX_FREE];
    cross_products(space, count, &gram);
    if (!solve_damped(&gram, count, LEAST_DAMPING, solution))
        return;
    product->monomial.coefficient.value = exp(solution[0]);
    for (size_t v = 0; v < variables; v++)
        product->monomial.powers[v].exponent.value = solution[1 + v];
    for (size_t k = 0; k < product->count; k++)
        if (product->factors[k].power.is_free)
            product->factors[k].power.value = solution[1 + variables + k];
}

static void normal_equations(ms_product_space *space, ms_product *product, square *gram)
{
    ms_sample_column root_weights;
    multiply(space->rows, space->root_weights, space->fitted, root_weights);
    size_t count = ms_product_jacobian(space, product, root_weights).columns;
    double *residuals = ms_matrix_column(space->jacobian, count);
    for (size_t i = 0; i < space->rows; i++)
        residuals[i] = space->root_weights[i] * (space->response[i] - space->fitted[i]);
    cross_products(space, count, gram);
}

/* Takes a damped step, and restores the constants if the sum of squares then exceeds `rss`. */
static bool try_step(ms_product_space *space, const unknowns *list, square *gram, double damping,
                     double rss, ms_product *product)
{
    double values[MS_PRODUCT_MAX_FREE], steps[MS_PRODUCT_MAX_FREE];
    size_t count = list->count;
    if (!solve_damped(gram, count, damping, steps))
        return false;
    for (size_t j = 0; j < count; j++) {
        values[j] = list->items[j].constant->value;
        move(&list->items[j], steps[j]);
    }
    ms_product_evaluate(space, product);
    if (product->rss <= rss)
        return true;
    for (size_t j = 0; j < count; j++)
        list->items[j].constant->value = values[j];
    return false;
}

void ms_product_fit(ms_product_space *space, size_t iterations, ms_product *product)
{
    unknowns list;
    list_unknowns(product, &list);
    ms_product_evaluate(space, product);
    double damping = FIRST_DAMPING;
    for (size_t iteration = 0; iteration < iterations && isfinite(product->rss); iteration++) {
        square gram;
        normal_equations(space, product, &gram);
        double before = product->rss;
        while (!try_step(space, &list, &gram, damping, before, product)) {
            damping *= DAMPING_RISE;
            if (damping > MOST_DAMPING) {
                ms_product_evaluate(space, product);
                return;
            }
        }
        if ((before - product->rss) * (double)space->rows <= CONVERGED * before)
            return;
        damping = fmax(damping / DAMPING_FALL, LEAST_DAMPING);
    }
}

/* A simple value for a constant, the step to it, and the nats that it saves. */
typedef struct {
    double value, step, saving;
} rounding;

/* A power of something negative must be whole. */
static bool must_be_whole(const ms_product_space *space, const unknown *item)
{
    return (item->role == EXPONENT && space->bases[item->base].has_negatives) ||
           (item->role == POWER && item->factor->sign == 0);
}

static double net_saving(rounding choice, double variance)
{
    return choice.saving - choice.step * choice.step / (2 * variance);
}

static rounding best_rounding(const ms_product_space *space, const unknown *item, double variance)
{
    double value = item->constant->value;
    if (item->role == SCALE)
        return (rounding){.saving = -INFINITY};
    if (item->role == COEFFICIENT || item->role == RATE) {
        double one = copysign(1, value);
        return (rounding){one, is_logarithmic(item) ? -log(fabs(value)) : one - value,
                          CONSTANT_NATS + MS_NODE_NATS};
    }
    if (item->role == PHASE) {
        double nearest = round(value / M_PI_2) * M_PI_2;
        return (rounding){nearest, nearest - value, CONSTANT_NATS + 2 * MS_NODE_NATS};
    }
    if (item->role == OFFSET || item->role == SHIFT)
        return (rounding){0, -value, CONSTANT_NATS + 2 * MS_NODE_NATS};
    double unit = must_be_whole(space, item) ? 1 : 0.5, nearest = round(value / unit) * unit;
    const double choices[] = {nearest, round(value), copysign(1, value), 0};
    rounding best = {.saving = -INFINITY};
    for (size_t c = 0; c < MS_COUNT_OF(choices); c++) {
        double size = fabs(choices[c]);
        if (size == 0 && item->role == POWER)
            continue;
        double nodes = size == 0     ? 4
                       : size == 1   ? 2
                       : size == 2   ? 1
                       : size == 0.5 ? 0.5
                                     : -log(size) / MS_NODE_NATS;
        rounding choice = {choices[c], choices[c] - value, CONSTANT_NATS + nodes * MS_NODE_NATS};
        if (net_saving(choice, variance) > net_saving(best, variance))
            best = choice;
    }
    return best;
}

static bool estimate_covariance(ms_product_space *space, ms_product *product, size_t count,
                                square *covariance)
{
    square gram;
    normal_equations(space, product, &gram);
    if (!factor_damped(&gram, count, LEAST_DAMPING, covariance))
        return false;
    ms_cholesky_invert(matrix_of(covariance, count));
    ms_matrix_mirror(matrix_of(covariance, count));
    space->work += (double)(count * count);
    return true;
}

/* Fixes a constant that has a simple value within reach, and moves the others to
 * their estimates given that one. Returns false once none is left to try. */
static bool round_one(ms_product_space *space, ms_rounding_order order, ms_product *product,
                      unknowns *refused)
{
    unknowns list;
    square covariance;
    list_unknowns(product, &list);
    if (!isfinite(product->rss) || !estimate_covariance(space, product, list.count, &covariance))
        return false;
    double least_rss = MS_EXACT_SHARE * space->total, rows = (double)space->rows;
    double noise = (product->rss + least_rss) / rows, earliest = INFINITY;
    size_t chosen = list.count;
    rounding choice = {0};
    for (size_t j = 0; j < list.count; j++) {
        double variance = noise * ms_matrix_column(matrix_of(&covariance, list.count), j)[j];
        rounding best = best_rounding(space, &list.items[j], variance);
        bool is_open = net_saving(best, variance) > 0 || must_be_whole(space, &list.items[j]);
        for (size_t r = 0; r < refused->count; r++)
            is_open &= refused->items[r].constant != list.items[j].constant;
        /* Exponents settle the form, and coefficients depend on units, so those wait. */
        bool waits = list.items[j].role != EXPONENT && list.items[j].role != POWER;
        double turn = order == MS_ROUND_MOST_SAVING ? -net_saving(best, variance)
                      : waits                       ? DBL_MAX
                                                    : variance;
        if (is_open && turn < earliest)
            chosen = j, choice = best, earliest = turn;
    }
    if (chosen == list.count)
        return false;
    ms_product before = *product;
    bool is_forced = must_be_whole(space, &list.items[chosen]);
    const double *column = ms_matrix_column(matrix_of(&covariance, list.count), chosen);
    for (size_t j = 0; j < list.count; j++)
        move(&list.items[j], choice.step * column[j] / column[chosen]);
    *list.items[chosen].constant = (ms_product_constant){choice.value, false};
    ms_product_evaluate(space, product);
    double expected = before.rss + choice.step * choice.step / column[chosen];
    if (product->rss > expected + noise / 2)
        ms_product_fit(space, MS_SHORT_FIT, product);
    if (!is_forced &&
        rows / 2 * log((product->rss + least_rss) / (before.rss + least_rss)) > choice.saving) {
        *product = before;
        ms_product_evaluate(space, product);
        add_unknown(refused, list.items[chosen]);
    }
    return refused->count < MS_PRODUCT_MAX_FREE;
}

static void drop_zeros(ms_product_factor *factor)
{
    size_t terms = 0;
    for (size_t t = 0; t < factor->count; t++) {
        ms_product_term *term = &factor->terms[t];
        size_t powers = 0;
        for (size_t p = 0; p < term->count; p++)
            if (term->powers[p].exponent.value != 0)
                term->powers[powers++] = term->powers[p];
        term->count = powers;
        bool is_phase = factor->kind == MS_FACTOR_SINE && t == 0;
        double *value = &term->coefficient.value;
        if (is_phase) /* whole turns of pi change only the sign */
            *value = term->coefficient.is_free ? remainder(*value, M_PI)
                                               : M_PI_2 * ms_is_odd(*value / M_PI_2);
        if (is_phase || *value != 0)
            factor->terms[terms++] = *term;
    }
    factor->count = terms;
}

void ms_product_round(ms_product_space *space, ms_rounding_order order, ms_product *product)
{
    unknowns refused = {0};
    ms_product_evaluate(space, product);
    while (round_one(space, order, product, &refused))
        continue;
    for (size_t k = 0; k < product->count; k++)
        drop_zeros(&product->factors[k]);
    ms_product_fit(space, MS_SHORT_FIT, product);
}
