#include "search/discover/sums/dictionary.h"

#include "numeric/sort.h"

#include <math.h>

/* A screen's cost is in proportion to the entries. Longer terms arise as products of an entry and
 * a term of the model. */
enum { MAX_MONOMIALS = 700, MAX_ARGUMENTS = 64, MAX_COST = 9, MAX_ARGUMENT_COST = 6 };

/* Monomials are listed in order of the sum of these costs, by twice the exponent's size. */
static const int COSTS[] = {[1] = 4, [2] = 2, [3] = 6, [4] = 3, [6] = 5, [8] = 6};

/* Beyond this range of its argument, a wave is too fast for a sample to resolve. */
static const double MAX_RADIANS = 100;
/* The square of a larger exponential would come near overflow. */
static const double MAX_EXPONENT = 200;

typedef MS_LIST(ms_monomial) monomials;

/* Lists the monomials that cost exactly `cost` in the variables from `first` on. */
static ms_status enumerate(ms_task *task, const ms_power_table *table, ms_monomial monomial,
                           size_t first, int cost, ms_arena *arena, monomials *list)
{
    if (cost == 0)
        MS_PUSH(task, arena, list, monomial);
    for (size_t v = first; v < table->variable_count; v++) {
        for (int h = 1; h < (int)MS_COUNT_OF(COSTS); h++)
            for (int sign = 1; COSTS[h] && COSTS[h] <= cost && sign >= -1; sign -= 2) {
                monomial.halves[v] = (int8_t)(sign * h);
                if (ms_power_at(table, v, sign * h))
                    MS_TRY(enumerate(task, table, monomial, v + 1, cost - COSTS[h], arena, list));
            }
        monomial.halves[v] = 0;
    }
    return MODSEL_OK;
}

static ms_status add_function(ms_task *task, const ms_power_table *table, ms_op op,
                              ms_monomial argument, double rate, ms_arena *arena,
                              ms_sum_dictionary *dictionary)
{
    ms_sum_term term = {.factor_count = 1,
                        .factors = {{op, argument, .has_rate = op == MS_OP_EXP, .rate = rate}}};
    if (ms_proposer_allows(table->input, op))
        MS_PUSH(task, arena, &dictionary->entries, term);
    return MODSEL_OK;
}

/* Adds 1/(x + k) and x/(x + k), with k at the quartiles of x or a pole just outside its range. */
static ms_status add_hyperbolas(ms_task *task, const ms_power_table *table, ms_monomial argument,
                                const double *sorted, ms_arena *arena,
                                ms_sum_dictionary *dictionary)
{
    const size_t n = table->rows;
    const double shifts[] = {sorted[n / 4], sorted[3 * n / 4], -0.6 * sorted[0],
                             -1.3 * sorted[n - 1]};
    for (size_t s = 0; s < MS_COUNT_OF(shifts); s++) {
        if (shifts[s] == 0 || (sorted[0] + shifts[s]) * (sorted[n - 1] + shifts[s]) <= 0)
            continue;
        ms_sum_term term = {
            .factor_count = 1,
            .factors = {{MS_OP_INV, argument, .has_phase = true, .rate = 1, .phase = shifts[s]}}};
        MS_PUSH(task, arena, &dictionary->entries, term);
        term.monomial = argument;
        MS_PUSH(task, arena, &dictionary->entries, term);
    }
    return MODSEL_OK;
}

