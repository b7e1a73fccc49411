/* The values of products of factors on the sample's rows. */
#include "search/discover/products/product.h"

#include "expr/kernels/kernels.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A base of 0 has the logarithm of this share of the base's largest value. */
static const double ZERO_SHARE = 1e-12;
/* A product has the signs of y if their correlation, weighted by y^2, is at least this. */
static const double SIGN_AGREEMENT = 0.8;
/* Costs in passes over a column. */
static const double FUNCTION_WORK = 8;

static ms_status add_base(ms_task *task, ms_arena *arena, ms_product_space *space, ms_op op,
                          size_t left, size_t right)
{
    const double *const *x = space->input->sample->variables;
    if ((op != MS_OP_VARIABLE && !ms_proposer_allows(space->input, op)) ||
        (left != right && !ms_proposer_allows(space->input, MS_OP_SUB)))
        return MODSEL_OK;
    bool is_reversed = ms_dot(space->rows, space->root_weights, x[left]) <
                       ms_dot(space->rows, space->root_weights, x[right]);
    ms_product_base base = {
        .op = op, .left = is_reversed ? right : left, .right = is_reversed ? left : right};
    MS_ALLOC(task, arena, base.values, space->rows);
    MS_ALLOC(task, arena, base.logs, space->rows);
    for (size_t i = 0; i < space->rows; i++)
        base.values[i] = x[base.left][i] - (left == right ? 0 : x[base.right][i]);
    if (op != MS_OP_VARIABLE)
        ms_kernels_map(op, space->rows, base.values, base.values);
    double largest = DBL_MIN / ZERO_SHARE;
    for (size_t i = 0; i < space->rows; i++) {
        if (!isfinite(base.values[i]))
            return MODSEL_OK;
        largest = fmax(largest, fabs(base.values[i]));
        base.has_negatives |= base.values[i] < 0;
    }
    for (size_t i = 0; i < space->rows; i++)
        base.logs[i] = log(base.values[i] == 0 ? ZERO_SHARE * largest : fabs(base.values[i]));
    space->bases[space->base_count++] = base;
    return MODSEL_OK;
}

ms_status ms_product_space_init(ms_task *task, const ms_proposer_input *input, ms_arena *arena,
                                ms_product_space *space)
{
    const ms_law_sample *sample = input->sample;
    size_t count = sample->variable_count;
    space->input = input;
    space->rows = sample->rows;
    space->variable_count = count;
    for (size_t i = 0; i < sample->rows; i++) {
        space->root_weights[i] = sqrt(sample->weights[i]);
        space->total += sample->weights[i] * sample->y[i] * sample->y[i];
    }
    static const ms_op functions[] = {MS_OP_VARIABLE, MS_OP_COS, MS_OP_SIN, MS_OP_LOG};
    MS_ALLOC(task, arena, space->bases, count * (count + MS_COUNT_OF(functions)));
    for (size_t f = 0; f < MS_COUNT_OF(functions); f++)
        for (size_t v = 0; v < count; v++)
            MS_TRY(add_base(task, arena, space, functions[f], v, v));
    for (size_t v = 0; v < count; v++)
        for (size_t other = 0; other < v; other++) {
            MS_TRY(add_base(task, arena, space, MS_OP_VARIABLE, v, other));
            MS_TRY(add_base(task, arena, space, MS_OP_COS, v, other));
        }
    return ms_matrix_new(task, arena, sample->rows, MS_PRODUCT_MAX_FREE + 1, &space->jacobian);
}

bool ms_product_term_multiply(ms_product_term *term, size_t base, double exponent)
{
    size_t p = 0;
    while (p < term->count && term->powers[p].base != base)
        p++;
    if (p == MS_TERM_MAX_POWERS)
        return false;
    if (p == term->count)
        term->powers[term->count++] = (ms_product_power){.base = base};
    term->powers[p].exponent.value += exponent;
    return true;
}

static void multiply_by_signs(size_t rows, const double *restrict of, double *restrict values)
{
    for (size_t i = 0; i < rows; i++)
        values[i] *= copysign(1, of[i]);
}

/* Writes the logarithm of the term's absolute value. */
static void term_logs(ms_product_space *space, const ms_product_term *term, double *logs)
{
    double constant = log(fabs(term->coefficient.value));
    for (size_t i = 0; i < space->rows; i++)
        logs[i] = constant;
    for (const ms_product_power *power = term->powers; power < term->powers + term->count; power++)
        if (power->exponent.value != 0)
            ms_axpy(space->rows, power->exponent.value, space->bases[power->base].logs, logs);
    space->work += (double)term->count;
}

