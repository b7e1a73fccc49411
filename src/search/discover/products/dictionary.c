/* The grammar of factors: a function of a constant plus a multiple of a small monomial. */
#include "search/discover/products/dictionary.h"

#include "numeric/sort.h"

#include <string.h>

enum { CONSTANT = 0 };
/* The levels of monomials: x; other powers of one base; x y and x/y; the rest. */
enum { VARIABLE = 1, SINGLE, PAIR, LARGE };

/* Between neighbouring frequencies, the phase across the data differs by this many radians. */
static const double PHASE_STEP = 0.6;
/* The most radians across the data, for a variable and for a product or ratio of two. */
static const double VARIABLE_RADIANS = 60, PAIR_RADIANS = 24;
/* Peaks and steps are tried at this many quantiles of a variable. */
enum { CENTRES = 7 };

typedef struct {
    ms_task *task;
    ms_product_space *space;
    ms_arena *arena;
    ms_factor_dictionary *dictionary;
    size_t capacity;
    ms_factor_values values;
} builder;

bool ms_factor_is_allowed(const ms_product_space *space, ms_factor_kind kind)
{
    const ms_proposer_input *input = space->input;
    if (kind == MS_FACTOR_SINE)
        return ms_proposer_allows(input, MS_OP_SIN) || ms_proposer_allows(input, MS_OP_COS);
    if (kind == MS_FACTOR_SINC)
        return ms_proposer_allows(input, MS_OP_SIN);
    if ((kind == MS_FACTOR_COSH && ms_proposer_allows(input, MS_OP_COSH)) ||
        (kind == MS_FACTOR_TANH && ms_proposer_allows(input, MS_OP_TANH)))
        return true;
    return kind == MS_FACTOR_SUM ||
           ms_proposer_allows(input, kind == MS_FACTOR_LOG ? MS_OP_LOG : MS_OP_EXP);
}

ms_product_factor ms_factor_of_entry(const ms_factor_dictionary *dictionary,
                                     const ms_factor_entry *entry)
{
    ms_product_factor factor = {.kind = entry->kind};
    double unit = 0;
    for (size_t t = 0; t < MS_ENTRY_MAX_TERMS; t++) {
        double coefficient = entry->terms[t].coefficient;
        if (coefficient == 0 && !(entry->kind == MS_FACTOR_SINE && t == 0))
            continue;
        if (unit == 0)
            unit = ms_factor_is_homogeneous(entry->kind) ? coefficient : 1;
        factor.terms[factor.count] = dictionary->monomials.items[entry->terms[t].monomial].term;
        factor.terms[factor.count++].coefficient.value = coefficient / unit;
    }
    return factor;
}

/* Adds the product of up to three powers; an exponent of 0 marks one that is absent. */
static ms_status add_monomial(builder *b, int level, const size_t bases[3],
                              const double exponents[3])
{
    ms_factor_monomial monomial = {.term.coefficient.value = 1, .level = level};
    if (b->dictionary->monomials.count > b->capacity / 8)
        return MODSEL_OK;
    for (size_t p = 0; p < 3 && exponents[p] != 0; p++) {
        if (b->space->bases[bases[p]].has_negatives && exponents[p] != round(exponents[p]))
            return MODSEL_OK;
        ms_product_term_multiply(&monomial.term, bases[p], exponents[p]);
    }
    MS_ALLOC(b->task, b->arena, monomial.values, b->space->rows);
    ms_product_term_values(b->space, &monomial.term, monomial.values);
    if (isfinite(ms_dot(b->space->rows, monomial.values, monomial.values)))
        MS_PUSH(b->task, b->arena, &b->dictionary->monomials, monomial);
    return MODSEL_OK;
}

static ms_status add_single(builder *b, int level, size_t base, double exponent)
{
    return add_monomial(b, level, (size_t[3]){base}, (double[3]){exponent});
}

/* Adds x^first y^second for the pairs of variables, in both orders if that makes a difference. */
static ms_status add_pairs(builder *b, int level, double first, double second)
{
    size_t count = b->space->variable_count;
    for (size_t x = 0; x < count; x++)
        for (size_t y = first == second ? x + 1 : 0; y < count; y++)
            if (x != y)
                MS_TRY(add_monomial(b, level, (size_t[3]){x, y}, (double[3]){first, second}));
    return MODSEL_OK;
}

