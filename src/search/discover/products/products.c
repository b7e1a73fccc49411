/* Proposes products of factors, by a best-first search that adds, swaps and alters factors. */
#include "search/discover/products/screen.h"

#include "numeric/sort.h"

#include <stdlib.h>

/* At an effort of 1: the work, in passes over a column, and the factors in the dictionary. */
static const double WORK = 1.1e7, ENTRIES = 20000;
enum {
    LEAST_ENTRIES = 400,
    /* Of the changes that are tried on a product, this many are fitted fully and rounded. */
    REFINED = 8,
    MOST_TRIALS = 256,
    MOST_PROPOSALS = 60,
};
/* At an effort of 1, the search ends after this many products in turn have led to no better one. */
static const double PATIENCE = 12;
/* A fit that leaves more than this share of the sum of squares is a poor point to linearise at. */
static const double POOR_SHARE = 0.02;
static const double LARGEST_POWER = 6;
/* Variants are tried for a fit that, before rounding, is within this of the best. */
static const double PROMISING_NATS = 150;
/* A simpler variant of a fit is pursued if it loses fewer nats than this. */
static const double VARIANT_NATS = 12;
/* The charge for signs that are still to be explained. */
static const double SIGN_NATS = 20;
/* A form is pursued again from a start that is better by this much. */
static const double RESTART_NATS = 20;

typedef struct {
    ms_product product;
    double length;  /* of the description, roughly */
    size_t changed; /* the factor that it last gained or altered */
    uint64_t hash;
    bool is_expanded;
} candidate;

typedef struct {
    ms_task *task;
    ms_arena *arena;
    ms_product_space space;
    ms_factor_dictionary dictionary;
    ms_factor_screen screen;
    MS_LIST(candidate) pool; /* the best of each form */
    MS_LIST(candidate) refined;
    candidate trials[MOST_TRIALS];
    size_t trial_count;
    double least_length;
} search;

static bool has_work_left(const search *s)
{
    return s->space.work < WORK * s->space.input->effort;
}

static double description_length(const ms_product_space *space, const ms_product *product)
{
    ms_draft draft = ms_product_draft(space, product);
    if (draft.size == 0)
        return INFINITY;
    double rows = (double)space->rows, numbers = 0;
    for (size_t i = 0; i < draft.size; i++)
        if (draft.nodes[i].op == MS_OP_NUMBER)
            numbers += log(fmax(1, fabs(draft.nodes[i].value)));
    return numbers + rows / 2 * log(product->rss + MS_EXACT_SHARE * space->total) +
           MS_NODE_NATS * (double)draft.size +
           log(rows) / 2 * (double)ms_draft_values(&draft, NULL) + SIGN_NATS * product->lacks_signs;
}

static candidate candidate_of(const search *s, const ms_product *product, size_t changed)
{
    return (candidate){*product, description_length(&s->space, product), changed,
                       ms_product_hash(product), false};
}

/* Whether a factor is constant, or has a large power, which only imitates an exponential. */
static bool is_degenerate(const ms_product *product)
{
    for (size_t k = 0; k < product->count; k++) {
        const ms_product_factor *factor = &product->factors[k];
        bool is_large =
            ms_factor_is_power(factor->kind) && fabs(factor->power.value) > LARGEST_POWER;
        size_t powers = 0;
        for (size_t t = 0; t < factor->count; t++)
            for (size_t p = 0; p < factor->terms[t].count; p++, powers++)
                is_large |= fabs(factor->terms[t].powers[p].exponent.value) > 2 * LARGEST_POWER;
        if (is_large || powers == 0)
            return true;
    }
    return false;
}

/* Rounds a fitted product, and keeps it if it is the best of its form. */
static ms_status keep_rounded(search *s, ms_rounding_order order, ms_product product)
{
    ms_product_round(&s->space, order, &product);
    candidate made = candidate_of(s, &product, 0);
    if (!isfinite(made.length) || is_degenerate(&product))
        return MODSEL_OK;
    s->least_length = fmin(s->least_length, made.length);
    for (candidate *old = s->pool.items; old < s->pool.items + s->pool.count; old++)
        if (old->hash == made.hash) {
            made.is_expanded = old->is_expanded && made.length > old->length - RESTART_NATS;
            if (made.length < old->length)
                *old = made;
            return MODSEL_OK;
        }
    MS_PUSH(s->task, s->arena, &s->pool, made);
    return MODSEL_OK;
}

static double nats_lost(const search *s, const ms_product *product, const ms_product *variant)
{
    double least = MS_EXACT_SHARE * s->space.total;
    return (double)s->space.rows / 2 * log((variant->rss + least) / (product->rss + least));
}

