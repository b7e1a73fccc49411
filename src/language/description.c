#include "language/description.h"

#include "base/number.h"

#include <math.h>
#include <stdlib.h>

static bool contains(ms_op_set operators, ms_op op)
{
    return operators >> op & 1;
}

double ms_number_cost(double value)
{
    value = fabs(value);
    if (value == floor(value))
        return value == 0 ? 0 : log(value);
    /* The decimal that was typed is the shortest that reads back as this double. */
    char digits[MS_NUMBER_SIZE];
    ms_number_format(value, digits);
    uint64_t numerator = 0;
    long places = 0;
    const char *next = digits;
    for (bool fraction = false; *next && *next != 'e'; next++) {
        places += fraction;
        if (*next == '.')
            fraction = true;
        else
            numerator = 10 * numerator + (uint64_t)(*next - '0');
    }
    if (*next == 'e')
        places -= strtol(next + 1, NULL, 10);
    long twos = places;
    long fives = places;
    for (; twos > 0 && numerator % 2 == 0; twos--)
        numerator /= 2;
    for (; fives > 0 && numerator % 5 == 0; fives--)
        numerator /= 5;
    return log((double)numerator) + (double)twos * log(2) + (double)fives * log(5);
}

static bool appears_earlier(ms_expr expr, size_t position)
{
    for (size_t i = 0; i < position; i++)
        if (expr.nodes[i].op == MS_OP_VARIABLE && expr.nodes[i].index == expr.nodes[position].index)
            return true;
    return false;
}

ms_structure ms_structure_of(ms_expr expr)
{
    ms_structure structure = {.nodes = expr.count};
    for (size_t i = 0; i < expr.count; i++) {
        const ms_node *node = &expr.nodes[i];
        if (node->op == MS_OP_PAIR) { /* the function above it implies it */
            structure.nodes--;
            continue;
        }
        structure.operators |= ms_op_bit(node->op);
        if (node->op == MS_OP_NUMBER)
            structure.number_cost += ms_number_cost(node->value);
        else if (node->op == MS_OP_VARIABLE)
            structure.variables += !appears_earlier(expr, i);
    }
    return structure;
}

size_t ms_operator_count(ms_op_set operators)
{
    return ms_op_set_size(operators >> MS_OP_NEG);
}

double ms_structure_length(const ms_structure *structure, ms_alphabet alphabet, const ms_data *data)
{
    ms_op_set used = structure->operators;
    size_t operators = ms_operator_count(used);
    size_t variables = structure->variables;
    bool constants = contains(used, MS_OP_NUMBER) || contains(used, MS_OP_PARAMETER);
    if (alphabet == MS_ALPHABET_ALL) {
        operators = operators > data->available_operators ? operators : data->available_operators;
        variables = variables > data->available_variables ? variables : data->available_variables;
        constants = true;
    }
    size_t symbols = operators + variables + constants + contains(used, MS_OP_PI);
    return (double)structure->nodes * log((double)symbols) + structure->number_cost;
}

ms_status ms_estimates_length(ms_task *task, const ms_estimates *estimates, double *residual,
                              double *parameters)
{
    double rows = (double)estimates->rows;
    MS_SCRATCH(scratch);
    double *zeroed = NULL;
    size_t imprecise = 0;
    *residual = estimates->nll;
    *parameters = (double)estimates->noise_count * 0.5 * log(2 * rows / 3);
    for (size_t i = 0; i < estimates->count; i++) {
        double root_information = estimates->root_information[i];
        double steps = fabs(estimates->values[i]) * root_information / sqrt(12);
        if (isnan(root_information)) {
            *parameters += log(rows);
        } else if (steps >= 1) {
            /* ln(I)/2 + ln|theta| - ln(3)/2 nats code a sign and a multiple of sqrt(12/I). */
            *parameters += log(2 * steps);
        } else {
            if (!zeroed)
                zeroed =
                    ms_arena_copy(&scratch, estimates->values, estimates->count, sizeof(double));
            MS_NEED(task, zeroed);
            zeroed[i] = 0;
            imprecise++;
        }
    }
    if (imprecise == 0)
        return MODSEL_OK;
    double zeroed_nll = NAN;
    double cost_of_keeping = (double)imprecise * log(2);
    MS_TRY(estimates->nll_at(task, estimates->state, zeroed, &zeroed_nll));
    if (isfinite(zeroed_nll) && zeroed_nll <= estimates->nll + cost_of_keeping)
        *residual = zeroed_nll;
    else
        *parameters += cost_of_keeping;
    return MODSEL_OK;
}