static ms_status add_small_monomials(builder *b)
{
    const ms_product_space *space = b->space;
    MS_TRY(add_single(b, CONSTANT, 0, 0));
    static const double exponents[] = {1, -1, 2, -2, 0.5};
    for (size_t e = 0; e < MS_COUNT_OF(exponents); e++)
        for (size_t v = 0; v < space->variable_count; v++)
            MS_TRY(add_single(b, e == 0 ? VARIABLE : SINGLE, v, exponents[e]));
    MS_TRY(add_pairs(b, PAIR, 1, 1));
    MS_TRY(add_pairs(b, PAIR, 1, -1));
    for (size_t base = space->variable_count; base < space->base_count; base++) {
        MS_TRY(add_single(b, LARGE, base, 1));
        MS_TRY(add_single(b, LARGE, base, 2));
    }
    MS_TRY(add_pairs(b, LARGE, 2, -2));
    return add_pairs(b, LARGE, -1, -1);
}

static ms_status add_large_monomials(builder *b)
{
    const ms_product_space *space = b->space;
    size_t count = space->variable_count;
    for (size_t v = 0; v < count; v++) {
        MS_TRY(add_single(b, LARGE, v, 3));
        MS_TRY(add_single(b, LARGE, v, 4));
    }
    MS_TRY(add_pairs(b, LARGE, 2, -1));
    MS_TRY(add_pairs(b, LARGE, 1, -2));
    MS_TRY(add_pairs(b, LARGE, 2, 1));
    for (size_t base = count; base < space->base_count; base++)
        for (size_t v = 0; v < count; v++) {
            const ms_product_base *other = &space->bases[base];
            if (v == other->left || v == other->right)
                continue;
            MS_TRY(add_monomial(b, LARGE, (size_t[3]){base, v}, (double[3]){1, 1}));
            MS_TRY(add_monomial(b, LARGE, (size_t[3]){base, v}, (double[3]){1, -1}));
            if (other->op == MS_OP_VARIABLE)
                MS_TRY(add_monomial(b, LARGE, (size_t[3]){base, v}, (double[3]){2, -2}));
        }
    static const double signs[][3] = {{1, 1, -1},  {1, -1, 1},  {-1, 1, 1}, {1, -1, -1},
                                      {-1, 1, -1}, {-1, -1, 1}, {1, 1, 1}};
    for (size_t s = 0; s < MS_COUNT_OF(signs); s++)
        for (size_t x = 0; x < count; x++)
            for (size_t y = 0; y < x; y++)
                for (size_t z = 0; z < y; z++)
                    MS_TRY(add_monomial(b, LARGE, (size_t[3]){x, y, z}, signs[s]));
    return MODSEL_OK;
}

static ms_status add_entry(builder *b, ms_factor_entry entry)
{
    size_t rows = b->space->rows;
    if (b->dictionary->entries.count >= b->capacity || !ms_factor_is_allowed(b->space, entry.kind))
        return MODSEL_OK;
    memset(b->values.u, 0, rows * sizeof *b->values.u);
    for (size_t t = 0; t < MS_ENTRY_MAX_TERMS; t++)
        ms_axpy(rows, entry.terms[t].coefficient,
                b->dictionary->monomials.items[entry.terms[t].monomial].values, b->values.u);
    ms_factor_apply(b->space, entry.kind, MS_SCREEN_FLOOR, &b->values);
    double mean = ms_dot(rows, b->values.h, b->space->input->sample->weights) / (double)rows;
    double size = sqrt(ms_dot(rows, b->values.h, b->values.h));
    if (!isfinite(size) || size == 0)
        return MODSEL_OK;
    MS_ALLOC(b->task, b->arena, entry.values, rows);
    for (size_t i = 0; i < rows; i++)
        entry.values[i] = (float)((b->values.h[i] - mean) * (1 / size));
    MS_PUSH(b->task, b->arena, &b->dictionary->entries, entry);
    return MODSEL_OK;
}

/* Adds the factor with u = constant + coefficient * monomial. */
static ms_status add(builder *b, ms_factor_kind kind, double constant, double coefficient,
                     size_t monomial)
{
    return add_entry(b,
                     (ms_factor_entry){kind, {{constant, CONSTANT}, {coefficient, monomial}}, 0});
}