static ms_status keep_variant(search *s, const ms_product *product, ms_product variant)
{
    ms_product_start(&s->space, &s->screen.problem, &variant);
    ms_product_fit(&s->space, MS_LONG_FIT, &variant);
    return nats_lost(s, product, &variant) < VARIANT_NATS
               ? keep_rounded(s, MS_ROUND_MOST_SAVING, variant)
               : MODSEL_OK;
}

/* A factor's power and coefficient trade off along a curved valley, which rounding by the
 * covariance cannot follow. So their simplest values are also fitted outright. */
static ms_status keep(search *s, ms_product product, size_t changed)
{
    MS_TRY(keep_rounded(s, MS_ROUND_BEST_DETERMINED, product));
    double length = description_length(&s->space, &product);
    if (!(length < s->least_length + PROMISING_NATS))
        return MODSEL_OK;
    MS_TRY(keep_rounded(s, MS_ROUND_MOST_SAVING, product));
    if (changed >= product.count || !ms_factor_is_power(product.factors[changed].kind))
        return MODSEL_OK;
    ms_product_evaluate(&s->space, &product);
    ms_product_linearise(&s->space, false, &s->screen.problem);
    static const double powers[] = {1, -1, 0.5, -0.5, 2, -2};
    for (size_t p = 0; p < MS_COUNT_OF(powers); p++) {
        ms_product variant = product;
        ms_product_factor *factor = &variant.factors[changed];
        double ratio = factor->power.value / powers[p];
        /* (1 + u)^b is near (1 + u b/c)^c for a small u, whatever the signs. */
        bool is_binomial = factor->kind == MS_FACTOR_SUM && factor->count == 2;
        if (ratio < 0 && !is_binomial)
            continue;
        factor->power = (ms_product_constant){powers[p], false};
        if (is_binomial && (ratio < 0 || ratio > 2))
            factor->terms[1].coefficient.value *= ratio;
        MS_TRY(keep_variant(s, &product, variant));
    }
    return MODSEL_OK;
}

/* Fits a product in full: as it is, and with the exponents in its changed factor free. */
static ms_status refine(search *s, ms_product product, size_t changed)
{
    ms_product_space *space = &s->space;
    ms_product_fit(space, MS_LONG_FIT, &product);
    MS_TRY(keep(s, product, changed));
    for (int widens = 0; changed < product.count && widens <= (space->variable_count > 1);
         widens++) {
        ms_product freed = product;
        ms_factor_release(space, &freed.factors[changed], widens);
        ms_product_fit(space, MS_LONG_FIT, &freed);
        if (nats_lost(s, &freed, &product) > MS_NODE_NATS)
            MS_TRY(keep(s, freed, changed));
    }
    return ms_task_poll(s->task);
}

static void add_trial(search *s, ms_product *product, size_t changed)
{
    ms_product_fit(&s->space, MS_SHORT_FIT, product);
    if (isfinite(product->rss) && s->trial_count < MOST_TRIALS)
        s->trials[s->trial_count++] = candidate_of(s, product, changed);
}

/* Tries `factor` as factor k, with starting values from the screen's linear problem. */
static void try_factor(search *s, const ms_product *parent, size_t k,
                       const ms_product_factor *factor)
{
    ms_product product = *parent;
    product.count += k == product.count;
    product.factors[k] = *factor;
    ms_product_release(&product);
    ms_product_start(&s->space, &s->screen.problem, &product);
    add_trial(s, &product, k);
}

static void try_list(search *s, const ms_product *parent, size_t k, const ms_factor_shortlist *list,
                     size_t most)
{
    for (size_t f = 0; f < list->count && f < most; f++)
        try_factor(s, parent, k, &list->factors[f]);
}

static void try_dictionary(search *s, const ms_product *parent, size_t k)
{
    ms_factor_shortlist lists[MS_FACTOR_KINDS] = {0};
    ms_factor_screen_dictionary(&s->screen, lists);
    for (int kind = 0; kind < MS_FACTOR_KINDS; kind++) {
        bool is_common = kind == MS_FACTOR_SUM || kind == MS_FACTOR_EXP || kind == MS_FACTOR_SINE;
        try_list(s, parent, k, &lists[kind], is_common ? MS_SHORTLIST_SIZE : 1);
    }
}

/* Tries each monomial of factor k alone inside every kind of function. */
static void try_kinds(search *s, const ms_product *parent, size_t k)
{
    const ms_product_factor *old = &parent->factors[k];
    if (old->count == 0 || old->terms[old->count - 1].count == 0)
        return;
    ms_product_term term = old->terms[old->count - 1];
    if (old->kind == MS_FACTOR_EXP)
        term.coefficient.value *= old->power.value;
    for (int kind = 0; kind < MS_FACTOR_KINDS; kind++) {
        if (kind == (int)old->kind || !ms_factor_is_allowed(&s->space, kind))
            continue;
        ms_product_factor factor = {.kind = kind};
        if (kind == MS_FACTOR_SUM || kind == MS_FACTOR_SINE || kind == MS_FACTOR_EXP_OF_INVERSE)
            factor.terms[factor.count++].coefficient.value = kind != MS_FACTOR_SINE;
        factor.terms[factor.count++] = term;
        double *coefficient = &factor.terms[factor.count - 1].coefficient.value;
        *coefficient = kind == MS_FACTOR_EXP ? 1 : fabs(*coefficient);
        try_factor(s, parent, k, &factor);
        *coefficient = -*coefficient;
        if (kind <= MS_FACTOR_EXP_PLUS_ONE || kind == MS_FACTOR_EXP_OF_EXP)
            try_factor(s, parent, k, &factor);
    }
}

