#include "search/discover/sums/beam.h"

#include "numeric/matrix.h"
#include "search/discover/sums/screen.h"
#include "search/discover/sums/spelling.h"

#include <math.h>

enum {
    HASH_BITS = 20,
    /* A nonlinear fit depends on its start, so a structure may be tried from this many. */
    NONLINEAR_ATTEMPTS = 2,
    /* Shared coefficients and the simplifier may shorten a tree by about so many nodes. */
    SPARE_NODES = 8
};

/* About what a well-determined constant adds to a description length, in nats. */
static const double PARAMETER_LENGTH = 3.5;
/* Fits of one size whose lengths are this close are taken to be spellings of one function. */
static const double SAME_LENGTH = 0.3;

ms_status ms_sum_beam_new(ms_task *task, const ms_power_table *table, size_t width, ms_arena *arena,
                          ms_sum_beam *beam)
{
    *beam = (ms_sum_beam){.width = width,
                          .least_rss = 1e-18 * ms_dot(table->rows, table->y, table->y),
                          .best_length = INFINITY};
    MS_ALLOC(task, arena, beam->fitter, 1);
    beam->fitter->table = table;
    MS_ALLOC(task, arena, beam->attempts, (size_t)1 << HASH_BITS);
    for (size_t p = 1; p <= MS_SUM_MAX_PARAMETERS; p++)
        for (size_t form = 0; form < MS_SUM_FORM_COUNT; form++)
            MS_ALLOC(task, arena, beam->cells[p][form].members, width);
    return MODSEL_OK;
}

static uint64_t mix(uint64_t hash, int64_t value)
{
    hash = (hash + (uint64_t)value + 1) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

static uint64_t mix_monomial(uint64_t hash, ms_monomial monomial)
{
    for (size_t v = 0; v < MS_SAMPLE_MAX_VARIABLES; v++)
        hash = mix(hash, monomial.halves[v]);
    return hash;
}

/* It ignores the order of terms and factors. Rates count by their sign and octave. */
static uint64_t hash_of(const ms_sum_model *model)
{
    uint64_t hash = model->form;
    for (size_t t = 0; t < model->count; t++) {
        const ms_sum_term *term = &model->terms[t];
        uint64_t factors = t < model->outer_count ? 0 : UINT32_MAX;
        for (size_t f = 0; f < term->factor_count; f++) {
            const ms_sum_factor *factor = &term->factors[f];
            int octave;
            frexp(factor->op == MS_OP_INV ? factor->phase : factor->rate, &octave);
            int kind = 8 * (int)factor->op + 4 * factor->has_rate + 2 * factor->has_phase +
                       (factor->rate > 0);
            factors += mix_monomial(mix(mix(0, kind), octave), factor->argument);
        }
        hash += mix_monomial(factors, term->monomial);
    }
    return mix(hash, 0);
}

static bool allows_form(const ms_proposer_input *input, ms_sum_form form)
{
    int halves = ms_sum_form_halves(form);
    if ((halves < 0 || form == MS_SUM_LOGISTIC) && !ms_proposer_allows(input, MS_OP_DIV))
        return false;
    if (form == MS_SUM_POWER)
        return ms_proposer_allows(input, MS_OP_POW);
    if (halves % 2)
        return ms_proposer_allows(input, MS_OP_SQRT) || ms_proposer_allows(input, MS_OP_POW);
    return halves || form == MS_SUM_PLAIN || ms_proposer_allows(input, MS_OP_EXP);
}

static void insert(const ms_sum_beam *beam, ms_sum_cell *cell, const ms_sum_member *member)
{
    for (size_t m = 0; m < cell->count; m++)
        if (cell->members[m].nodes == member->nodes &&
            fabs(cell->members[m].length - member->length) < SAME_LENGTH)
            return;
    size_t at = cell->count < beam->width ? cell->count++ : beam->width - 1;
    for (; at > 0 && cell->members[at - 1].length > member->length; at--)
        cell->members[at] = cell->members[at - 1];
    cell->members[at] = *member;
}

void ms_sum_beam_offer(ms_sum_beam *beam, ms_sum_model model)
{
    const ms_power_table *table = beam->fitter->table;
    const size_t parameters = ms_sum_model_parameters(&model);
    if (parameters > MS_SUM_MAX_PARAMETERS || parameters >= table->rows ||
        !allows_form(table->input, model.form))
        return;
    uint8_t *attempts = &beam->attempts[hash_of(&model) >> (64 - HASH_BITS)];
    if (*attempts >= (parameters == model.outer_count ? 1 : NONLINEAR_ATTEMPTS))
        return;
    ++*attempts;
    size_t nodes = ms_sum_model_nodes(table, &model);
    if (nodes > table->input->size + SPARE_NODES || !ms_sum_fit(beam->fitter, &model))
        return;
    double length = (double)table->rows / 2 * log(fmax(model.rss, beam->least_rss)) +
                    MS_SUM_NODE_LENGTH * (double)nodes + PARAMETER_LENGTH * (double)parameters;
    ms_sum_cell *cell = &beam->cells[parameters][model.form];
    if (!isfinite(length) ||
        (cell->count == beam->width && length >= cell->members[cell->count - 1].length))
        return;
    insert(beam, cell, &(ms_sum_member){model, length, nodes, false});
    if (length < beam->best_length) {
        beam->best_length = length;
        beam->best_parameters = parameters;
    }
}