/* The factors whose constants are those of an equation in consistent units. */
static ms_status add_unscaled(builder *b, size_t m)
{
    const ms_product_term *term = &b->dictionary->monomials.items[m].term;
    if (term->count == 1 && term->powers[0].base >= b->space->variable_count &&
        term->powers[0].exponent.value == 1)
        MS_TRY(add(b, MS_FACTOR_SUM, 0, 1, m));
    MS_TRY(add(b, MS_FACTOR_EXP, 0, 1, m));
    MS_TRY(add(b, MS_FACTOR_SUM, 1, 1, m));
    MS_TRY(add(b, MS_FACTOR_SUM, 1, -1, m));
    if (b->dictionary->monomials.items[m].level < LARGE)
        MS_TRY(add(b, MS_FACTOR_LOG, 0, 1, m));
    for (size_t p = 0; p < term->count; p++)
        if (b->space->bases[term->powers[p].base].op != MS_OP_VARIABLE ||
            fabs(term->powers[p].exponent.value) != 1)
            return MODSEL_OK;
    static const double frequencies[] = {0.5, 1, 2, M_PI, 2 * M_PI};
    for (size_t f = 0; f < MS_COUNT_OF(frequencies); f++)
        MS_TRY(add(b, MS_FACTOR_SINE, 0, frequencies[f], m));
    MS_TRY(add(b, MS_FACTOR_SINC, 0, 1, m));
    return add(b, MS_FACTOR_SINE, M_PI_2, 1, m);
}

static void sort_values(const builder *b, size_t m, bool absolute, double *sorted)
{
    const double *values = b->dictionary->monomials.items[m].values;
    for (size_t i = 0; i < b->space->rows; i++)
        sorted[i] = absolute ? fabs(values[i]) : values[i];
    ms_sort_doubles(b->space->rows, sorted);
}

/* The factors that bend at a low, a middle and a high value of the monomial. */
static ms_status add_scaled(builder *b, size_t m)
{
    size_t rows = b->space->rows;
    ms_sample_column sizes;
    sort_values(b, m, true, sizes);
    const double bends[] = {sizes[rows / 10] / 2, sizes[rows / 2], 2 * sizes[rows - 1 - rows / 10]};
    for (size_t k = 0; k < MS_COUNT_OF(bends); k++) {
        double c = 1 / bends[k];
        MS_TRY(add(b, MS_FACTOR_SUM, 1, c, m));
        MS_TRY(add(b, MS_FACTOR_SUM, 1, -c, m));
        MS_TRY(add(b, MS_FACTOR_EXP_LESS_ONE, 0, -c, m));
        MS_TRY(add(b, MS_FACTOR_EXP_LESS_ONE, 0, c, m));
        MS_TRY(add(b, MS_FACTOR_EXP_PLUS_ONE, 0, -c, m));
        MS_TRY(add(b, MS_FACTOR_EXP_PLUS_ONE, 0, c, m));
        MS_TRY(add(b, MS_FACTOR_LOG, 0, c, m));
        MS_TRY(add(b, MS_FACTOR_EXP_OF_EXP, 0, -c, m));
        MS_TRY(add(b, MS_FACTOR_SINC, 0, M_PI * c, m));
    }
    double c = 1 / bends[1];
    MS_TRY(add(b, MS_FACTOR_SUM, 1, -0.9 / sizes[rows - 1], m));
    MS_TRY(add(b, MS_FACTOR_SUM, 1, -1.1 / sizes[0], m));
    MS_TRY(add(b, MS_FACTOR_LOG, 1, c, m));
    MS_TRY(add(b, MS_FACTOR_COSH, 0, c, m));
    MS_TRY(add(b, MS_FACTOR_TANH, 0, c, m));
    return add(b, MS_FACTOR_EXP_OF_INVERSE, 1, c, m);
}

static ms_status add_waves(builder *b, size_t m, double radians, int phases)
{
    ms_sample_column sorted;
    sort_values(b, m, false, sorted);
    double step = PHASE_STEP / (sorted[b->space->rows - 1] - sorted[0]);
    for (int k = 2; k * PHASE_STEP <= radians; k++)
        for (int phase = 0; phase < phases; phase++)
            MS_TRY(add(b, MS_FACTOR_SINE, M_PI * phase / phases, k * step, m));
    return MODSEL_OK;
}