static void try_fewer_terms(search *s, const ms_product *parent, size_t k)
{
    const ms_product_factor *old = &parent->factors[k];
    size_t first = old->kind == MS_FACTOR_SINE;
    for (size_t t = first; t < old->count && old->count > first + 1; t++) {
        ms_product_factor factor = *old;
        factor.terms[t] = factor.terms[--factor.count];
        double unit = ms_factor_is_homogeneous(old->kind) ? factor.terms[0].coefficient.value : 1;
        for (size_t other = 0; other < factor.count; other++)
            factor.terms[other].coefficient.value /= unit;
        try_factor(s, parent, k, &factor);
    }
}

static void try_changes(search *s, const ms_product *parent, size_t k, bool about_data)
{
    if (!ms_factor_screen_prepare(&s->screen, parent, k, about_data))
        return;
    try_dictionary(s, parent, k);
    if (k == parent->count)
        return;
    ms_factor_shortlist list = {0};
    ms_factor_screen_exponents(&s->screen, &parent->factors[k], &list);
    try_list(s, parent, k, &list, MS_SHORTLIST_SIZE);
    if (about_data)
        return;
    try_kinds(s, parent, k);
    try_fewer_terms(s, parent, k);
    list.count = 0;
    if (ms_factor_screen_prepare(&s->screen, parent, parent->count, false))
        ms_factor_screen_terms(&s->screen, &parent->factors[k], &list);
    try_list(s, parent, k, &list, MS_SHORTLIST_SIZE);
}

static int by_length(const void *first, const void *second)
{
    const candidate *a = first, *b = second;
    return a->length != b->length ? MS_COMPARE(a->length, b->length) : MS_COMPARE(a->hash, b->hash);
}

/* Refines the best trials, other than those whose form has been refined from as good a start. */
static ms_status refine_trials(search *s)
{
    qsort(s->trials, s->trial_count, sizeof *s->trials, by_length);
    size_t left = REFINED;
    for (const candidate *trial = s->trials; trial < s->trials + s->trial_count && left > 0;
         trial++) {
        bool is_new = true;
        for (size_t r = 0; r < s->refined.count && is_new; r++)
            is_new = s->refined.items[r].hash != trial->hash ||
                     s->refined.items[r].length > trial->length + RESTART_NATS;
        if (!is_new)
            continue;
        left--;
        MS_PUSH(s->task, s->arena, &s->refined, *trial);
        MS_TRY(refine(s, trial->product, trial->changed));
        if (!has_work_left(s))
            break;
    }
    s->trial_count = 0;
    return MODSEL_OK;
}

static ms_status expand(search *s, ms_product parent)
{
    bool is_poor = parent.count == 0 || parent.rss > POOR_SHARE * s->space.total;
    for (size_t k = 0; k <= parent.count && k < MS_PRODUCT_MAX_FACTORS && has_work_left(s); k++) {
        for (int about_data = 0; about_data <= is_poor; about_data++)
            try_changes(s, &parent, k, about_data);
        /* Refined apart, as a product with one more factor would crowd out the swaps. */
        if (k + 1 == parent.count)
            MS_TRY(refine_trials(s));
        MS_TRY(ms_task_poll(s->task));
    }
    MS_TRY(refine_trials(s));
    ms_product_release(&parent);
    for (size_t k = 0; k < parent.count; k++) {
        ms_product smaller = parent;
        ms_product_remove(&smaller, k);
        if (ms_factor_screen_prepare(&s->screen, &parent, parent.count, false))
            ms_product_start(&s->space, &s->screen.problem, &smaller);
        MS_TRY(refine(s, smaller, 0));
    }
    parent.offset = (ms_product_constant){0, !parent.offset.is_free};
    return refine(s, parent, parent.count ? parent.count - 1 : 0);
}

/* Starts from the power law for y - offset. */
static ms_status expand_power_law(search *s, ms_product_constant offset)
{
    ms_product_space *space = &s->space;
    ms_product product = {.offset = offset, .monomial.coefficient.value = 1};
    for (size_t v = 0; v < space->variable_count; v++)
        ms_product_term_multiply(&product.monomial, v, 0);
    ms_product_release(&product);
    if (!ms_factor_screen_prepare(&s->screen, &product, 0, true))
        return MODSEL_OK;
    ms_product_start(space, &s->screen.problem, &product);
    try_changes(s, &product, 0, true);
    MS_TRY(refine_trials(s));
    return refine(s, product, 0);
}

