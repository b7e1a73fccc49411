/* Proposes sums of terms, and their ratios, roots and exponentials, by beam search. */
#include "search/discover/sums/moves.h"
#include "search/discover/sums/spelling.h"

#include <math.h>

enum {
    BEAM_WIDTH = 16, /* at an effort of 1 */
    MAX_BEAM_WIDTH = 128,
    /* A law is often reached by dropping terms from a model with this many more constants. */
    SPARE_PARAMETERS = 3,
    OFFERS_PER_CELL = 2
};

/* Passes over a column at an effort of 1. */
static const double WORK = 3e6;
/* The rest of the work of a search with whole powers goes to refining its models with others. */
static const double RESTRICTED_SHARE = 0.7;
/* Coefficients this close are also offered as one. */
static const double TIE_TOLERANCES[] = {0, 0.05, 0.2};

typedef struct search {
    ms_power_table table;
    ms_sum_beam beam;
    ms_sum_screen screen;
    double budget;
    size_t expansions;
} search;

/* Returns the best unexpanded member with this many parameters, in the forms `first` to `end`. */
static ms_sum_member *next_member(ms_sum_beam *beam, size_t parameters, size_t first, size_t end)
{
    ms_sum_member *best = NULL;
    for (size_t form = first; form < end; form++) {
        ms_sum_cell *cell = &beam->cells[parameters][form];
        for (size_t m = 0; m < cell->count; m++)
            if (!cell->members[m].is_expanded && (!best || cell->members[m].length < best->length))
                best = &cell->members[m];
    }
    return best;
}

/* Expands a member, and then each new best model that this leads to. */
static ms_status descend(ms_task *task, search *s, ms_sum_member *member)
{
    while (member && s->beam.fitter->work < s->budget) {
        double before = s->beam.best_length;
        member->is_expanded = true;
        s->expansions++;
        MS_TRY(ms_sum_expand(task, &s->beam, &s->screen, member->model));
        MS_TRY(ms_task_poll(task));
        member = s->beam.best_length < before
                     ? next_member(&s->beam, s->beam.best_parameters, 0, MS_SUM_FORM_COUNT)
                     : NULL;
    }
    return MODSEL_OK;
}

/* For each size, a round expands the best model of any form, and those of two forms in turn. */
static ms_status run(ms_task *task, search *s)
{
    ms_sum_beam *beam = &s->beam;
    size_t idle_rounds = 0;
    for (size_t round = 0; idle_rounds < MS_SUM_FORM_COUNT; round++) {
        size_t before = s->expansions;
        for (size_t p = 1;
             p <= ms_min_size(beam->best_parameters + SPARE_PARAMETERS, MS_SUM_MAX_PARAMETERS);
             p++) {
            const size_t forms[] = {round % 2 ? MS_SUM_RATIO : MS_SUM_PLAIN,
                                    2 + (round + p) % (MS_SUM_FORM_COUNT - 2)};
            MS_TRY(descend(task, s, next_member(beam, p, 0, MS_SUM_FORM_COUNT)));
            for (size_t f = 0; f < MS_COUNT_OF(forms) && p <= MS_SUM_MAX_PARAMETERS / 2 + 1; f++)
                MS_TRY(descend(task, s, next_member(beam, p, forms[f], forms[f] + 1)));
        }
        idle_rounds = s->expansions == before ? idle_rounds + 1 : 0;
    }
    return MODSEL_OK;
}

static ms_status offer(ms_task *task, const ms_power_table *table, const ms_sum_model *model,
                       ms_arena *arena, ms_proposals *proposals)
{
    size_t shortest = SIZE_MAX;
    for (size_t t = 0; t < MS_COUNT_OF(TIE_TOLERANCES); t++) {
        ms_proposal proposal = {ms_sum_model_spell(table, model, TIE_TOLERANCES[t]),
                                t == 0 ? model->rss : NAN};
        size_t size = proposal.draft.size + ms_draft_values(&proposal.draft, NULL);
        if (size == 0 || size >= shortest)
            continue;
        shortest = size;
        MS_PUSH(task, arena, proposals, proposal);
    }
    return MODSEL_OK;
}

/* Goes on from the models so far with another class of terms, until the work reaches `budget`. */
static ms_status search_class(ms_task *task, const ms_proposer_input *input, ms_term_class terms,
                              double budget, ms_arena *arena, search *s)
{
    MS_SCRATCH(scratch);
    MS_TRY(ms_power_table_new(task, input, terms, arena, &s->table));
    MS_TRY(ms_sum_screen_new(task, &s->table, &scratch, &s->screen));
    if (!s->beam.fitter) {
        size_t width = (size_t)fmin(BEAM_WIDTH * fmax(input->effort, 0.5), MAX_BEAM_WIDTH);
        MS_TRY(ms_sum_beam_new(task, &s->table, width, arena, &s->beam));
        ms_sum_beam_offer(&s->beam, (ms_sum_model){.count = 1, .outer_count = 1});
    }
    for (size_t p = 1; p <= MS_SUM_MAX_PARAMETERS; p++)
        for (size_t form = 0; form < MS_SUM_FORM_COUNT; form++)
            for (size_t m = 0; m < s->beam.cells[p][form].count; m++)
                s->beam.cells[p][form].members[m].is_expanded = false;
    s->budget = budget;
    return run(task, s);
}

/* Each part searches one class of terms. A richer class approximates better in the first steps,
 * which can lead away from a law that a poorer one would reach. */
static ms_status propose(ms_task *task, const ms_proposer_input *input, ms_arena *arena,
                         ms_proposals *proposals)
{
    MS_SCRATCH(scratch);
    search s = {0};
    const ms_term_class terms = (ms_term_class)input->part;
    const double budget = WORK * input->effort;
    if (terms < MS_TERMS_FRACTIONAL_POWERS)
        MS_TRY(search_class(task, input, terms, RESTRICTED_SHARE * budget, &scratch, &s));
    MS_TRY(search_class(task, input, terms < MS_TERMS_ALL ? MS_TERMS_FRACTIONAL_POWERS : terms,
                        budget, &scratch, &s));
    for (size_t p = 1; p <= MS_SUM_MAX_PARAMETERS; p++)
        for (size_t form = 0; form < MS_SUM_FORM_COUNT; form++) {
            const ms_sum_cell *cell = &s.beam.cells[p][form];
            for (size_t m = 0; m < ms_min_size(cell->count, OFFERS_PER_CELL); m++)
                MS_TRY(offer(task, &s.table, &cell->members[m].model, arena, proposals));
        }
    return MODSEL_OK;
}

const ms_proposer ms_sums_proposer = {
    .name = "sums", .propose = propose, .parts = MS_TERM_CLASS_COUNT};