static void apply_base_signs(const ms_product_space *space, const ms_product_term *term,
                             double *values)
{
    for (const ms_product_power *power = term->powers; power < term->powers + term->count; power++)
        if (space->bases[power->base].has_negatives && ms_is_odd(power->exponent.value))
            multiply_by_signs(space->rows, space->bases[power->base].values, values);
}

static void map(ms_product_space *space, ms_op op, const double *x, double *out)
{
    ms_kernels_map(op, space->rows, x, out);
    space->work += FUNCTION_WORK;
}

void ms_product_term_values(ms_product_space *space, const ms_product_term *term, double *values)
{
    if (term->count == 0) {
        for (size_t i = 0; i < space->rows; i++)
            values[i] = term->coefficient.value;
        return;
    }
    term_logs(space, term, values);
    map(space, MS_OP_EXP, values, values);
    if (term->coefficient.value < 0)
        for (size_t i = 0; i < space->rows; i++)
            values[i] = -values[i];
    apply_base_signs(space, term, values);
}

int ms_factor_apply(ms_product_space *space, ms_factor_kind kind, double floor,
                    ms_factor_values *values)
{
    static const ms_op functions[MS_FACTOR_KINDS] = {[MS_FACTOR_EXP_LESS_ONE] = MS_OP_EXPM1,
                                                     [MS_FACTOR_EXP_PLUS_ONE] = MS_OP_EXP,
                                                     [MS_FACTOR_LOG] = MS_OP_LOG,
                                                     [MS_FACTOR_SINE] = MS_OP_SIN,
                                                     [MS_FACTOR_SINC] = MS_OP_SINC,
                                                     [MS_FACTOR_COSH] = MS_OP_COSH,
                                                     [MS_FACTOR_TANH] = MS_OP_TANH,
                                                     [MS_FACTOR_EXP_OF_EXP] = MS_OP_EXP,
                                                     [MS_FACTOR_EXP_OF_INVERSE] = MS_OP_INV};
    size_t rows = space->rows;
    double *g = ms_factor_is_power(kind) ? values->g : values->h;
    if (kind == MS_FACTOR_SUM || kind == MS_FACTOR_EXP)
        memcpy(g, values->u, rows * sizeof *g);
    else
        map(space, functions[kind], values->u, g);
    if (!ms_factor_is_power(kind))
        return 1;
    if (kind == MS_FACTOR_EXP_PLUS_ONE)
        for (size_t i = 0; i < rows; i++)
            g[i] += 1;
    size_t negatives = 0, positives = 0;
    for (size_t i = 0; i < rows; i++) {
        values->h[i] = fabs(g[i]);
        negatives += g[i] < 0;
        positives += g[i] > 0;
    }
    int sign = negatives == 0 ? 1 : positives == 0 ? -1 : 0;
    double least = DBL_MIN;
    if (sign == 0 && floor > 0)
        least = floor * ms_dot(rows, values->h, space->input->sample->weights) / (double)rows;
    for (size_t i = 0; i < rows; i++)
        values->h[i] += least;
    map(space, MS_OP_LOG, values->h, values->h);
    return sign;
}

int ms_factor_evaluate(ms_product_space *space, const ms_product_factor *factor, double floor,
                       ms_factor_values *values)
{
    memset(values->u, 0, space->rows * sizeof *values->u);
    for (size_t t = 0; t < factor->count; t++) {
        ms_product_term_values(space, &factor->terms[t], values->terms[t]);
        ms_axpy(space->rows, 1, values->terms[t], values->u);
    }
    return ms_factor_apply(space, factor->kind, floor, values);
}

