/* Iterated local search with least squares inside, from a pool of the best trees of each size. */
#include "search/discover/local/canonical.h"
#include "search/discover/local/moves.h"
#include "search/discover/local/prune.h"

#include <math.h>
#include <string.h>

enum { PER_SIZE = 5, PROPOSED_PER_SIZE = 2, RANDOM_EDITS = 40, VISIT_SLOTS = 1 << 15 };

/* One restart in RESUMING_PERIOD goes on from the best trees so far. */
enum { RESUMING_PERIOD = 4, LEAST_SIZE_LIMIT = 12 };

static const double WORK_AT_UNIT_EFFORT = 5e9; /* for each of the two parts */
static const double WORK_PER_RESTART = 4e8;    /* enough to expand some dozens of trees */
/* Building, hashing and choosing a tree cost about this much work. */
static const double WORK_PER_TREE = 2e4;
/* In nats: a tree that misses its mark by less may still reach it once pruned. */
static const double PRUNING_ALLOWANCE = 10;
static const double TYPICAL_PARAMETER_COST = 4;

typedef struct member {
    ms_fitted_draft fit;
    uint64_t shape;
} member;

/* What is known of a shape. A later shape with the same slot displaces it. */
typedef struct visit {
    uint64_t shape;
    uint32_t fits, expansions;
} visit;

typedef struct pool {
    member members[MS_DRAFT_MAX_SIZE + 1][PER_SIZE]; /* by size, and then by length */
    size_t best_size;                                /* 0 while it is empty */
} pool;

typedef struct local_search {
    const ms_proposer_input *input;
    double work;
    ms_neighbourhood hood;
    ms_bank *bank;
    ms_draft_fitter fitter;
    pool overall, current; /* the second is that of the present restart */
    size_t size;           /* the present restart's limit */
    visit visits[VISIT_SLOTS];
} local_search;

static visit *visit_of(local_search *s, uint64_t shape)
{
    visit *v = &s->visits[shape % VISIT_SLOTS];
    if (v->shape != shape)
        *v = (visit){.shape = shape};
    return v;
}

static void empty(pool *p)
{
    p->best_size = 0;
    for (size_t size = 0; size <= MS_DRAFT_MAX_SIZE; size++) {
        for (size_t rank = 0; rank < PER_SIZE; rank++) {
            p->members[size][rank].fit.length = p->members[size][rank].fit.rss = INFINITY;
            p->members[size][rank].shape = 0;
        }
    }
}

static void add_member(pool *p, const ms_fitted_draft *fit)
{
    if (!isfinite(fit->length))
        return;
    member *row = p->members[fit->draft.size], entrant = {*fit, ms_shape_hash(&fit->draft)};
    size_t place = 0;
    /* Two spellings of one function have the same RSS. */
    while (place + 1 < PER_SIZE && row[place].shape != entrant.shape &&
           !(fabs(row[place].fit.rss - fit->rss) < 2e-4 * fit->rss))
        place++;
    if (fit->length >= row[place].fit.length)
        return;
    for (; place > 0 && fit->length < row[place - 1].fit.length; place--)
        row[place] = row[place - 1];
    row[place] = entrant;
    if (fit->length < p->members[p->best_size][0].fit.length)
        p->best_size = fit->draft.size;
}

static void offer(local_search *s, const ms_fitted_draft *fit)
{
    if (fit->draft.size <= s->size)
        add_member(&s->current, fit);
    if (fit->draft.size <= s->input->size)
        add_member(&s->overall, fit);
}

/* The length that a tree must beat to join the pool, and not be far worse than a smaller one. */
static double length_to_enter(const local_search *s, size_t size)
{
    double length = INFINITY;
    for (size_t smaller = 1; smaller <= size; smaller++)
        length = fmin(length, s->current.members[smaller][PER_SIZE - 1].fit.length);
    return length;
}

