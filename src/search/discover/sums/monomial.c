#include "search/discover/sums/monomial.h"

#include "expr/kernels/kernels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static ms_status add_variable(ms_task *task, ms_power_table *table, size_t v, ms_arena *arena)
{
    const ms_proposer_input *input = table->input;
    const double *x = input->sample->variables[v];
    double low = INFINITY, high = -INFINITY;
    for (size_t i = 0; i < table->rows; i++) {
        low = fmin(low, x[i]);
        high = fmax(high, x[i]);
    }
    bool has_roots =
        table->terms >= MS_TERMS_FRACTIONAL_POWERS && low >= 0 &&
        (ms_proposer_allows(input, MS_OP_SQRT) || ms_proposer_allows(input, MS_OP_POW));
    bool has_inverse = table->terms >= MS_TERMS_WHOLE_POWERS && (low > 0 || high < 0) &&
                       ms_proposer_allows(input, MS_OP_DIV);
    for (int h = has_inverse ? -MS_MONOMIAL_MAX_HALVES : 0; h <= MS_MONOMIAL_MAX_HALVES; h++) {
        if (h % 2 && !has_roots)
            continue;
        double *power;
        MS_ALLOC(task, arena, power, table->padded);
        for (size_t i = 0; i < table->padded; i++)
            power[i] = pow(x[i < table->rows ? i : 0], h / 2.0);
        table->powers[v][h + MS_MONOMIAL_MAX_HALVES] = power;
    }
    if (low > 0) {
        double *logs;
        MS_ALLOC(task, arena, logs, table->padded);
        ms_kernels_map(MS_OP_LOG, table->padded, ms_power_at(table, v, 2), logs);
        table->logs[v] = logs;
    }
    return MODSEL_OK;
}

ms_status ms_power_table_new(ms_task *task, const ms_proposer_input *input, ms_term_class terms,
                             ms_arena *arena, ms_power_table *table)
{
    const ms_law_sample *sample = input->sample;
    *table = (ms_power_table){.input = input,
                              .terms = terms,
                              .rows = sample->rows,
                              .padded = ms_round_up(sample->rows, MS_LANES),
                              .variable_count = sample->variable_count};
    MS_ALLOC(task, arena, table->root_weights, table->padded);
    MS_ALLOC(task, arena, table->y, table->padded);
    for (size_t i = 0; i < table->rows; i++) {
        table->root_weights[i] = sqrt(sample->weights[i]);
        table->y[i] = table->root_weights[i] * sample->y[i];
    }
    for (size_t v = 0; v < table->variable_count; v++)
        MS_TRY(add_variable(task, table, v, arena));
    return MODSEL_OK;
}

ms_monomial ms_monomial_times(ms_monomial a, ms_monomial b, int power)
{
    for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
        a.halves[v] = (int8_t)(a.halves[v] + power * b.halves[v]);
    return a;
}

bool ms_monomial_is_one(ms_monomial monomial)
{
    return memcmp(&monomial, &(ms_monomial){0}, sizeof monomial) == 0;
}

bool ms_monomial_evaluate(const ms_power_table *table, ms_monomial monomial, double *values)
{
    const size_t n = table->padded;
    memcpy(values, ms_power_at(table, 0, 0), n * sizeof *values);
    for (size_t v = 0; v < table->variable_count; v++) {
        if (!monomial.halves[v])
            continue;
        const double *power = ms_power_at(table, v, monomial.halves[v]);
        if (!power)
            return false;
        for (size_t i = 0; i < n; i++)
            values[i] *= power[i];
    }
    return true;
}

size_t ms_monomial_nodes(ms_monomial monomial)
{
    size_t nodes = 0;
    uint32_t seen = 1 << 2;
    for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++) {
        int h = abs(monomial.halves[v]) & 31;
        if (!h)
            continue;
        nodes += seen >> h & 1 ? 2 : h == 1 || h == 4 ? 3 : 4;
        seen |= 1u << h;
    }
    return nodes;
}

static bool is_one(const ms_draft *tree)
{
    return tree->size == 1 && tree->nodes[0].op == MS_OP_NUMBER && tree->nodes[0].value == 1;
}

ms_draft ms_spell_product(ms_draft left, ms_draft right)
{
    return is_one(&left) ? right : is_one(&right) ? left : ms_draft_binary(MS_OP_MUL, left, right);
}

ms_draft ms_spell_power(const ms_proposer_input *input, ms_draft base, int halves)
{
    if (halves == 2)
        return base;
    ms_op op = halves == 1   ? MS_OP_SQRT
               : halves == 4 ? MS_OP_SQUARE
               : halves == 6 ? MS_OP_CUBE
                             : MS_OP_POW;
    if (op != MS_OP_POW && ms_proposer_allows(input, op))
        return ms_draft_unary(op, base);
    if (halves == 1 || ms_proposer_allows(input, MS_OP_POW))
        return ms_draft_binary(MS_OP_POW, base, ms_draft_number(halves / 2.0));
    return ms_spell_product(base, ms_spell_power(input, base, halves - 2));
}

static ms_draft variables_with(ms_monomial monomial, int halves)
{
    ms_draft product = ms_draft_number(1);
    for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
        if (monomial.halves[v] == halves)
            product = ms_spell_product(product, ms_draft_variable(v));
    return product;
}

ms_draft ms_monomial_multiply(const ms_proposer_input *input, ms_draft tree, ms_monomial monomial)
{
    int highest = 0;
    for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
        highest = abs(monomial.halves[v]) > highest ? abs(monomial.halves[v]) : highest;
    ms_draft divisor = ms_draft_number(1);
    for (int h = 1; h <= highest; h++) {
        ms_draft above = variables_with(monomial, h), below = variables_with(monomial, -h);
        if (!is_one(&below) && (h == 2 || is_one(&above)))
            divisor = ms_spell_product(divisor, ms_spell_power(input, below, h));
        else if (!is_one(&below))
            above = ms_draft_binary(MS_OP_DIV, above, below);
        if (!is_one(&above))
            tree = ms_spell_product(tree, ms_spell_power(input, above, h));
    }
    return is_one(&divisor) ? tree : ms_draft_binary(MS_OP_DIV, tree, divisor);
}