void ms_factor_slopes(ms_product_space *space, ms_factor_kind kind, const ms_factor_values *values,
                      double *slopes)
{
    if (kind == MS_FACTOR_SINE || kind == MS_FACTOR_SINC || kind == MS_FACTOR_COSH)
        map(space, kind == MS_FACTOR_COSH ? MS_OP_SINH : MS_OP_COS, values->u, slopes);
    for (size_t i = 0; i < space->rows; i++) {
        double g = values->g[i], h = values->h[i];
        double slope = kind == MS_FACTOR_EXP_LESS_ONE                     ? g + 1
                       : kind == MS_FACTOR_EXP_PLUS_ONE                   ? g - 1
                       : kind == MS_FACTOR_LOG                            ? 1 / values->u[i]
                       : kind == MS_FACTOR_SINE || kind == MS_FACTOR_COSH ? slopes[i]
                       : kind == MS_FACTOR_SINC           ? (slopes[i] - g) / values->u[i]
                       : kind == MS_FACTOR_TANH           ? 1 - g * g
                       : kind == MS_FACTOR_EXP_OF_EXP     ? h
                       : kind == MS_FACTOR_EXP_OF_INVERSE ? -h * h
                                                          : 1;
        slopes[i] = !ms_factor_is_power(kind) ? slope : g == 0 ? 0 : slope / g;
    }
    space->work += FUNCTION_WORK;
}

/* Compares the product's signs, which `space->signs` holds but for that of the scale, with y's. */
static void set_response(ms_product_space *space, ms_product *product)
{
    const ms_law_sample *sample = space->input->sample;
    double agreement = 0, total = 0;
    for (size_t i = 0; i < space->rows; i++) {
        double y = sample->y[i] - product->offset.value;
        agreement += sample->weights[i] * space->signs[i] * y * fabs(y);
        total += sample->weights[i] * y * y;
    }
    product->lacks_signs = fabs(agreement) < SIGN_AGREEMENT * total;
    double *scale = &product->monomial.coefficient.value;
    *scale = copysign(*scale, agreement);
    for (size_t i = 0; i < space->rows; i++) {
        double y = sample->y[i] - product->offset.value;
        space->signs[i] = copysign(1, product->lacks_signs ? y : space->signs[i] * agreement);
        space->response[i] = space->signs[i] * y;
    }
}

void ms_product_evaluate(ms_product_space *space, ms_product *product)
{
    size_t rows = space->rows;
    term_logs(space, &product->monomial, space->log_fitted);
    for (size_t i = 0; i < rows; i++)
        space->signs[i] = 1;
    apply_base_signs(space, &product->monomial, space->signs);
    for (size_t k = 0; k < product->count; k++) {
        ms_product_factor *factor = &product->factors[k];
        factor->sign = ms_factor_evaluate(space, factor, 0, &space->factors[k]);
        ms_axpy(rows, factor->power.value, space->factors[k].h, space->log_fitted);
        if (factor->sign == 0 && (ms_is_odd(factor->power.value) || fabs(factor->power.value) < 1))
            multiply_by_signs(rows, space->factors[k].g, space->signs);
    }
    map(space, MS_OP_EXP, space->log_fitted, space->fitted);
    set_response(space, product);
    double rss = 0;
    for (size_t i = 0; i < rows; i++) {
        double residual = space->root_weights[i] * (space->response[i] - space->fitted[i]);
        rss += residual * residual;
    }
    product->rss = isfinite(rss) ? rss : INFINITY;
    space->work += 2 * FUNCTION_WORK;
}

void ms_product_remove(ms_product *product, size_t k)
{
    product->count--;
    memmove(&product->factors[k], &product->factors[k + 1],
            (product->count - k) * sizeof *product->factors);
}

static uint64_t constant_hash(uint64_t hash, ms_product_constant constant)
{
    double value = constant.is_free ? INFINITY : constant.value + 0.0;
    return ms_hash(hash, &value, sizeof value);
}

/* Sums of hashes make the order of powers, terms and factors immaterial. */
static uint64_t term_hash(const ms_product_term *term)
{
    uint64_t sum = term->coefficient.value < 0;
    for (const ms_product_power *power = term->powers; power < term->powers + term->count; power++)
        if (power->exponent.value != 0)
            sum += constant_hash(power->base, power->exponent);
    return ms_hash(0, &sum, sizeof sum);
}

uint64_t ms_factor_hash(const ms_product_factor *factor)
{
    uint64_t sum = 0;
    for (size_t t = factor->kind == MS_FACTOR_SINE; t < factor->count; t++)
        sum += term_hash(&factor->terms[t]);
    return ms_hash(factor->kind, &sum, sizeof sum);
}

uint64_t ms_product_hash(const ms_product *product)
{
    uint64_t sum = product->offset.is_free;
    for (size_t k = 0; k < product->count; k++)
        sum += ms_factor_hash(&product->factors[k]);
    return sum;
}