/* Fits a tree with a free scale, and prunes and pools it if it may be shorter than `mark`. */
static ms_fitted_draft try_tree(local_search *s, const ms_draft *tree, double mark)
{
    enum { PRUNABLE_NODES = 6 };
    ms_fitted_draft none = {.rss = INFINITY, .length = INFINITY};
    ms_draft draft = ms_draft_scaled(1, *tree);
    ms_draft canonical = ms_canonical_form(&draft, s->input->operators);
    s->work += WORK_PER_TREE;
    if (canonical.size == 0 || canonical.size > s->size + PRUNABLE_NODES)
        return none;
    /* A shape is fitted again from other starts, but ever more rarely. */
    visit *v = visit_of(s, ms_shape_hash(&canonical));
    if (isfinite(mark) && ms_draw(&s->hood, 1 + 3 * (size_t)v->fits) > 0)
        return none;
    v->fits++;
    mark = fmax(mark,
                length_to_enter(s, ms_min_size(canonical.size, s->size)) - PRUNING_ALLOWANCE / 2);
    double cost = ms_draft_tree_length(&canonical) +
                  TYPICAL_PARAMETER_COST * (double)ms_draft_values(&canonical, NULL);
    double wanted_rss = exp(2 * (mark + PRUNING_ALLOWANCE - cost) / (double)s->fitter.rows);
    /* The tree is fitted as the move wrote it, since its new coefficient can then pass through 0.
     */
    if (!(ms_draft_fit(&s->fitter, &draft, wanted_rss) < wanted_rss))
        return none;
    s->work += 2 * WORK_PER_TREE;
    ms_fitted_draft fit = ms_fit_and_prune(&s->fitter, &draft, s->input->operators);
    offer(s, &fit);
    return fit;
}

/* Draws a size up to a little past the best tree's, and takes its least explored good member. */
static const member *choose_member(local_search *s)
{
    enum { SIZES_PAST_BEST = 4, DRAWS = 3 };
    size_t sizes = ms_min_size(s->current.best_size + SIZES_PAST_BEST, s->size);
    const member *chosen = &s->current.members[s->current.best_size][0];
    size_t least = ms_draw(&s->hood, 4) ? SIZE_MAX : visit_of(s, chosen->shape)->expansions;
    for (int draw = 0; draw < DRAWS; draw++) {
        const member *row = s->current.members[1 + ms_draw(&s->hood, sizes)];
        for (size_t rank = 0; rank < PER_SIZE && isfinite(row[rank].fit.length); rank++) {
            size_t wear = rank + 2 * (size_t)visit_of(s, row[rank].shape)->expansions;
            if (wear < least) {
                least = wear;
                chosen = &row[rank];
            }
        }
    }
    return chosen;
}

static void set_parent(local_search *s, const ms_draft *parent)
{
    s->hood.parent = *parent;
    s->hood.donor = choose_member(s)->fit.draft;
    s->hood.count = 0;
    ms_draft_differentiate(&s->hood.nodes, parent);
}

/* Returns the best neighbour that has another shape. */
static ms_fitted_draft expand(local_search *s, const ms_fitted_draft *parent)
{
    ms_neighbourhood *hood = &s->hood;
    uint64_t shape = ms_shape_hash(&parent->draft);
    set_parent(s, &parent->draft);
    if (visit_of(s, shape)->expansions++ == 0)
        ms_add_deletions(hood);
    ms_add_insertions(hood, s->bank);
    for (int k = 0; k < RANDOM_EDITS; k++)
        ms_add_neighbour(hood, ms_random_edit(hood));
    ms_fitted_draft best = {.length = INFINITY};
    for (size_t k = 0; k < hood->count; k++) {
        ms_fitted_draft fit = try_tree(s, &hood->neighbours[k], fmin(parent->length, best.length));
        if (fit.length < best.length && ms_shape_hash(&fit.draft) != shape)
            best = fit;
    }
    return best;
}