/* The best product with this many factors that is still to be expanded. */
static candidate *next_candidate(search *s, size_t factors)
{
    candidate *best = NULL;
    for (candidate *c = s->pool.items; c < s->pool.items + s->pool.count; c++)
        if (!c->is_expanded && (c->product.count == factors || factors > MS_PRODUCT_MAX_FACTORS) &&
            (!best || c->length < best->length))
            best = c;
    return best;
}

static ms_status run(search *s)
{
    ms_product_space *space = &s->space;
    const ms_law_sample *sample = space->input->sample;
    double effort = space->input->effort;
    MS_TRY(expand_power_law(s, (ms_product_constant){0, false}));
    /* A wave about a level is a product only once that level is taken off. */
    double mean = ms_dot(sample->rows, sample->y, sample->weights) / (double)sample->rows;
    if (has_work_left(s))
        MS_TRY(expand_power_law(s, (ms_product_constant){mean, true}));
    /* Short products get their turns, though longer ones fit better until the law is found. */
    static const size_t turns[] = {0, 1, MS_PRODUCT_MAX_FACTORS + 1, 1, 2};
    for (size_t turn = 0, idle = 0; has_work_left(s) && (double)idle < PATIENCE * sqrt(effort);
         turn++) {
        double before = s->least_length;
        candidate *next = next_candidate(s, turns[turn % MS_COUNT_OF(turns)]);
        if (next) {
            next->is_expanded = true;
            MS_TRY(expand(s, next->product));
        }
        idle = s->least_length < before - 1 ? 0 : idle + 1;
    }
    return MODSEL_OK;
}

static ms_status offer(search *s, const ms_product *product, ms_arena *arena,
                       ms_proposals *proposals)
{
    ms_proposal proposal = {ms_product_draft(&s->space, product), NAN};
    bool is_finite = true;
    for (size_t i = 0; i < proposal.draft.size; i++)
        is_finite &= isfinite(proposal.draft.nodes[i].value) != 0;
    if (!product->lacks_signs && proposal.draft.size > 0 && is_finite)
        MS_PUSH(s->task, arena, proposals, proposal);
    return MODSEL_OK;
}

/* Offers the best of each number of factors, as rounded and with their powers free again. */
static ms_status offer_all(search *s, ms_arena *arena, ms_proposals *proposals)
{
    if (s->pool.count == 0)
        return MODSEL_OK;
    qsort(s->pool.items, s->pool.count, sizeof *s->pool.items, by_length);
    size_t offered[MS_PRODUCT_MAX_FACTORS + 1] = {0};
    for (const candidate *c = s->pool.items; c < s->pool.items + s->pool.count; c++) {
        ms_product product = c->product;
        if (product.lacks_signs ||
            offered[product.count]++ >= MOST_PROPOSALS / MS_COUNT_OF(offered))
            continue;
        MS_TRY(offer(s, &product, arena, proposals));
        if (offered[product.count] > 1)
            continue;
        for (size_t v = 0; v < s->space.variable_count; v++) {
            ms_product_constant *exponent = &product.monomial.powers[v].exponent;
            exponent->is_free = exponent->value != 0 && !s->space.bases[v].has_negatives;
        }
        ms_product_fit(&s->space, MS_SHORT_FIT, &product);
        MS_TRY(offer(s, &product, arena, proposals));
    }
    return MODSEL_OK;
}

static ms_status propose(ms_task *task, const ms_proposer_input *input, ms_arena *arena,
                         ms_proposals *proposals)
{
    MS_SCRATCH(scratch);
    search *s;
    MS_ALLOC(task, &scratch, s, 1);
    s->task = task;
    s->arena = &scratch;
    s->least_length = INFINITY;
    s->screen.space = &s->space;
    s->screen.dictionary = &s->dictionary;
    MS_TRY(ms_product_space_init(task, input, &scratch, &s->space));
    MS_TRY(ms_matrix_new(task, &scratch, s->space.rows, MS_PRODUCT_MAX_FREE + 1, &s->screen.basis));
    /* The dictionary stops growing at twice its usual size, to bound the memory. */
    size_t capacity = (size_t)fmax(LEAST_ENTRIES, ENTRIES * fmin(input->effort, 2));
    MS_TRY(ms_factor_dictionary_init(task, &s->space, capacity, &scratch, &s->dictionary));
    MS_TRY(run(s));
    return offer_all(s, arena, proposals);
}

const ms_proposer ms_products_proposer = {.name = "products", .propose = propose};
