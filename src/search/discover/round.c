/* Everything that may be cancelled runs as a work item, so that processes stay in step. */
#include "search/discover/round.h"

#include "base/work.h"
#include "language/description.h"
#include "numeric/sort.h"
#include "search/discover/refit.h"
#include "search/discover/screen.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* The archive holds this many beyond the rows wanted, and the best few of each size. */
    RESERVE = 200,
    RESERVE_OF_SIZE = 6,
    /* How many formulas are refitted from each call, and snapped in each round, at an effort of 1.
     */
    REFITS = 48,
    SNAPS = 8
};
static const double SAME_RSS = 1e-9; /* a smaller relative difference marks one curve */

typedef struct proposer_call {
    const ms_proposer *proposer;
    size_t part;
} proposer_call;

typedef struct round_state {
    const ms_discovery *problem;
    ms_round round;
    const ms_archive *archive;
    ms_variable_choice choice;
    MS_LIST(proposer_call) calls;
    MS_LIST(ms_draft) drafts;
    ms_arena *arena;
} round_state;

/* Fits cost less than proposals, so their number follows the root of the effort. */
static size_t scaled(size_t count, double effort)
{
    return (size_t)ceil((double)count * sqrt(effort));
}

/* Returns the best formula so far, or NULL if none has a variable. */
static const ms_draft *leader(const ms_archive *archive)
{
    const ms_draft *best = archive->count ? &archive->items[0].draft : NULL;
    return best && ms_structure_of(ms_draft_expr(best)).variables > 0 ? best : NULL;
}

static ms_status screen(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    (void)item;
    const round_state *s = state;
    MS_SCRATCH(scratch);
    ms_working_response response;
    ms_variable_choice choice;
    MS_TRY(ms_working_response_at(s->problem, task, leader(s->archive), &scratch, &response));
    MS_TRY(ms_screen_variables(s->problem, task, &response, leader(s->archive), s->round.number,
                               &choice));
    ms_text_append(bytes, &choice, sizeof choice);
    return MODSEL_OK;
}

static ms_status take_choice(ms_task *task, size_t item, void *state, const void *bytes,
                             size_t size)
{
    (void)task, (void)item;
    memcpy(&((round_state *)state)->choice, bytes, size);
    return MODSEL_OK;
}

/* Renumbers the variables as the sample's. Returns false if it lacks one. */
static bool to_sample(const ms_variable_choice *choice, ms_draft *draft)
{
    for (ms_node *node = draft->nodes; node < draft->nodes + draft->size; node++) {
        if (node->op != MS_OP_VARIABLE)
            continue;
        uint32_t v = 0;
        while (v < choice->count && choice->variables[v] != node->index)
            v++;
        if (v == choice->count)
            return false;
        node->index = v;
    }
    return true;
}

static void from_sample(const ms_variable_choice *choice, ms_draft *draft)
{
    for (ms_node *node = draft->nodes; node < draft->nodes + draft->size; node++)
        if (node->op == MS_OP_VARIABLE)
            node->index = (uint32_t)choice->variables[node->index];
}

/* Lists the best formula of each shape, since near copies of the leader would crowd out the rest.
 */
static ms_status show_archive(const round_state *s, ms_task *task, const ms_variable_choice *choice,
                              ms_arena *arena, ms_proposer_input *input)
{
    ms_proposal *shown;
    uint64_t *shapes;
    MS_ALLOC(task, arena, shown, s->archive->count);
    MS_ALLOC(task, arena, shapes, s->archive->count);
    size_t count = 0;
    for (size_t i = 0; i < s->archive->count; i++) {
        shown[count].draft = s->archive->items[i].draft;
        shapes[count] = ms_draft_shape(&shown[count].draft);
        size_t first = 0;
        while (shapes[first] != shapes[count])
            first++;
        if (first < count || !to_sample(choice, &shown[count].draft))
            continue;
        MS_TRY(ms_law_sample_rss(input->sample, task, &shown[count].draft, &shown[count].rss));
        count += isfinite(shown[count].rss);
    }
    input->archive = shown;
    input->archive_count = count;
    return MODSEL_OK;
}

typedef struct rated {
    const ms_proposal *proposal;
    double length;
} rated;

static int by_length(const void *first, const void *second)
{
    const rated *a = first, *b = second;
    return a->length != b->length ? MS_COMPARE(a->length, b->length)
                                  : MS_COMPARE(a->proposal, b->proposal);
}

/* Approximates the description length, as if every parameter were as precise as a scale factor. */
static double rough_length(const ms_law_sample *sample, const ms_task *task, double total,
                           const ms_proposal *proposal)
{
    double rows = (double)sample->rows;
    double unexplained = fmax(proposal->rss / total, MS_RELATIVE_VARIANCE_FLOOR);
    ms_structure structure = ms_structure_of(ms_draft_expr(&proposal->draft));
    return rows / 2 * log(unexplained) +
           ms_structure_length(&structure, task->options->alphabet, sample->target->data) +
           (double)ms_draft_values(&proposal->draft, NULL) / 2 * log1p(rows / 3 / unexplained);
}