/* Returns a member of the pool, or at times a random neighbour of one, however poor. */
static ms_fitted_draft choose_start(local_search *s)
{
    enum { TRIES = 8 };
    ms_fitted_draft start = choose_member(s)->fit;
    if (ms_draw(&s->hood, 3))
        return start;
    set_parent(s, &start.draft);
    for (int k = 0; k < TRIES; k++) {
        ms_draft edited = ms_random_edit(&s->hood);
        ms_fitted_draft fit = try_tree(s, &edited, INFINITY);
        if (isfinite(fit.length) && visit_of(s, ms_shape_hash(&fit.draft))->expansions == 0)
            return fit;
    }
    return start;
}

/* Searches from the current pool until the work reaches `end`. */
static ms_status descend(ms_task *task, local_search *s, double end)
{
    if (s->current.best_size == 0)
        return MODSEL_OK;
    memset(s->visits, 0, sizeof s->visits);
    ms_fitted_draft current = s->current.members[s->current.best_size][0].fit;
    while (s->work < end) {
        MS_TRY(ms_task_poll(task));
        ms_fitted_draft next = expand(s, &current);
        bool descends = next.length < current.length && next.draft.size <= s->size &&
                        visit_of(s, ms_shape_hash(&next.draft))->expansions == 0;
        current = descends ? next : choose_start(s);
    }
    return MODSEL_OK;
}

static void add_seed(local_search *s, const ms_draft *draft)
{
    ms_fitted_draft fit = ms_fit_and_prune(&s->fitter, draft, s->input->operators);
    offer(s, &fit);
}

/* A pool soon fills with variants of one approximation, which crowd out the poorer trees that lead
 * to a shorter one. So searches from the best so far alternate with searches from a constant, for
 * a tree that is not much larger than the best. */
static ms_status search(ms_task *task, local_search *s)
{
    const ms_draft constant = ms_draft_parameter(1);
    double budget = WORK_AT_UNIT_EFFORT * s->input->effort;
    empty(&s->overall);
    add_seed(s, &constant);
    for (size_t k = 0; k < s->input->archive_count; k++)
        add_seed(s, &s->input->archive[k].draft);
    size_t restarts = (size_t)ceil(budget / WORK_PER_RESTART);
    for (size_t left = restarts; left-- > 0;) {
        s->size = s->input->size;
        if (left % RESUMING_PERIOD == 0 || left + 1 == restarts) {
            s->current = s->overall;
        } else {
            s->size = ms_min_size(s->size,
                                  LEAST_SIZE_LIMIT + ms_draw(&s->hood, s->overall.best_size + 1));
            empty(&s->current);
            add_seed(s, &constant);
        }
        MS_TRY(descend(task, s, budget * (1 - (double)left / (double)restarts)));
    }
    return MODSEL_OK;
}

static ms_status propose(ms_task *task, const ms_proposer_input *input, ms_arena *arena,
                         ms_proposals *proposals)
{
    MS_SCRATCH(scratch);
    local_search *s;
    MS_ALLOC(task, &scratch, s, 1);
    s->input = s->hood.input = input;
    s->hood.random = ms_random_stream(input->seed, "local search", 0);
    MS_TRY(ms_draft_fitter_new(task, input->sample, &s->work, &scratch, &s->fitter));
    MS_TRY(ms_draft_fitter_new(task, input->sample, &s->work, &scratch, &s->hood.nodes));
    MS_TRY(ms_draft_fitter_new(task, input->sample, &s->work, &scratch, &s->hood.scratch));
    MS_TRY(ms_bank_new(task, &s->hood, &scratch, &s->bank));
    MS_TRY(search(task, s));
    for (size_t size = 1; size <= MS_DRAFT_MAX_SIZE; size++) {
        for (size_t rank = 0; rank < PROPOSED_PER_SIZE; rank++) {
            const ms_fitted_draft *fit = &s->overall.members[size][rank].fit;
            if (isfinite(fit->length))
                MS_PUSH(task, arena, proposals, ((ms_proposal){fit->draft, fit->rss}));
        }
    }
    return MODSEL_OK;
}

const ms_proposer ms_local_proposer = {
    .name = "local search", .propose = propose, .parts = 2, .iterates = true};