static ms_status add_functions(ms_task *task, const ms_power_table *table, ms_monomial argument,
                               ms_arena *arena, ms_sum_dictionary *dictionary)
{
    double x[MS_SAMPLE_MAX_ROWS];
    ms_monomial_evaluate(table, argument, x);
    for (size_t i = 0; i < table->rows; i++)
        if (!isfinite(x[i]))
            return MODSEL_OK;
    ms_sort_doubles(table->rows, x);
    double low = x[0], high = x[table->rows - 1], range = high - low;
    size_t leading = 0;
    while (!argument.halves[leading])
        leading++;
    if (low > 0 && argument.halves[leading] == 2)
        MS_TRY(add_function(task, table, MS_OP_LOG, argument, 1, arena, dictionary));
    bool is_product = true;
    for (size_t v = 0; v < table->variable_count; v++)
        is_product &= argument.halves[v] == 0 || argument.halves[v] == 2;
    if (!is_product && table->terms < MS_TERMS_ALL)
        return MODSEL_OK;
    if (ms_monomial_nodes(argument) == 2 && is_product &&
        ms_proposer_allows(table->input, MS_OP_DIV))
        MS_TRY(add_hyperbolas(task, table, argument, x, arena, dictionary));
    double median = x[table->rows / 2];
    if (low >= 0 && median > 0 && ms_proposer_allows(table->input, MS_OP_LOG)) {
        ms_sum_term term = {
            .factor_count = 1,
            .factors = {{MS_OP_LOG, argument, .has_rate = true, .rate = 4 / median, .phase = 1}}};
        MS_PUSH(task, arena, &dictionary->entries, term);
    }
    if (range < MAX_RADIANS && range > 1) {
        MS_TRY(add_function(task, table, MS_OP_SIN, argument, 1, arena, dictionary));
        MS_TRY(add_function(task, table, MS_OP_COS, argument, 1, arena, dictionary));
    }
    /* Rates in units of 1/range. The fast decays suit a skewed argument, and are left out where
     * they would reach only the lowest fifth of the rows. */
    static const double RATES[] = {3, -2, -6, -20, -80, -400};
    for (size_t r = 0; r < MS_COUNT_OF(RATES); r++) {
        double rate = RATES[r] / range;
        if (fabs(rate) * fmax(-low, high) < MAX_EXPONENT && rate * (x[table->rows / 5] - low) > -3)
            MS_TRY(add_function(task, table, MS_OP_EXP, argument, rate, arena, dictionary));
    }
    return MODSEL_OK;
}

static ms_status evaluate(ms_task *task, const ms_power_table *table, ms_arena *arena,
                          ms_sum_dictionary *dictionary)
{
    const size_t n = table->padded, count = dictionary->entries.count;
    MS_TRY(ms_matrix_new(task, arena, n, count, &dictionary->values));
    MS_TRY(ms_matrix_new(task, arena, n, count, &dictionary->squares));
    for (size_t e = 0; e < count; e++) {
        double *values = ms_matrix_column(dictionary->values, e);
        double *squares = ms_matrix_column(dictionary->squares, e);
        ms_sum_term_evaluate(table, &dictionary->entries.items[e], values);
        double largest = 0;
        for (size_t i = 0; i < n; i++)
            largest = fabs(values[i]) > largest ? fabs(values[i]) : largest;
        for (size_t i = 0; i < n; i++) {
            /* Subnormal numbers would slow the products down. */
            values[i] = fabs(values[i]) > 1e-50 * largest ? values[i] / largest : 0;
            squares[i] = values[i] * values[i];
        }
    }
    return MODSEL_OK;
}

ms_status ms_sum_dictionary_new(ms_task *task, const ms_power_table *table, ms_arena *arena,
                                ms_sum_dictionary *dictionary)
{
    MS_SCRATCH(scratch);
    *dictionary = (ms_sum_dictionary){0};
    monomials list = {0};
    size_t arguments = 0;
    for (int cost = 0; cost <= MAX_COST; cost++) {
        size_t before = list.count;
        MS_TRY(enumerate(task, table, (ms_monomial){0}, 0, cost, &scratch, &list));
        /* Only whole levels are kept, so the order of the variables does not matter. */
        if (list.count > MAX_MONOMIALS) {
            list.count = before;
            break;
        }
        if (cost <= MAX_ARGUMENT_COST && list.count <= 1 + MAX_ARGUMENTS)
            arguments = list.count;
    }
    for (size_t m = 0; m < list.count; m++)
        MS_PUSH(task, arena, &dictionary->entries, (ms_sum_term){.monomial = list.items[m]});
    for (size_t m = 1; table->terms >= MS_TERMS_SIMPLE_FUNCTIONS && m < arguments; m++)
        MS_TRY(add_functions(task, table, list.items[m], arena, dictionary));
    return evaluate(task, table, arena, dictionary);
}