static ms_status rate(const ms_law_sample *sample, ms_task *task, ms_proposals *proposals,
                      rated *list, size_t *count)
{
    const ms_draft zero = ms_draft_number(0);
    double total;
    MS_TRY(ms_law_sample_rss(sample, task, &zero, &total));
    *count = 0;
    for (size_t i = 0; i < proposals->count; i++) {
        ms_proposal *proposal = &proposals->items[i];
        if (proposal->draft.size == 0)
            continue;
        if (isnan(proposal->rss))
            MS_TRY(ms_law_sample_rss(sample, task, &proposal->draft, &proposal->rss));
        list[*count] = (rated){proposal, rough_length(sample, task, total, proposal)};
        *count += isfinite(proposal->rss) && isfinite(list[*count].length);
    }
    qsort(list, *count, sizeof *list, by_length);
    return MODSEL_OK;
}

static bool repeats_a_curve(const rated *list, size_t index)
{
    double rss = list[index].proposal->rss;
    for (size_t i = 0; i < index; i++)
        if (fabs(list[i].proposal->rss - rss) <= SAME_RSS * rss)
            return true;
    return false;
}

/* Writes the best proposals that are new, and the best of each size. */
static ms_status shortlist(const round_state *s, ms_task *task, const ms_law_sample *sample,
                           const ms_variable_choice *choice, ms_proposals *proposals,
                           ms_text *bytes)
{
    MS_SCRATCH(scratch);
    rated *list;
    size_t count;
    MS_ALLOC(task, &scratch, list, proposals->count);
    MS_TRY(rate(sample, task, proposals, list, &count));
    bool seen[MS_DRAFT_MAX_SIZE + 1] = {0};
    size_t wanted = scaled(REFITS, s->round.effort);
    for (size_t i = 0, taken = 0; i < count; i++) {
        ms_draft draft = list[i].proposal->draft;
        if ((taken >= wanted && seen[draft.size]) || repeats_a_curve(list, i))
            continue;
        seen[draft.size] = true;
        from_sample(choice, &draft);
        bool is_new;
        MS_TRY(ms_draft_is_new(s->problem, task, s->archive, &draft, &is_new));
        if (is_new)
            ms_text_append(bytes, &draft, sizeof draft);
        taken += is_new;
    }
    return MODSEL_OK;
}

static ms_status propose(ms_task *task, size_t item, void *state, ms_text *bytes)
{
    const round_state *s = state;
    const proposer_call *call = &s->calls.items[item];
    MS_SCRATCH(scratch);
    ms_working_response response;
    ms_variable_choice choice = s->choice;
    ms_law_sample sample;
    MS_TRY(ms_working_response_at(s->problem, task, leader(s->archive), &scratch, &response));
    MS_TRY(ms_law_sample_draw(s->problem, task, &response, s->round.number + 1, &choice, &scratch,
                              &sample));
    if (choice.count == 0)
        return MODSEL_OK;
    const uint64_t place[] = {(uint64_t)task->options->seed, s->round.number, call->part};
    ms_proposer_input input = {.sample = &sample,
                               .operators = s->problem->plan.grammar->operators,
                               .size = s->problem->plan.size,
                               .effort = s->round.effort,
                               .round = s->round.repeat,
                               .part = call->part,
                               .seed = ms_hash(0, place, sizeof place)};
    MS_TRY(show_archive(s, task, &choice, &scratch, &input));
    ms_proposals proposals = {0};
    MS_TRY(call->proposer->propose(task, &input, &scratch, &proposals));
    return shortlist(s, task, &sample, &choice, &proposals, bytes);
}

static ms_status take_drafts(ms_task *task, size_t item, void *state, const void *bytes,
                             size_t size)
{
    (void)item;
    round_state *s = state;
    for (size_t at = 0; at < size; at += sizeof(ms_draft)) {
        ms_draft draft;
        memcpy(&draft, (const char *)bytes + at, sizeof draft);
        MS_PUSH(task, s->arena, &s->drafts, draft);
    }
    return MODSEL_OK;
}

ms_status ms_round_run(const ms_discovery *problem, ms_task *task, ms_round round,
                       ms_archive *archive)
{
    MS_SCRATCH(scratch);
    round_state s = {.problem = problem, .round = round, .archive = archive, .arena = &scratch};
    for (const ms_proposer *const *next = ms_proposers; *next; next++)
        for (size_t part = 0;
             (*next)->iterates == round.iterates && (!part || part < (*next)->parts); part++)
            MS_PUSH(task, &scratch, &s.calls, ((proposer_call){*next, part}));
    MS_TRY(ms_work_run(task, &(ms_work){1, screen, take_choice, &s, NULL, 0}));
    const char *stage = round.iterates ? "improving formulas" : "proposing formulas";
    MS_TRY(ms_work_run(task, &(ms_work){s.calls.count, propose, take_drafts, &s, stage, 0}));
    MS_TRY(ms_refit_drafts(problem, task, s.drafts.items, s.drafts.count, archive));
    ms_archive_prune(archive, problem->plan.keep + RESERVE, RESERVE_OF_SIZE);
    MS_TRY(ms_snap_leaders(problem, task, scaled(SNAPS, round.effort), archive));
    ms_archive_prune(archive, problem->plan.keep + RESERVE, RESERVE_OF_SIZE);
    return MODSEL_OK;
}