static bool is_square(const ms_product_term *term)
{
    return term->count == 1 && term->powers[0].exponent.value == 2;
}

/* Logistic steps in a variable, approaches to a limit that cross 0, and peaks from a quadratic in
 * it. */
static ms_status add_located(builder *b, size_t m)
{
    const ms_factor_monomial *monomials = b->dictionary->monomials.items;
    size_t rows = b->space->rows, square = m;
    while (square < b->dictionary->monomials.count &&
           !(is_square(&monomials[square].term) &&
             monomials[square].term.powers[0].base == monomials[m].term.powers[0].base))
        square++;
    ms_sample_column sorted;
    sort_values(b, m, false, sorted);
    double width = (sorted[rows - 1] - sorted[0]) / CENTRES;
    for (size_t k = 1; k <= CENTRES; k++) {
        double centre = sorted[k * rows / (CENTRES + 1)];
        MS_TRY(add(b, MS_FACTOR_EXP_PLUS_ONE, centre / width, -1 / width, m));
        MS_TRY(add(b, MS_FACTOR_EXP_PLUS_ONE, -centre / width, 1 / width, m));
        MS_TRY(add(b, MS_FACTOR_EXP_LESS_ONE, centre / (2 * width), -1 / (2 * width), m));
        if (square == b->dictionary->monomials.count)
            continue;
        ms_factor_entry peak = {MS_FACTOR_EXP, {{1, square}, {-2 * centre, m}}, NULL};
        MS_TRY(add_entry(b, peak));
        peak.kind = MS_FACTOR_SUM;
        peak.terms[2].coefficient = centre * centre + width * width;
        MS_TRY(add_entry(b, peak));
    }
    return MODSEL_OK;
}

/* The squared distances between points of the plane. */
static ms_status add_distances(builder *b, size_t m)
{
    const ms_factor_monomial *monomials = b->dictionary->monomials.items;
    if (!is_square(&monomials[m].term))
        return MODSEL_OK;
    const ms_product_base *x = &b->space->bases[monomials[m].term.powers[0].base];
    for (size_t other = 1; other < m && x->op == MS_OP_VARIABLE && x->left != x->right; other++) {
        const ms_product_base *y = &b->space->bases[monomials[other].term.powers[0].base];
        if (is_square(&monomials[other].term) && y->op == MS_OP_VARIABLE && y->left != x->left &&
            y->left != x->right && y->right != x->left && y->right != x->right)
            MS_TRY(add_entry(b, (ms_factor_entry){MS_FACTOR_SUM, {{1, m}, {1, other}}, NULL}));
    }
    return MODSEL_OK;
}

enum { PASSES = 5 };

static ms_status add_pass(builder *b, int pass, size_t m, bool is_small)
{
    int level = b->dictionary->monomials.items[m].level;
    if (pass == (is_small ? 0 : 3))
        MS_TRY(add_unscaled(b, m));
    if (pass == (level <= PAIR ? 1 : 4))
        MS_TRY(add_scaled(b, m));
    if (pass == 1 && level == VARIABLE)
        MS_TRY(add_located(b, m));
    if (pass == 2)
        MS_TRY(add_distances(b, m));
    if (pass == 2 && level == VARIABLE)
        MS_TRY(add_waves(b, m, VARIABLE_RADIANS, 4));
    if (pass == 4 && level == PAIR)
        MS_TRY(add_waves(b, m, PAIR_RADIANS, 2));
    return ms_task_poll(b->task);
}

ms_status ms_factor_dictionary_init(ms_task *task, ms_product_space *space, size_t capacity,
                                    ms_arena *arena, ms_factor_dictionary *dictionary)
{
    builder b = {.task = task,
                 .space = space,
                 .arena = arena,
                 .dictionary = dictionary,
                 .capacity = capacity};
    MS_TRY(add_small_monomials(&b));
    size_t small = dictionary->monomials.count;
    MS_TRY(add_large_monomials(&b));
    for (int pass = 0; pass < PASSES; pass++)
        for (size_t m = 1; m < dictionary->monomials.count && dictionary->entries.count < capacity;
             m++)
            MS_TRY(add_pass(&b, pass, m, m < small));
    return MODSEL_OK;
}
