#include "search/discover/sums/spelling.h"

#include <math.h>

/* The monomials that are taken out of P and of Q. */
typedef struct common {
    ms_monomial of[2];
    size_t nodes;
} common;

static ms_monomial leading_monomial(const ms_sum_model *model, const common *c)
{
    ms_monomial leading = c->of[0];
    for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
        leading.halves[v] =
            (int8_t)(leading.halves[v] + c->of[1].halves[v] * ms_sum_form_halves(model->form) / 2);
    return leading;
}

static size_t count_nodes(const ms_sum_model *model, const common *c)
{
    size_t nodes = ms_monomial_nodes(leading_monomial(model, c));
    for (size_t t = 0; t < model->count; t++)
        nodes += ms_monomial_nodes(
            ms_monomial_times(model->terms[t].monomial, c->of[t >= model->outer_count], -1));
    return nodes;
}

/* Tries the exponents of term t, in variables `first` to `end`, as the common ones of its sum. */
static bool try_exponents(const ms_power_table *table, const ms_sum_model *model, size_t t,
                          size_t first, size_t end, common *best)
{
    const bool is_inner = t >= model->outer_count;
    const int halves = is_inner ? ms_sum_form_halves(model->form) : 2;
    common trial = *best;
    bool differs = false;
    for (size_t v = first; halves && v < end; v++) {
        int8_t h = model->terms[t].monomial.halves[v];
        /* A variable that is not positive may leave only P, and never by dividing. */
        bool can_leave = table->logs[v] ? h * halves % 2 == 0 : !is_inner && h % 2 == 0;
        for (size_t other = 0; !table->logs[v] && other < model->outer_count; other++)
            can_leave &= model->terms[other].monomial.halves[v] >= h;
        if (can_leave && trial.of[is_inner].halves[v] != h) {
            trial.of[is_inner].halves[v] = h;
            differs = true;
        }
    }
    if (!differs || (trial.nodes = count_nodes(model, &trial)) >= best->nodes)
        return false;
    *best = trial;
    return true;
}

/* Coordinate descent on the number of nodes. */
static common find_common(const ms_power_table *table, const ms_sum_model *model)
{
    common best = {0};
    if (model->outer_count == 1)
        best.of[0] = model->terms[0].monomial;
    best.nodes = count_nodes(model, &best);
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (size_t t = 0; t < model->count; t++) {
            has_changed |= try_exponents(table, model, t, 0, table->variable_count, &best);
            for (size_t v = 0; v < table->variable_count; v++)
                has_changed |= try_exponents(table, model, t, v, v + 1, &best);
        }
    }
    return best;
}

size_t ms_sum_model_nodes(const ms_power_table *table, const ms_sum_model *model)
{
    /* The nodes of g, and of a coefficient of Q that a power would save. */
    static const size_t FORM_NODES[MS_SUM_FORM_COUNT] = {2, 0, 1, 1, 1, 0, 3, 5, 2};
    size_t nodes = find_common(table, model).nodes + 2 * model->count + FORM_NODES[model->form] - 3;
    for (size_t t = 0; t < model->count; t++)
        if (ms_sum_model_leader(model, t) == t)
            nodes += ms_sum_term_factor_nodes(&model->terms[t]);
    return nodes;
}

static bool agree(double a, double b, double tolerance)
{
    return fabs(fabs(a) - fabs(b)) <= tolerance * fabs(b);
}

/* Returns the size of coefficient to take out of a sum: the one that most terms share, and for
 * choice not that of a constant term, which saves no node. */
static double find_scale(const ms_sum_term *terms, size_t count, double tolerance)
{
    double scale = 1;
    size_t most = 0;
    for (size_t t = 0; t < count; t++) {
        size_t votes = !ms_sum_term_is_constant(&terms[t]);
        for (size_t other = 0; other < count; other++)
            votes += 2 * (size_t)agree(terms[other].coefficient, terms[t].coefficient, tolerance);
        if (votes > most && terms[t].coefficient != 0) {
            most = votes;
            scale = fabs(terms[t].coefficient);
        }
    }
    return scale;
}

/* Spells the sum divided by `scale`, whose multiples 1 and -1 need no constant. The positive terms
 * come first, so that the others can be subtracted. Terms that share factors are bracketed. */
static ms_draft spell_sum(const ms_proposer_input *input, const ms_sum_term *terms, size_t count,
                          double scale, double tolerance)
{
    ms_draft sum = {0};
    bool is_first = true;
    for (int is_negative = 0; is_negative <= 1; is_negative++)
        for (size_t t = 0; t < count; t++) {
            ms_sum_term group[MS_SUM_MAX_TERMS];
            size_t sharing = 0;
            bool is_leader = true;
            for (size_t other = 0; other < count; other++)
                if (ms_sum_terms_share_factors(&terms[t], &terms[other])) {
                    is_leader &= other >= t;
                    group[sharing] = terms[other];
                    group[sharing++].factor_count = 0;
                }
            double value = sharing > 1 ? 1 : terms[t].coefficient / scale;
            if ((value < 0) != is_negative || !is_leader)
                continue;
            bool subtracts = is_negative && !is_first && ms_proposer_allows(input, MS_OP_SUB);
            bool is_unit = agree(value, 1, tolerance) && (!is_negative || subtracts);
            ms_draft term = is_unit ? ms_draft_number(1) : ms_draft_parameter(value);
            ms_sum_term rest = terms[t];
            if (sharing > 1) {
                term = spell_sum(input, group, sharing, scale, tolerance);
                rest.monomial = (ms_monomial){0};
            }
            term = ms_sum_term_multiply(input, term, &rest);
            ms_op op = is_unit && subtracts ? MS_OP_SUB : MS_OP_ADD;
            sum = is_first ? term : ms_draft_binary(op, sum, term);
            is_first = false;
        }
    return sum;
}

ms_draft ms_sum_model_spell(const ms_power_table *table, const ms_sum_model *model,
                            double tolerance)
{
    const ms_proposer_input *input = table->input;
    const common c = find_common(table, model);
    const int halves = ms_sum_form_halves(model->form);
    const size_t outer_count = model->outer_count, inner_count = model->count - outer_count;
    ms_sum_term terms[MS_SUM_MAX_TERMS] = {0};
    bool has_positive = false;
    for (size_t t = 0; t < model->count; t++) {
        terms[t] = model->terms[t];
        terms[t].monomial = ms_monomial_times(terms[t].monomial, c.of[t >= outer_count], -1);
        has_positive |= t < outer_count && terms[t].coefficient > 0;
    }
    const ms_sum_term *inner = terms + outer_count;
    double exponent = model->form == MS_SUM_POWER ? model->exponent : halves / 2.0;
    double inner_scale =
        ms_sum_form_is_power(model->form) ? find_scale(inner, inner_count, tolerance) : 1;
    double scale = find_scale(terms, outer_count, tolerance) * (has_positive ? 1 : -1);
    ms_draft tree = ms_draft_parameter(scale * pow(inner_scale, exponent));
    ms_sum_term leading = outer_count == 1 ? terms[0] : (ms_sum_term){0};
    leading.monomial = leading_monomial(model, &c);
    if (outer_count > 1)
        tree = ms_spell_product(tree, spell_sum(input, terms, outer_count, scale, tolerance));
    tree = ms_sum_term_multiply(input, tree, &leading);
    if (model->form == MS_SUM_PLAIN)
        return tree;
    ms_draft q = spell_sum(input, inner, inner_count, inner_scale, tolerance);
    if (halves)
        return ms_draft_binary(halves < 0 ? MS_OP_DIV : MS_OP_MUL, tree,
                               ms_spell_power(input, q, halves < 0 ? -halves : halves));
    q = model->form == MS_SUM_POWER ? ms_draft_binary(MS_OP_POW, q, ms_draft_parameter(exponent))
                                    : ms_draft_unary(MS_OP_EXP, q);
    return model->form != MS_SUM_LOGISTIC
               ? ms_draft_binary(MS_OP_MUL, tree, q)
               : ms_draft_binary(MS_OP_DIV, tree,
                                 ms_draft_binary(MS_OP_ADD, ms_draft_number(1), q));
}
